"""Swift's proxy and one replica of each of its stores. Objects are kept in memory."""

import configparser
import socket
from pathlib import Path

import eventlet
import eventlet.wsgi

from slipway_lab.openstack import config
from slipway_lab.openstack.services.web import Launch


def run(launch: Launch) -> None:
    from swift.common import utils

    utils.SWIFT_CONF_FILE = config.file_of("swift")
    utils.validate_hash_conf()
    utils.monkey_patch()
    from keystonemiddleware import auth_token
    from swift.account import server as account
    from swift.common.http_protocol import SwiftHttpProtocol
    from swift.common.middleware import catch_errors, copy, gatekeeper, keystoneauth, listing_formats, versioned_writes
    from swift.common.ring import RingData
    from swift.container import server as container
    from swift.obj import mem_server
    from swift.proxy import server as proxy

    folder = Path("swift").resolve()
    (folder / "disk").mkdir()
    settings = {"swift_dir": str(folder), "devices": str(folder), "mount_check": "false", "log_level": "ERROR"}
    settings |= {"account_autocreate": "true", "node_timeout": "120", "conn_timeout": "30", "fallocate_reserve": "0"}
    options = {"protocol": SwiftHttpProtocol, "log_output": False, "capitalize_response_headers": False}
    for kind, store in {"account": account, "container": container, "object": mem_server}.items():
        listener = eventlet.listen(("127.0.0.1", 0))
        place = {"ip": "127.0.0.1", "port": listener.getsockname()[1], "device": "disk"}
        RingData([[0, 0]], [{"id": 0, "region": 1, "zone": 1, "weight": 1, **place}], 31).save(
            f"{folder}/{kind}.ring.gz"
        )
        eventlet.spawn(eventlet.wsgi.server, listener, store.app_factory(settings), **options)

    parser = configparser.ConfigParser(interpolation=None, default_section="none")
    parser.read(config.file_of("swift"))
    application = versioned_writes.filter_factory(settings, allow_versioned_writes="true")(proxy.Application(settings))
    application = copy.filter_factory(settings)(application)
    application = keystoneauth.filter_factory(settings, operator_roles="admin, member")(application)
    application = auth_token.AuthProtocol(application, {**parser["keystone_authtoken"], "delay_auth_decision": "true"})
    for layer in (listing_formats, gatekeeper, catch_errors):
        application = layer.filter_factory(settings)(application)
    eventlet.wsgi.server(socket.socket(fileno=launch.descriptor), application, **options)
