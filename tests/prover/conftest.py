from cloud_fields.conftest import account, services  # noqa: F401
