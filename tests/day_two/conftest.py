from cloud_fields.conftest import account, services

__all__ = ["account", "services"]
