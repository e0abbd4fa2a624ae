"""The API's balancer. Octavia locks all of it after each change, so every write waits for it to be ACTIVE."""

from __future__ import annotations

from http import HTTPStatus
from typing import Any

from .....module_utils.common.changes import differing
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.waiting import wait_for
from ....provider.context import unchangeable
from ..connection import BALANCER, Api, Json
from ..manifest.spec import openstack_spec
from ..model.resources import FLOATING_SUBNET, MONITOR, OctaviaBalancer, OctaviaListener
from .context import OpenStackContext
from .ports import ensure_floating_ip

POLL_SECONDS = 0.25


def children(api: Api, balancer: Json, kind: str) -> list[Json]:
    """`kind` is listeners or pools."""
    ids = {one["id"] for one in balancer[kind]}
    return (
        [one for one in api.listed(BALANCER, f"/lbaas/{kind}", kind, project_id=api.project) if one["id"] in ids]
        if ids
        else []
    )


def pool_members(api: Api, pool: Json) -> list[Json]:
    return api.listed(BALANCER, f"/lbaas/pools/{pool['id']}/members", "members")


def settle(run: OpenStackContext, balancer: Json) -> str:
    """Wait out the PENDING states, and return the one that follows; DELETED for a balancer that is gone."""
    state = ""

    def pending() -> list[str]:
        nonlocal state
        found = run.api.find(BALANCER, f"/lbaas/loadbalancers/{balancer['id']}")
        state = found["loadbalancer"]["provisioning_status"] if found else "DELETED"
        return [f"{balancer['name']} is {state}"] if state.startswith("PENDING") else []

    wait_for("Octavia", pending, run.timeout, run.say, first_pause=POLL_SECONDS)
    return state


def delete_balancer(run: OpenStackContext, balancer: Json) -> None:
    if run.deletes("load_balancer", balancer["name"]) and settle(run, balancer) != "DELETED":
        run.api.delete(BALANCER, f"/lbaas/loadbalancers/{balancer['id']}", cascade="true")
        if settle(run, balancer) != "DELETED":
            raise SlipwayError(f"Octavia has failed to delete {balancer['id']}. Ask the cloud's operators why.")


