"""Runs on each member: takes backups in time, and does what the operator asks for through the state store."""

from __future__ import annotations

import gzip
import json
import logging
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from ..errors import SlipwayError
from ..store import backups, layout
from ..store.backups import Backup
from ..store.base import Store, read_record, record_text, require
from ..store.folder import FolderStore
from . import paths
from .boot import Node
from .etcd import EtcdMember
from .etcd_scratch import Scratch
from .host import programs_folder
from .services import Service

log = logging.getLogger(__name__)

STEP = "etcd"
# Every look at the store is a request that the cloud bills.
IDLE_SECONDS, BUSY_SECONDS, ROUND_SECONDS = 5, 1, 60
# A member's copy of the store is on its root disk.
KEPT_IN_A_COPY = 3


def agent_service() -> Service:
    return Service(
        "slipway-etcd",
        "Slipway's etcd backups and restores",
        [sys.executable, "-I", paths.PROGRAM, STEP],
        inputs=(paths.PROGRAM, paths.KUBE_ENV),
        settings=("Restart=always", "RestartSec=10", "UMask=0077"),
    )


class Agent:
    def __init__(self, node: Node, store: Store) -> None:
        self._host, self._store, self._group = node.host, store, node.boot["InstanceGroupName"]
        self._members = {spec["name"]: EtcdMember(node, store, spec) for spec in node.config["ControlPlane"]["etcd"]}
        self._due = dict.fromkeys(self._members, 0.0)
        self._next_round = 0.0
        self._announced: set[str] = set()

    def run(self) -> NoReturn:
        while True:
            is_asked = False
            with _logged("The operator's request"):
                is_asked = self._answer()
            if is_asked or time.monotonic() > self._next_round:
                self._next_round = time.monotonic() + ROUND_SECONDS
                with _logged("Following a restore"):
                    self._wake_nodeup()
            for member in () if is_asked else self._members.values():
                with _logged(f"The backup of {member.cluster}"):
                    self._back_up_if_due(member)
            time.sleep(BUSY_SECONDS if is_asked else IDLE_SECONDS)

    def _answer(self) -> bool:
        """Return whether a request stands. Every member reports on itself; the one that it names does the work."""
        request = read_record(self._store, layout.ETCD_REQUEST)
        if request is None or request["expires"] < time.time():
            return False
        path = layout.etcd_answer(self._group)
        last = read_record(self._store, path) or {}
        outcome = last["outcome"] if last.get("request") == request["id"] else None
        if outcome is None and request["group"] == self._group:
            outcome = self._carry_out(request)
        answer = {"request": request["id"], "outcome": outcome, **self._report()}
        if answer != last:
            self._store.put(path, record_text(answer))
        return True

    def _report(self) -> dict[str, Any]:
        # In this order: nodeup says that it is at work before it notes a restore on the volume.
        restored = {name: member.restored_revision for name, member in self._members.items()}
        status = json.loads(self._host.read(paths.STATUS) or b"{}")
        return {
            "has_volumes": all(member.has_volume for member in self._members.values()),
            "has_quorum": all(member.own_status().get("leader") for member in self._members.values()),
            "restored": restored,
            "nodeup": {key: status.get(key, "") for key in ("state", "message")},
        }

    def _carry_out(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            if request["action"] == "backup":
                taken = {name: self._back_up(member, backups.ON_REQUEST) for name, member in self._members.items()}
                return {"backups": taken}
            if request["action"] == "restore":
                return {"records": self._restore(request)}
            raise SlipwayError(f"this member's nodeup does not know the request {request['action']}. Run site.yml")
        except (SlipwayError, OSError) as error:
            log.info("The request %s failed: %s", request["action"], error)
            return {"error": str(error)}

    def _back_up_if_due(self, member: EtcdMember) -> None:
        now, interval = time.time(), member.backups["interval"]
        if now < self._due[member.cluster] or not self._host.path(paths.IN_SERVICE).exists():
            return
        self._due[member.cluster] = now + min(interval, ROUND_SECONDS)
        if not member.is_leader():
            return
        taken = [one.time for one in backups.list_backups(self._store, member.backups["folder"]) if one.time <= now]
        if taken and now < taken[-1] + interval:
            self._due[member.cluster] = taken[-1] + interval
        else:
            self._back_up(member, backups.BY_TIMER)

    def _back_up(self, member: EtcdMember, origin: str) -> str:
        backup, policy = Backup(int(time.time()), origin), member.backups
        with _empty_folder(self._host.path(f"{paths.STATE}/snapshot")) as folder:
            version = member.save_snapshot(folder / "db")
            with (folder / "db").open("rb") as plain, gzip.open(folder / "gz", "wb", compresslevel=3) as packed:
                shutil.copyfileobj(plain, packed)
            data = (folder / "gz").read_bytes()
        backups.unpack(backup.name, data)
        backups.add_backup(self._store, policy["folder"], backup, data, version, member.size)
        log.info("Saved %s/%s (%d bytes)", policy["folder"], backup.name, len(data))
        with _logged(f"Removing old backups of {member.cluster}"):
            backups.prune(self._store, policy["folder"], time.time(), policy["hourly"], policy["daily"])
            if isinstance(self._store, FolderStore):
                for old in backups.list_backups(self._store, policy["folder"])[:-KEPT_IN_A_COPY]:
                    backups.remove_backup(self._store, policy["folder"], old)
        return backup.name

    def _restore(self, request: dict[str, Any]) -> dict[str, Any]:
        """Until the records are written, nothing that runs is touched. Once they are, every member follows them."""
        if set(request["sources"]) != set(self._members):
            raise SlipwayError(f"this member runs etcd {' and '.join(self._members)}. Put etcdClusters back to that")
        records = {name: self._prepare(self._members[name], source) for name, source in request["sources"].items()}
        if read_record(self._store, layout.ETCD_REQUEST) != request:
            raise SlipwayError("the request was withdrawn")
        for name, record in records.items():
            self._store.put(layout.etcd_cluster(name), record_text(record))
        return records

    def _prepare(self, member: EtcdMember, source: dict[str, Any]) -> dict[str, Any]:
        last = max(member.restored_revision, source["last_revision"])
        with _empty_folder(member.on_volume("scratch")) as folder:
            scratch = Scratch(Path(programs_folder()), folder, member.name, member.peer_url, secrets.token_hex(8))
            if source["path"]:
                with scratch.snapshot.open("wb") as file:
                    backups.unpack(source["backup"], require(self._store, source["path"]), file)
            cluster_id, revision = scratch.build(source["without"], last)
            member.keep_restored(scratch.data, cluster_id)
        log.info("Restored %s from %s, as cluster %s", member.cluster, source["backup"] or "nothing", cluster_id)
        return {"cluster_id": cluster_id, "revision": revision, "backup": source["backup"]}

    def _wake_nodeup(self) -> None:
        members = [member for member in self._members.values() if member.has_volume]
        records = [(member, member.record() or {}) for member in members]
        ahead = {record["cluster_id"] for member, record in records if member.is_behind(record)}
        if ahead - self._announced:
            self._host.run("systemctl", "restart", "--no-block", paths.UNIT)
            self._announced |= ahead
        elif any(member.is_blank for member in members) and not any(r.get("awaits_restore") for _, r in records):
            self._host.run("systemctl", "start", "--no-block", paths.UNIT)


@contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except (SlipwayError, OSError) as error:
        log.info("%s failed: %s", what, error)


@contextmanager
def _empty_folder(folder: Path) -> Iterator[Path]:
    """Under a fixed name, so that a run that was killed leaves nothing for good."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
