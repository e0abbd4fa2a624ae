"""Keystone, with the lab's accounts and catalog."""

import threading
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet

from slipway_lab.openstack import catalog
from slipway_lab.openstack.services.web import Application, Launch

ROLES = {catalog.SERVICE: ("admin", "service"), catalog.OPERATOR: ("member",)}


def application(launch: Launch) -> Application:
    Path("keystone/0").write_bytes(Fernet.generate_key())
    from keystone.wsgi.api import application as api

    _populate(launch.ports)
    turn = threading.Lock()

    def one_at_a_time(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        """It loads its policy on first use, and refuses whoever comes meanwhile."""
        with turn:
            return api(environ, start_response)

    return one_at_a_time


def _populate(ports: dict[str, int]) -> None:
    from keystone.cmd import bootstrap

    providers = bootstrap.PROVIDERS
    bootstrap.backends.load_backends = lambda: None  # the API has loaded them, and that can be done once only
    first = bootstrap.Bootstrapper()
    first.admin_username = first.project_name = first.admin_role_name = catalog.ADMIN
    first.admin_password, first.region_id = catalog.password(catalog.ADMIN), catalog.REGION
    first.immutable_roles = True
    first.bootstrap()
    for name, roles in ROLES.items():
        project = {"id": uuid.uuid4().hex, "name": name, "domain_id": "default", "enabled": True}
        providers.resource_api.create_project(project["id"], project)
        account = {"name": name, "domain_id": "default", "enabled": True, "password": catalog.password(name)}
        user = providers.identity_api.create_user(account)
        for role in roles:
            role_id = getattr(first, f"{role}_role_id")
            providers.assignment_api.add_role_to_user_and_project(user["id"], project["id"], role_id)
    types = [(name, service.type) for name, service in catalog.SERVICES.items()]
    # Older clients, such as Terraform's provider, know Cinder by its former type.
    for name, kind in (*types, ("cinder", "volumev3")):
        entry = {"id": uuid.uuid4().hex, "name": name, "type": kind, "enabled": True}
        providers.catalog_api.create_service(entry["id"], entry)
        for interface in ("public", "internal"):
            place = {"url": catalog.url(name, ports), "region_id": catalog.REGION, "interface": interface}
            endpoint = {"id": uuid.uuid4().hex, "service_id": entry["id"], "enabled": True, **place}
            providers.catalog_api.create_endpoint(endpoint["id"], endpoint)
