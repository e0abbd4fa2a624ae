"""One member of one etcd cluster."""

from __future__ import annotations

import json
from functools import partial
from typing import Any

from ..errors import SlipwayError
from ..pki.certificates import Profile
from ..pki.keyset import ETCD_CLIENTS_CA, etcd_peers_ca
from ..store import layout
from ..store.base import Store, read_record, record_text
from . import paths
from .boot import Node
from .credentials import pair
from .paths import LOOPBACK
from .services import Service, command, files_named_in
from .signer import Signer
from .status import FatalError
from .volumes import ensure_mounted, mount_point


class EtcdMember:
    def __init__(self, node: Node, store: Store, spec: dict[str, Any]) -> None:
        self._node, self._host, self._store, self._spec = node, node.host, store, spec
        self.cluster: str = spec["name"]
        self._addresses = {name: node.resolve(address) for name, address in spec["members"].items()}
        self._address = self._addresses[spec["member"]]
        self._volume_id = node.resolve(spec["volume"])
        self._pki = f"{paths.PKI}/etcd-{self.cluster}"
        self._data = f"{mount_point(self._volume_id)}/etcd"
        self._log = f"{self._data}/member/wal"
        # nodeup's leave to start with no data. It is on the volume itself, and is withdrawn once there is data.
        self._start_file = f"{mount_point(self._volume_id)}/start.env"

    def mount_volume(self) -> None:
        attach = partial(self._node.cloud.attach_volume, self._node)
        ensure_mounted(self._host, attach, self._volume_id, self._spec["device"])

    def service(self, signer: Signer) -> Service:
        flags = {
            "name": self._spec["member"],
            "data-dir": self._data,
            "listen-client-urls": f"{self._client_url(LOOPBACK)},{self._client_url(self._address)}",
            "advertise-client-urls": self._client_url(self._address),
            "listen-peer-urls": self._peer_url(self._address),
            "initial-advertise-peer-urls": self._peer_url(self._address),
            **self._spec["flags"],
        }
        for prefix, stem, keyset in (("", "server", ETCD_CLIENTS_CA), ("peer-", "peer", etcd_peers_ca(self.cluster))):
            profile = Profile(f"etcd-{self.cluster}-{stem}", names=(self._address, LOOPBACK))
            signer.issue(f"{self._pki}/{stem}", keyset, profile)
            self._host.write(f"{self._pki}/{stem}-ca.crt", self._node.config["CAs"][keyset])
            flags[f"{prefix}cert-file"], flags[f"{prefix}key-file"] = pair(f"{self._pki}/{stem}")
            flags[f"{prefix}trusted-ca-file"] = f"{self._pki}/{stem}-ca.crt"
            flags[f"{prefix}client-cert-auth"] = "true"
        return Service(
            f"etcd-{self.cluster}",
            f"etcd cluster {self.cluster}",
            command("etcd", flags),
            files_named_in(flags),
            settings=(
                "Restart=always",
                "RestartSec=2",
                "OOMScoreAdjust=-999",
                f"ExecStartPre=/usr/bin/test -d {self._log} -o -e {self._start_file}",
                f"EnvironmentFile=-{self._start_file}",
            ),
        )

    def prepare_start(self) -> None:
        """Decide how a blank volume starts. Once the store knows the cluster, it never starts a new one."""
        if self._host.path(self._log).is_dir():
            return
        if read_record(self._store, layout.etcd_cluster(self.cluster)) is None:
            state, peers = "new", {name: self._peer_url(address) for name, address in self._addresses.items()}
        else:
            state, peers = "existing", self._make_room()
        listed = ",".join(f"{name}={url}" for name, url in sorted(peers.items()))
        self._host.write(self._start_file, f"ETCD_INITIAL_CLUSTER_STATE={state}\nETCD_INITIAL_CLUSTER={listed}\n")

    def settle(self) -> None:
        """One attempt to see this member voting, in the cluster that the store records."""
        status = json.loads(self._etcdctl([LOOPBACK], "endpoint", "status"))[0]["Status"]
        if status.get("isLearner"):
            self._etcdctl(self._others(), "member", "promote", f"{status['header']['member_id']:x}")
        if not status.get("leader"):
            raise SlipwayError(f"it has no leader: most of {', '.join(self._addresses.values())} must be up")
        self._host.path(self._start_file).unlink(missing_ok=True)
        cluster_id, path = f"{status['header']['cluster_id']:x}", layout.etcd_cluster(self.cluster)
        if self._host.is_done(f"etcd-{self.cluster}-recorded", cluster_id):
            return
        record = read_record(self._store, path)
        if record is None:
            self._store.put(path, record_text({"cluster_id": cluster_id}), replace=False)
        elif record["cluster_id"] != cluster_id:
            raise FatalError(
                f"Volume {self._volume_id} holds etcd cluster {cluster_id}, but the state store records "
                f"{record['cluster_id']} as {self.cluster}. Attach the right volume."
            )
        self._host.mark_done(f"etcd-{self.cluster}-recorded", cluster_id)

    def _make_room(self) -> dict[str, str]:
        """Return the peers to start with, after taking this member's old self out of the cluster."""
        others = self._others()
        if not others:
            raise FatalError(
                f"Volume {self._volume_id} is blank, but etcd cluster {self.cluster} has held data and has no other "
                f"member. Restore the volume; or, to start again with an empty cluster, delete "
                f"{layout.etcd_cluster(self.cluster)} from the state store."
            )
        own_url = self._peer_url(self._address)
        members = json.loads(self._etcdctl(others, "member", "list"))["members"]
        former = next((member for member in members if own_url in member["peerURLs"]), None)
        # A member that has never started has told nobody its client URLs, and has promised nothing.
        if former is not None and former.get("clientURLs"):
            self._etcdctl(others, "member", "remove", f"{former['ID']:x}")
        if former is None or former.get("clientURLs"):
            added = self._etcdctl(others, "member", "add", self._spec["member"], "--learner", f"--peer-urls={own_url}")
            members = json.loads(added.splitlines()[0])["members"]
        names = {self._peer_url(address): name for name, address in self._addresses.items()}
        return {names.get(m["peerURLs"][0]) or m["name"]: m["peerURLs"][0] for m in members}

    def _others(self) -> list[str]:
        return [address for address in self._addresses.values() if address != self._address]

    def _client_url(self, address: str) -> str:
        return f"https://{address}:{self._spec['client_port']}"

    def _peer_url(self, address: str) -> str:
        return f"https://{address}:{self._spec['peer_port']}"

    def _etcdctl(self, addresses: list[str], *arguments: str) -> str:
        certificate, key = pair(f"{self._pki}/server")
        flags = {
            "endpoints": ",".join(self._client_url(address) for address in addresses),
            "cacert": f"{self._pki}/server-ca.crt",
            "cert": certificate,
            "key": key,
            "write-out": "json",
        }
        return self._host.run(*command("etcdctl", flags), *arguments).stdout
