"""A worker's side of the bootstrap protocol. Its private keys never leave it."""

import json
import random
import socket
import ssl
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from ...common.contract import protocol
from ...common.contract.kube_env import ConfigServer, KubeEnv
from ...common.errors import SlipwayError
from ...common.pki.certificates import PrivateKey, key_pem, load_certificate, new_ec_key, time_left
from ...common.pki.keyset import KUBERNETES_CA
from ...common.pki.node_profiles import KUBELET, MACHINE
from ...common.web import Server, describe_failure
from . import spare
from .boot import LocalMachine, Node, NodeupCloud
from .credentials import JOIN, is_current, is_pair, node_certificate, pair, write_pair
from .host import Host
from .status import FatalError


class AlreadyRegisteredError(SlipwayError):
    pass


def controller_tls(ca_bundle: str) -> ssl.SSLContext:
    tls = ssl.create_default_context(cadata=ca_bundle)
    tls.set_ecdh_curve(protocol.TLS_CURVE)
    return tls


def _controllers(source: ConfigServer, failures: list[str]) -> list[tuple[str, str]]:
    """Return a URL and the TLS name for each address, in any order: one that accepts a call may still not serve it."""
    controllers = []
    for url in map(urlsplit, source["servers"]):
        try:
            addresses = {entry[4][0] for entry in socket.getaddrinfo(url.hostname, url.port, type=socket.SOCK_STREAM)}
        except OSError as error:
            failures.append(f"{url.geturl()}: {describe_failure(error)}")
            continue
        for address in map(str, addresses):
            netloc = f"[{address}]:{url.port}" if ":" in address else f"{address}:{url.port}"
            controllers.append((url._replace(netloc=netloc).geturl(), str(source.get("tlsServerName") or url.hostname)))
    return random.sample(controllers, len(controllers))


def ask(boot: KubeEnv, cloud: NodeupCloud, request: dict[str, Any], proof: tuple[str, ...] = ()) -> dict[str, Any]:
    """Try each controller once. `proof` is the files of a client certificate and its key."""
    source = boot["ConfigServer"]
    tls = controller_tls(source["CACertificates"])
    if proof:
        tls.load_cert_chain(*proof)
    body = json.dumps({"apiVersion": protocol.API_VERSION, **request}, separators=(",", ":")).encode()
    failures: list[str] = []
    for url, name in _controllers(source, failures):
        headers = {"Content-Type": "application/json"}
        if "machine" not in boot["Slipway"]:
            headers.update(cloud.identify(body))
        try:
            server = Server(url, tls, name, timeout=15)
            status, answer = server.request("POST", protocol.BOOTSTRAP_PATH, body, headers)
        except SlipwayError as error:
            failures.append(str(error))
            continue
        if status == HTTPStatus.OK:
            return dict(json.loads(answer))
        if status == HTTPStatus.CONFLICT:
            raise AlreadyRegisteredError(f"{url}: identity: a node already has this name")
        reason = answer.decode(errors="replace").partition("\n")[0]
        if status == HTTPStatus.FORBIDDEN:
            reason = f"identity: {reason}; `journalctl -u kops-controller` on a control-plane node says why"
        failures.append(f"{url}: {reason} ({status})")
    raise SlipwayError("; ".join(sorted(failures)))


def first_request(config_hash: str, keys: dict[str, PrivateKey]) -> dict[str, Any]:
    return {"includeNodeConfig": True, protocol.CONFIG_HASH_FIELD: config_hash, "certs": _public(keys)}


def fetch_config(host: Host, boot: KubeEnv, cloud: NodeupCloud, machine: LocalMachine) -> bytes:
    """Return the node config. A new machine asks for its certificates too, which halves the controller's work."""
    is_new = machine.provider_id and not host.path(pair(node_certificate(KUBELET))[0]).exists()
    keys = {name: new_ec_key() for name in boot["Slipway"].get("certificates", []) if is_new}
    answer = ask(boot, cloud, first_request(boot["NodeupConfigHash"], keys))
    # If the config wants another keypair, or the controller does not name its own, they are asked for again.
    keypair_id = (protocol.field(answer, "keypairIDs") or {}).get(KUBERNETES_CA)
    issued = protocol.field(answer, "Certs") or {}
    if keypair_id and set(issued) == set(keys):
        _keep(host, issued, keys, (machine.name, machine.address, keypair_id))
    return str(protocol.field(protocol.field(answer, "nodeConfig") or {}, "nodeupConfig")).encode()


def obtain_certificates(node: Node) -> None:
    """Get new ones if any is missing, is for another address or CA, or is near its end."""
    host = node.host
    machine = node.machine
    names = list(node.config["NodeCertificates"])
    if not machine.provider_id:
        names.append(MACHINE)
    keypair_id = node.config["KeypairIDs"][KUBERNETES_CA]
    inputs = (machine.name, machine.address, keypair_id)
    if not all(is_current(host, node_certificate(name), inputs) for name in names):
        keys = {name: new_ec_key() for name in names}
        request = {"certs": _public(keys), "keypairIDs": {KUBERNETES_CA: keypair_id}, "includeNodeConfig": False}
        _keep(host, host.status.keep_trying("the handshake", lambda: _request(node, request)), keys, inputs)
    for file in pair(JOIN):
        host.path(file).unlink(missing_ok=True)


def _public(keys: dict[str, PrivateKey]) -> dict[str, str]:
    return {name: protocol.encode_public_key(key.public_key()) for name, key in keys.items()}


def _keep(host: Host, certificates: dict[str, str], keys: dict[str, PrivateKey], inputs: object) -> None:
    for name, certificate in certificates.items():
        write_pair(host, node_certificate(name), certificate.encode(), key_pem(keys[name]), inputs)


def _request(node: Node, request: dict[str, Any]) -> dict[str, str]:
    # Without proof, a machine that has lost its key would be refused for as long as its Node is Ready.
    of_kubelet = [node_certificate(KUBELET), spare.CERTIFICATE]
    stems = of_kubelet if node.machine.provider_id else [JOIN, node_certificate(MACHINE)]
    proof = next((stem for stem in stems if _is_usable(node, stem)), None)
    if proof is None and not node.machine.provider_id:
        raise FatalError("identity: this machine has no certificate that is still good. Run the worker role on it.")
    files = tuple(str(node.host.path(file)) for file in pair(proof)) if proof else ()
    try:
        certificates = protocol.field(ask(node.boot, node.cloud, request, files), "Certs") or {}
    except AlreadyRegisteredError:
        # A kOps controller renews nothing. What is on the disk does for as long as it lasts.
        if proof not in (None, spare.CERTIFICATE):
            return {}
        raise
    if set(certificates) != set(request["certs"]):
        raise SlipwayError(f"the controller gave the certificates {sorted(certificates)}, not those asked for")
    return dict(certificates)


def _is_usable(node: Node, stem: str) -> bool:
    """Tell whether the pair is complete, unexpired and this machine's, and not one that came with its image."""
    if not is_pair(node.host, stem):
        return False
    text = node.host.path(pair(stem)[0]).read_bytes()
    named = node.machine.name in load_certificate(text).subject.rfc4514_string()
    return named and time_left(text).total_seconds() > 0
