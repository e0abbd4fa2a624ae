"""The last step of a control-plane node whose group has left the manifest."""

from datetime import timedelta

from ...access.live_cluster import LiveCluster
from ...core import references
from ...model.names import etcd_volume_names
from ...provider.removal import carry_out
from ...state.adoption import note_retired
from ...state.record import Departure, begin_departure, end_departure, require_cluster
from ...state.roll_record import RollRecord
from ..destroy.group_removal import record_step
from ..etcd.backup import take_backup
from ..etcd.removal import remove_members
from .gates import Gates
from .notes import Notes
from .service import Service
from .steps import Step


def retire(live: LiveCluster, step: Step, notes: Notes) -> None:
    """Until its departure is recorded, the node can go back into service. From then on, any run finishes the work."""
    store = live.cloud.store
    service = Service(live, live.admin.clients(timedelta(days=1)))
    ssh = live.ssh()
    if step.guarded:
        gates = Gates(live, service.clients, ssh, notes)
        gates.require_health()
        gates.require_leaders()
        _take_out_of_service(service, step.machines)
    take_backup(live)
    departure = require_cluster(store, live.cluster.name).get("departure")
    if departure is None:
        address = live.cloud.control_plane_addresses().get(references.private_address(step.group), "")
        volumes = etcd_volume_names(live.cluster, step.group)
        departure = Departure(group=step.group, address=address, machines=step.machines, volumes=volumes)
        note_retired(store, step.group)
        begin_departure(store, live.cluster.name, departure)
    if step.guarded:
        # Of two members, the one that stays needs the other's vote to remove it.
        service.stop_serving(step.machines, ssh, keeps_vote=True)
    remove_members(live, departure)
    group = departure["group"]
    for deletion in (*live.cloud.member_teardown(group, departure["volumes"]), record_step(store, group)):
        notes.changes += [change.summary() for change in carry_out(deletion, live.timeout, live.say)]
    service.delete_nodes(departure["machines"])
    end_departure(store, live.cluster.name)
    for subject in (group, *departure["machines"]):
        notes.left.pop(subject, None)


def _take_out_of_service(service: Service, names: list[str]) -> None:
    live = service.live
    record = RollRecord.read(live.cloud.store)
    record.under_way = sorted({*record.under_way, *names})
    record.save(live.cloud.store)
    service.cordon(names)
    service.leave_balancers(names)
    service.drain(names)