class Balancing:
    def __init__(self, run: OpenStackContext, wanted: OctaviaBalancer) -> None:
        self._run = run
        self._wanted = wanted
        self._live: Json | None = None
        # The path and name of each member that is no longer wanted.
        self._stale: list[tuple[str, str]] = []

    def open(self) -> None:
        run = self._run
        wanted = self._wanted
        self._live = live = self._ensure_balancer()
        vip_port = references.reference("port", wanted.name)
        if live:
            run.values[vip_port] = live["vip_port_id"]
            run.values[references.inner_address(wanted.role)] = live["vip_address"]
        listeners, pools = (children(run.api, live, kind) if live else [] for kind in ("listeners", "pools"))
        for listener in wanted.listeners:
            pool = self._ensure_pool(listener, next((one for one in pools if one["name"] == listener.pool), None))
            self._ensure_listener(
                listener, next((one for one in listeners if one["protocol_port"] == listener.port), None), pool
            )
        address = live and live["vip_address"]
        if wanted.floating_ip:
            address = ensure_floating_ip(run, wanted.floating_ip, vip_port, FLOATING_SUBNET)
        if address:
            run.values[references.load_balancer(wanted.role)] = address

    def close_what_is_unused(self) -> None:
        for path, name in self._stale:
            if self._run.deletes("pool_member", name):
                self._write("DELETE", path)

    def _ensure_balancer(self) -> Json | None:
        run = self._run
        wanted = self._wanted
        octavia = openstack_spec(self._run.plan.cluster).octavia
        subnet = references.subnet_id(wanted.subnet.name)
        # A new masterPublicName only renames it.
        live = run.owned.get("load_balancer", wanted.name) or next(iter(run.owned.all["load_balancer"]), None)
        state = live and (live["provisioning_status"] if run.preview else settle(run, live))
        if live and state in ("ERROR", "DELETED", "PENDING_DELETE"):
            # One in ERROR takes no change. Its floating IP goes to the next.
            run.needs.append({"load_balancer": -1})
            delete_balancer(run, live)
            live = None
        if live is None:
            run.needs.append({"port": 1})
            if not run.adds("load_balancer", wanted.name, provider=octavia.provider):
                return None
            chosen = {"provider": octavia.provider, "flavor_id": octavia.flavor_id}
            fields = {"name": wanted.name, "vip_subnet_id": subnet, "description": run.tag, "tags": [run.tag]}
            self._live = live = run.post(
                "load_balancer", {**fields, **{key: one for key, one in chosen.items() if one}}
            )
            self._await_active()
            return dict(run.api.call(BALANCER, "GET", f"/lbaas/loadbalancers/{live['id']}")["loadbalancer"])
        if live["vip_subnet_id"] != run.values.resolve(subnet):
            raise unchangeable(
                "The balancer's subnet", live["vip_subnet_id"], f"{wanted.subnet.name}, the first private one"
            )
        self._live = live
        self._update("load_balancer", wanted.name, "loadbalancer", live, {"name": wanted.name, "admin_state_up": True})
        return live

    def _ensure_listener(self, listener: OctaviaListener, live: Json | None, pool: Json | None) -> None:
        idle = self._wanted.idle_timeout and self._wanted.idle_timeout * 1000
        want = {
            "admin_state_up": True,
            "default_pool_id": pool["id"] if pool else listener.pool,
            "allowed_cidrs": sorted(self._run.values.resolve(listener.allowed)) or None,
            "timeout_client_data": idle,
            "timeout_member_data": idle,
        }
        name = f"{listener.name}:{listener.port}"
        if live:
            live = {**live, "allowed_cidrs": sorted(live.get("allowed_cidrs") or [])}
            self._update("listener", name, "listener", live, want)
        elif self._run.adds("listener", name, allowed_cidrs=want["allowed_cidrs"]):
            self._create("listener", {"name": listener.name, "protocol": "TCP", "protocol_port": listener.port, **want})

    def _ensure_pool(self, listener: OctaviaListener, pool: Json | None) -> Json | None:
        run = self._run
        if pool:
            self._update("pool", listener.pool, "pool", pool, {"admin_state_up": True})
        elif run.adds("pool", listener.pool):
            pool = self._create("pool", {"name": listener.pool, "protocol": "TCP", "lb_algorithm": self._wanted.method})
        if not (pool and pool.get("healthmonitor_id")) and run.adds("health_monitor", listener.name) and pool:
            monitor = {"name": listener.name, "type": "TCP", "pool_id": pool["id"], **MONITOR}
            self._write("POST", "/lbaas/healthmonitors", {"healthmonitor": monitor})
        self._ensure_members(listener, pool)
        return pool

    def _ensure_members(self, listener: OctaviaListener, pool: Json | None) -> None:
        run = self._run
        path = f"/lbaas/pools/{pool and pool['id']}/members"
        found = pool_members(run.api, pool) if pool and pool["members"] else []
        live = {(one["address"], one["protocol_port"]): one for one in found}
        # As in kOps, so that the balancer's connections come from its own subnet whichever the member is in.
        subnet = run.values.resolve(references.subnet_id(self._wanted.subnet.name))
        for member in run.plan.cluster.control_plane:
            address = run.values.resolve(references.private_address(member.name))
            name = f"{listener.pool}: {member.name}"
            if one := live.pop((address, listener.target_port), None):
                if run.updates("pool_member", name, one, {"admin_state_up": True}):
                    self._write("PUT", f"{path}/{one['id']}", {"member": {"admin_state_up": True}})
            elif run.adds("pool_member", name):
                fields = {"name": member.name, "address": address, "protocol_port": listener.target_port}
                self._write("POST", path, {"member": {**fields, "subnet_id": subnet}})
        self._stale += [(f"{path}/{one['id']}", f"{listener.pool}: {one['address']}") for one in live.values()]

    def _create(self, key: str, fields: Json) -> Json:
        given = {name: value for name, value in fields.items() if value is not None}
        body = {key: {**given, "loadbalancer_id": self._live and self._live["id"]}}
        return dict(self._write("POST", f"/lbaas/{key}s", body).json()[key])

    def _update(self, kind: str, name: str, key: str, live: Json, want: Json) -> None:
        if self._run.updates(kind, name, live, want):
            self._write("PUT", f"/lbaas/{key}s/{live['id']}", {key: differing(live, want)})

    def _write(self, method: str, path: str, body: Json | None = None) -> Any:
        """Someone else's change can lock the balancer between the wait and the write."""
        response = self._run.api.send(BALANCER, method, path, json=body, tolerate=(HTTPStatus.CONFLICT,))
        if response.status_code == HTTPStatus.CONFLICT:
            self._await_active()
            response = self._run.api.send(BALANCER, method, path, json=body)
        self._await_active()
        return response

    def _await_active(self) -> None:
        if self._live and (state := settle(self._run, self._live)) != "ACTIVE":
            raise SlipwayError(
                f"Octavia has put the balancer {self._live['name']} ({self._live['id']}) in the state {state}. "
                "Run site.yml again to replace it. If that fails too, ask the cloud's operators why."
            )
