"""One member of one etcd cluster."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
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
from .volumes import ensure_mounted, is_mounted, mount_point

NO_SUCH_UNIT = 5
# They hold in memory what the data was.
READERS_OF_THE_DATA = ("kube-controller-manager", "kube-scheduler", "kops-controller", "kubelet", "kube-apiserver")


class AwaitsRestoreError(FatalError):
    """No member has the data, and the operator knows it. This ends nodeup's run without failing it."""


class EtcdMember:
    def __init__(self, node: Node, store: Store, spec: dict[str, Any]) -> None:
        self._node, self._host, self._store, self._spec = node, node.host, store, spec
        self.cluster: str = spec["name"]
        self.name: str = spec["member"]
        self._addresses = {name: node.resolve(address) for name, address in spec["members"].items()}
        self._address = self._addresses[spec["member"]]
        self._volume_id = node.resolve(spec["volume"])
        self._pki = f"{paths.PKI}/etcd-{self.cluster}"
        self._data = f"{mount_point(self._volume_id)}/etcd"
        self._log = f"{self._data}/member/wal"
        # nodeup's leave to start with no data. It is on the volume itself, and is withdrawn once there is data.
        self._start_file = f"{mount_point(self._volume_id)}/start.env"
        # The revision that the last restore gave the data here. Each restore's is higher than the one before.
        self._restored_file = f"{mount_point(self._volume_id)}/restored-revision"

    @property
    def backups(self) -> dict[str, Any]:
        return dict(self._spec["backups"])

    @property
    def size(self) -> int:
        return len(self._addresses)

    @property
    def peer_url(self) -> str:
        return self._peer_url(self._address)

    @property
    def has_volume(self) -> bool:
        return is_mounted(self._host, mount_point(self._volume_id))

    @property
    def is_blank(self) -> bool:
        return not self._host.path(self._log).is_dir()

    @property
    def restored_revision(self) -> int:
        return int(self._host.read(self._restored_file) or 0)

    def on_volume(self, name: str) -> Path:
        return self._host.path(f"{mount_point(self._volume_id)}/{name}")

    def record(self) -> dict[str, Any] | None:
        return read_record(self._store, layout.etcd_cluster(self.cluster))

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

    def keep_restored(self, data: Path, cluster_id: str) -> None:
        """Leave it where `follow_restore` looks, once the store records that cluster."""
        kept, recorded = self.on_volume("restored"), (self.record() or {}).get("cluster_id")
        kept.mkdir(0o700, exist_ok=True)
        for abandoned in [folder for folder in kept.iterdir() if folder.name != recorded]:
            shutil.rmtree(abandoned)
        data.rename(kept / cluster_id)

    def is_behind(self, record: dict[str, Any]) -> bool:
        return bool(record.get("revision", 0) > self.restored_revision)

    def follow_restore(self) -> None:
        """Set aside data from before the last restore. One member has the restored data; the others join it."""
        try:
            record = self.record() or {}
        except SlipwayError:
            # A member that has its data must start without the store. The agent keeps looking.
            if self.is_blank:
                raise
            return
        if not self.is_behind(record):
            return
        self._host.status.report("running", f"etcd {self.cluster} has been restored: setting its old data aside")
        units = [f"{name}.service" for name in (*READERS_OF_THE_DATA, f"etcd-{self.cluster}")]
        # Left to end its calls, the API server would take a minute over writes that are about to be undone.
        for verb in (("stop", "--no-block"), ("kill", "--signal=KILL"), ("stop",)):
            self._host.run("systemctl", *verb, *units, accept=(0, 1, NO_SUCH_UNIT))
        self._host.path(self._start_file).unlink(missing_ok=True)
        data, aside = self._host.path(self._data), self.on_volume(f"etcd.before-{record['revision']}")
        # Even an empty one: it tells a run after a cut-off that what is in the data's place is not the old data.
        if not aside.exists():
            data.mkdir(exist_ok=True)
            data.rename(aside)
        with suppress(FileNotFoundError):
            self.on_volume(f"restored/{record['cluster_id']}").rename(data)
        # The backup may be older than what this member has applied since.
        for pattern in ("object-*", "addons"):
            for mark in self._host.path(f"{paths.STATE}/done").glob(pattern):
                mark.unlink()
        self._host.write(self._restored_file, str(record["revision"]))

    def prepare_start(self) -> None:
        """Decide how a blank volume starts. Once the store knows the cluster, it never starts a new one."""
        if not self.is_blank:
            return
        record = self.record()
        if record is None:
            state, peers = "new", {name: self._peer_url(address) for name, address in self._addresses.items()}
        elif record.get("awaits_restore"):
            raise AwaitsRestoreError(f"etcd {self.cluster} has no data, and waits for etcd_restore.yml")
        else:
            state, peers = "existing", self._make_room(record["cluster_id"])
        listed = ",".join(f"{name}={url}" for name, url in sorted(peers.items()))
        self._host.write(self._start_file, f"ETCD_INITIAL_CLUSTER_STATE={state}\nETCD_INITIAL_CLUSTER={listed}\n")

    def settle(self) -> None:
        """One attempt to see this member voting, in the cluster that the store records."""
        try:
            status = self._status(LOOPBACK)
        except SlipwayError:
            # etcd refuses to join with a list of peers that another member has changed in the meantime.
            self.prepare_start()
            raise
        cluster_id, path = _cluster_id(status), layout.etcd_cluster(self.cluster)
        if status.get("isLearner"):
            # etcdctl 3.4 crashes when it has to print this answer as JSON.
            own_id = f"{status['header']['member_id']:x}"
            self._etcdctl(self._voter(cluster_id), "member", "promote", "--write-out=simple", own_id)
        if not status.get("leader"):
            raise SlipwayError(f"it has no leader: most of {', '.join(self._addresses.values())} must be up")
        self._host.path(self._start_file).unlink(missing_ok=True)
        if self._host.is_done(f"etcd-{self.cluster}-recorded", cluster_id):
            return
        record = self.record()
        if record is None:
            self._store.put(path, record_text({"cluster_id": cluster_id}), replace=False)
        elif record["cluster_id"] != cluster_id:
            raise FatalError(
                f"Volume {self._volume_id} holds etcd cluster {cluster_id}, but the state store records "
                f"{record['cluster_id']} as {self.cluster}. Attach the right volume."
            )
        elif record.pop("awaits_restore", False):
            # The volume itself has been brought back.
            self._store.put(path, record_text(record))
        self._host.mark_done(f"etcd-{self.cluster}-recorded", cluster_id)

    def own_status(self) -> dict[str, Any]:
        """Empty while this member does not answer."""
        with suppress(SlipwayError):
            return {} if self.is_blank else self._status(LOOPBACK)
        return {}

    def is_leader(self) -> bool:
        status = self.own_status()
        return bool(status) and status.get("leader") == status["header"]["member_id"]

    def save_snapshot(self, file: Path) -> str:
        """Return etcd's version."""
        # This read goes through the leader, so the snapshot has every write that was acknowledged before it.
        self._etcdctl(LOOPBACK, "get", "--consistency=l", "/")
        self._etcdctl(LOOPBACK, "snapshot", "save", "--command-timeout=30m", str(file))
        return str(self._status(LOOPBACK)["version"])

    def _make_room(self, cluster_id: str) -> dict[str, str]:
        """Return the peers to start with, after taking this member's old self out of the cluster."""
        if not self._others():
            raise FatalError(
                f"Volume {self._volume_id} is blank, but etcd cluster {self.cluster} has held data and has no other "
                f"member. Run etcd_restore.yml; or, to start again with an empty cluster, delete "
                f"{layout.etcd_cluster(self.cluster)} from the state store."
            )
        voter, own_url = self._voter(cluster_id), self.peer_url
        members = json.loads(self._etcdctl(voter, "member", "list"))["members"]
        former = next((member for member in members if own_url in member["peerURLs"]), None)
        # A member that has never started has told nobody its client URLs, and has promised nothing.
        if former is not None and former.get("clientURLs"):
            self._etcdctl(voter, "member", "remove", f"{former['ID']:x}")
        if former is None or former.get("clientURLs"):
            if learner := next((m for m in members if m.get("isLearner") and m is not former), None):
                raise SlipwayError(f"learners join one at a time, and {learner['peerURLs'][0]} is first")
            added = self._etcdctl(voter, "member", "add", self.name, "--learner", f"--peer-urls={own_url}")
            members = json.loads(added.splitlines()[0])["members"]
        names = {self._peer_url(address): name for name, address in self._addresses.items()}
        return {names.get(m["peerURLs"][0]) or m["name"]: m["peerURLs"][0] for m in members}

    def _voter(self, cluster_id: str) -> str:
        """Another member may be a learner itself, or may still run the cluster from before a restore."""
        for address in self._others():
            with suppress(SlipwayError):
                status = self._status(address)
                if _cluster_id(status) == cluster_id and status.get("leader") and not status.get("isLearner"):
                    return address
        raise SlipwayError(
            f"none of {', '.join(self._others())} runs cluster {cluster_id} with a leader. "
            "If most members have lost their data, run etcd_restore.yml"
        )

    def _status(self, address: str) -> dict[str, Any]:
        return dict(json.loads(self._etcdctl(address, "endpoint", "status"))[0]["Status"])

    def _others(self) -> list[str]:
        return [address for address in self._addresses.values() if address != self._address]

    def _client_url(self, address: str) -> str:
        return f"https://{address}:{self._spec['client_port']}"

    def _peer_url(self, address: str) -> str:
        return f"https://{address}:{self._spec['peer_port']}"

    def _etcdctl(self, address: str, *arguments: str) -> str:
        certificate, key = pair(f"{self._pki}/server")
        flags = {
            "endpoints": self._client_url(address),
            "cacert": f"{self._pki}/server-ca.crt",
            "cert": certificate,
            "key": key,
            "write-out": "json",
        }
        return self._host.run(*command("etcdctl", flags), *arguments).stdout


def _cluster_id(status: dict[str, Any]) -> str:
    return f"{status['header']['cluster_id']:x}"
