"""Each service's configuration. All run in one folder, so what the cached database records names no lab's path."""

import configparser
import shutil
from collections.abc import Mapping
from pathlib import Path

from slipway_lab.openstack import catalog
from slipway_lab.paths import cache_dir
from slipway_lab.shell import SYSTEM_PATH

Sections = dict[str, dict[str, object]]
DATABASE_SOCKET = "db.sock"
# Several services share a process, so none can be down alone, and heartbeats would only cost time.
NO_HEARTBEATS: dict[str, object] = {"report_interval": 0, "service_down_time": 10**9}


def file_of(name: str) -> str:
    return "etc/glance-api.conf" if name == "glance" else f"etc/{name}.conf"


def environment(venv: Path, folder: Path) -> dict[str, str]:
    return {
        "PATH": f"{venv / 'bin'}:{SYSTEM_PATH}",
        "LANG": "C.UTF-8",
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "PYTHONPATH": f"{Path(__file__).parents[2]}:{folder / 'etc'}",
        "PYTHONPYCACHEPREFIX": str(cache_dir() / "openstack/bytecode"),
        "PYTHONWARNINGS": "ignore",
        "OPENBLAS_NUM_THREADS": "1",
        "OS_NOVA_DISABLE_EVENTLET_PATCHING": "1",
        "OS_CINDER_DISABLE_EVENTLET_PATCHING": "1",
        "OS_NOVA_CONFIG_FILES": f"{venv}/etc/nova/api-paste.ini;nova.conf",
        "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
        **{f"OS_{name.upper()}_CONFIG_DIR": str(folder / "etc") for name in catalog.SERVICES},
    }


def write(folder: Path, venv: Path, ports: Mapping[str, int]) -> None:
    (folder / "etc").mkdir(parents=True)
    login: dict[str, object] = {
        **catalog.login(catalog.SERVICE, catalog.url("keystone", ports)),
        "auth_type": "password",
        "region_name": catalog.REGION,
    }
    own = _own_settings(folder, venv / "etc", ports, login)
    for name, service in catalog.SERVICES.items():
        (folder / name).mkdir()
        parser = configparser.ConfigParser(interpolation=None, default_section="none")
        common: Sections = {
            "DEFAULT": {"host": name, "my_ip": "127.0.0.1", "state_path": folder / name, "transport_url": "fake:/"},
            "database": _database(name),
            "oslo_concurrency": {"lock_path": folder / name},
            # Without its service type, the middleware refuses every credential that has access rules.
            "keystone_authtoken": {
                **login,
                "www_authenticate_uri": login["auth_url"],
                "service_type": service.type,
                "service_token_roles_required": True,
                # Keystone can take long over its first answers on a busy machine.
                "http_connect_timeout": 120,
            },
        }
        parser.read_dict(common)
        parser.read_dict(own[name])
        with (folder / file_of(name)).open("w") as file:
            parser.write(file)
    shutil.copy(venv / "etc/designate/api-paste.ini", folder / "etc")
    # Neutron finds its drivers by entry point alone.
    (plugin := folder / "etc/slipway_lab-0.dist-info").mkdir()
    (plugin / "METADATA").write_text("Name: slipway_lab\nVersion: 0\n")
    (plugin / "entry_points.txt").write_text(
        "[neutron.ml2.mechanism_drivers]\nlab = slipway_lab.openstack.services.neutron:Switch\n"
    )


def _database(name: str) -> dict[str, object]:
    return {"connection": f"mysql+pymysql://root@localhost/{name}?charset=utf8&unix_socket={DATABASE_SOCKET}"}


def _own_settings(folder: Path, etc: Path, ports: Mapping[str, int], login: dict[str, object]) -> dict[str, Sections]:
    service_user = {**login, "send_service_user_token": True}
    keys = ("fernet_tokens", "fernet_receipts", "credential")
    stores = ("file", "os_glance_staging_store", "os_glance_tasks_store")
    return {
        "keystone": {
            "identity": {"password_hash_rounds": 4},
            "cache": {"enabled": True, "backend": "oslo_cache.dict"},
            **{section: {"key_repository": folder / "keystone"} for section in keys},
        },
        "placement": {"placement_database": _database("placement")},
        "glance": {
            "DEFAULT": {"enabled_backends": "file:file", "enabled_import_methods": "[]"},
            "glance_store": {"default_backend": "file"},
            "paste_deploy": {"flavor": "keystone", "config_file": etc / "glance/glance-api-paste.ini"},
            **{store: {"filesystem_store_datadir": folder / "glance" / store} for store in stores},
        },
        "neutron": {
            "DEFAULT": {
                "core_plugin": "ml2",
                "service_plugins": "router",
                "api_paste_config": etc / "neutron/api-paste.ini",
                "rpc_workers": 0,
                "dhcp_agent_notification": False,
                "router_auto_schedule": False,
                "notify_nova_on_port_status_changes": False,
            },
            "ml2": {
                "type_drivers": "vxlan",
                "project_network_types": "vxlan",
                "mechanism_drivers": "lab",
                "extension_drivers": "port_security",
            },
            "ml2_type_vxlan": {"vni_ranges": "1:100"},
            "nova": login,
        },
        "nova": {
            "DEFAULT": {"compute_driver": "fake.Hypervisor", "periodic_enable": False, **NO_HEARTBEATS},
            "api_database": _database("nova_api"),
            "vnc": {"enabled": False},
            "filter_scheduler": {"track_instance_changes": False},
            "notifications": {"notification_format": "unversioned"},
            "placement": login,
            "service_user": service_user,
            "neutron": {
                **login,
                "service_metadata_proxy": True,
                "metadata_proxy_shared_secret": catalog.METADATA_SECRET,
            },
            # As in most clouds that have zones, a volume is of use in its own alone.
            "cinder": {**login, "os_region_name": catalog.REGION, "cross_az_attach": False},
        },
        "cinder": {
            "DEFAULT": {
                "api_paste_config": etc / "cinder/api-paste.ini",
                "resource_query_filters_file": etc / "cinder/resource_filters.json",
                "scheduler_driver_init_wait_time": 1,
                "az_cache_duration": 0,
                **NO_HEARTBEATS,
            },
            "backend_defaults": {"volume_driver": "slipway_lab.openstack.services.cinder.Storage"},
            "nova": login,
            "service_user": service_user,
        },
        "octavia": {
            "service_auth": login,
            "neutron": login,
            "certificates": {"cert_manager": "noop_cert_manager"},
            "controller_worker": {"network_driver": "allowed_address_pairs_driver"},
        },
        "designate": {
            "storage:sqlalchemy": _database("designate"),
            "heartbeat_emitter": {"emitter_type": "noop"},
            "service:api": {"api_base_uri": catalog.url("designate", ports)},
        },
        "swift": {"swift-hash": {"swift_hash_path_suffix": "lab"}},
    }
