"""A worker's side of the bootstrap protocol. Its private keys never leave it."""

from __future__ import annotations

import json
import random
import ssl
from base64 import b64encode
from http import HTTPStatus
from typing import Any

from .. import protocol
from ..errors import SlipwayError
from ..instance.metadata import Metadata
from ..instance.signing import FORM, sign
from ..pki.certificates import key_pem, new_rsa_key, time_left
from ..pki.keyset import KUBERNETES_CA
from ..web import Server
from .boot import Node
from .credentials import is_current, node_certificate, pair, write_pair


class AlreadyRegisteredError(SlipwayError):
    pass


def aws_token(credentials: dict[str, str], region: str, sts_endpoint: str, body: bytes) -> str:
    """A GetCallerIdentity request, signed and not sent. kOps 1.28 insists on the Content-Length entry."""
    headers = {
        "Content-Type": FORM,
        "Content-Length": str(len(protocol.STS_BODY)),
        protocol.BODY_HASH_HEADER: protocol.body_hash(body),
    }
    signed = sign(credentials, region, "sts", "POST", sts_endpoint, headers, protocol.STS_BODY)
    content = json.dumps({name: [value] for name, value in signed.items()})
    return f"{protocol.TOKEN_V1} {b64encode(content.encode()).decode()}"


def ask(boot: dict[str, Any], metadata: Metadata, request: dict[str, Any]) -> dict[str, Any]:
    """Try each controller once."""
    source, own = boot["ConfigServer"], boot["Slipway"]
    tls = ssl.create_default_context(cadata=source["CACertificates"])
    body = json.dumps({"apiVersion": protocol.API_VERSION, **request}, separators=(",", ":")).encode()
    failures = []
    for url in random.sample(source["servers"], len(source["servers"])):
        token = aws_token(metadata.credentials(), own["region"], own["endpoints"]["sts"], body)
        headers = {"Content-Type": "application/json", "Authorization": token}
        try:
            server = Server(url, tls, source.get("tlsServerName"), timeout=15)
            status, answer = server.request("POST", protocol.BOOTSTRAP_PATH, body, headers)
        except SlipwayError as error:
            failures.append(str(error))
            continue
        if status == HTTPStatus.OK:
            return dict(json.loads(answer))
        if status == HTTPStatus.CONFLICT:
            raise AlreadyRegisteredError(f"{url}: identity: a Ready node already has this name")
        reason = answer.decode(errors="replace").partition("\n")[0]
        if status == HTTPStatus.FORBIDDEN:
            reason = f"identity: {reason}; `journalctl -u kops-controller` on a control-plane member says why"
        failures.append(f"{url}: {reason} ({status})")
    raise SlipwayError("; ".join(sorted(failures)))


def fetch_config(boot: dict[str, Any], metadata: Metadata) -> bytes:
    request = {"includeNodeConfig": True, protocol.CONFIG_HASH_MEMBER: boot["NodeupConfigHash"]}
    node_config = protocol.member(ask(boot, metadata, request), "nodeConfig") or {}
    return str(protocol.member(node_config, "nodeupConfig")).encode()


def obtain_certificates(node: Node) -> None:
    host, names = node.host, node.config["NodeCertificates"]
    keypair_id = node.config["KeypairIDs"][KUBERNETES_CA]
    inputs = (node.machine.name, node.machine.address, keypair_id)
    if all(is_current(host, node_certificate(name), inputs) for name in names):
        return
    keys = {name: new_rsa_key() for name in names}
    request = {
        "certs": {name: protocol.encode_public_key(key.public_key()) for name, key in keys.items()},
        "keypairIDs": {KUBERNETES_CA: keypair_id},
        "includeNodeConfig": False,
    }

    def attempt() -> dict[str, str]:
        try:
            return dict(protocol.member(ask(node.boot, node.metadata, request), "Certs"))
        except AlreadyRegisteredError:
            if all(time_left(host.read(pair(node_certificate(name))[0])).total_seconds() > 0 for name in names):
                return {}
            raise

    for name, certificate in host.status.keep_trying("the handshake", attempt).items():
        write_pair(host, node_certificate(name), certificate.encode(), key_pem(keys[name]), inputs)
