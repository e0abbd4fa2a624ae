"""This machine's member of one etcd cluster, as far as it is known without the state store."""

from __future__ import annotations

import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ....common.contract import paths
from ....common.contract.node_config import EtcdConfig
from ....common.errors import SlipwayError
from ....common.web import Server
from ..boot import Node
from ..credentials import pair
from ..etcd_log import Complaint, read_complaint
from ..services import command
from ..volumes import is_mounted, mount_point
from .client import EtcdClient, MemberStatus

ANSWER_SECONDS = 3


class LocalMember:
    def __init__(self, node: Node, spec: EtcdConfig) -> None:
        self.host = node.host
        self.cluster = spec["name"]
        self.name = spec["member"]
        self.unit = f"etcd-{self.cluster}.service"
        # The flags that the manifest sets.
        self.flags = spec["flags"]
        self.backups = spec["backups"]
        self._spec = spec
        self._addresses = {name: node.resolve(address) for name, address in spec["members"].items()}
        self.address = self._addresses[self.name]
        self._volume_id = node.resolve(spec["volume"])
        self._volume = mount_point(self._volume_id)
        self._pki = f"{paths.PKI}/etcd-{self.cluster}"
        self._data = f"{self._volume}/etcd"
        self._log = f"{self._data}/member/wal"

    @property
    def size(self) -> int:
        return len(self._addresses)

    @property
    def quorum(self) -> int:
        return self.size // 2 + 1

    @property
    def data(self) -> Path:
        return self.host.path(self._data)

    @property
    def others(self) -> list[str]:
        """The other members' addresses."""
        return [address for address in self._addresses.values() if address != self.address]

    @property
    def peer_url(self) -> str:
        return self._peer_url(self.address)

    @property
    def has_volume(self) -> bool:
        return is_mounted(self.host, self._volume)

    @property
    def is_blank(self) -> bool:
        return not self.host.path(self._log).is_dir()

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.host.path(self._volume)).free

    def on_volume(self, name: str) -> Path:
        return self.host.path(f"{self._volume}/{name}")

    def client(self, address: str = "") -> EtcdClient:
        """Return a client of the member at that address, or of this one."""
        certificate, key = pair(f"{self._pki}/server")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            tls.load_verify_locations(self.host.path(f"{self._pki}/server-ca.crt"))
            tls.load_cert_chain(self.host.path(certificate), self.host.path(key))
        except OSError as error:
            raise SlipwayError(f"the certificate in {self._pki} cannot be used: {error}") from error
        return EtcdClient(Server(self._client_url(address or self.address), tls, timeout=ANSWER_SECONDS))

    def status(self, address: str = "") -> MemberStatus | None:
        """Return None while the member at that address does not answer."""
        try:
            return self.client(address).status()
        except SlipwayError:
            return None

    def statuses(self, addresses: list[str]) -> dict[str, MemberStatus]:
        """Ask these members at once. Return, by address, the status of those that answer."""
        with ThreadPoolExecutor() as pool:
            answers = zip(addresses, pool.map(self.status, addresses))
        return {address: status for address, status in answers if status is not None}

    def serves_reads(self, address: str = "") -> bool:
        """Tell whether that member votes, has a quorum and has caught up."""
        try:
            self.client(address).read()
        except SlipwayError:
            return False
        return True

    def etcdctl(self, address: str, *arguments: str) -> str:
        certificate, key = pair(f"{self._pki}/server")
        flags = {
            "endpoints": self._client_url(address),
            "cacert": f"{self._pki}/server-ca.crt",
            "cert": certificate,
            "key": key,
            "write-out": "json",
            "command-timeout": "30m",
        }
        return self.host.run(*command("etcdctl", flags), *arguments).stdout

    def complaint(self, since: float = 0) -> Complaint:
        return read_complaint(self.host, self.unit, since)

    def _client_url(self, address: str) -> str:
        return f"https://{address}:{self._spec['client_port']}"

    def _peer_url(self, address: str) -> str:
        return f"https://{address}:{self._spec['peer_port']}"
