"""Says whether this machine's etcd members work now. It only reads, and needs no state store."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ....common.errors import SlipwayError
from ..boot import Node
from .client import CORRUPT, NOSPACE, EtcdClient, MemberStatus
from .local import LocalMember
from .room import NEARLY_FULL, QUOTA_SETTING, WAL_FILE_BYTES, has_room, in_mib, working_space

# For each request. The first that fails ends the look at that member.
ANSWER_SECONDS = 2.5


@dataclass(frozen=True)
class EtcdHealth:
    # In every etcd cluster this machine's member votes, answers and serves a linearizable read, alarm or no alarm.
    has_quorum: bool
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def etcd_health(node: Node) -> EtcdHealth:
    """Look at every etcd member of this machine at once. A machine that has none has nothing wrong."""
    specs = node.config.get("ControlPlane", {}).get("etcd", [])
    with ThreadPoolExecutor() as pool:
        members = list(pool.map(_member_health, [LocalMember(node, spec) for spec in specs]))
    return EtcdHealth(
        has_quorum=all(health.has_quorum for health in members),
        problems=[problem for health in members for problem in health.problems],
        warnings=[warning for health in members for warning in health.warnings],
    )


def refuses_writes(node: Node) -> bool:
    """Tell whether the etcd cluster main has an alarm."""
    specs = [spec for spec in node.config["ControlPlane"]["etcd"] if spec["name"] == "main"]
    status = LocalMember(node, specs[0]).status()
    return status is not None and bool(status.alarms)


def _member_health(member: LocalMember) -> EtcdHealth:
    subject = f"etcd {member.cluster}"
    try:
        if not member.has_volume:
            return EtcdHealth(False, [f"{subject} is down: its volume is not mounted. Run site.yml."])
        health = _examine(member)
    except (SlipwayError, OSError, LookupError, ValueError) as error:
        return EtcdHealth(False, [f"{subject} cannot be examined: {error}. See `journalctl -u {member.unit}`."])
    problems = [f"{subject} {problem}" for problem in health.problems]
    return EtcdHealth(health.has_quorum, problems, [f"{subject} {warning}" for warning in health.warnings])


def _examine(member: LocalMember) -> EtcdHealth:
    problems = []
    warnings = []
    free = member.free_bytes
    if free < WAL_FILE_BYTES:
        problems.append(f"has no room: its volume has {in_mib(free)} free. Raise etcdMembers[].volumeSize.")
    try:
        client = member.client().waiting(ANSWER_SECONDS)
        status = client.status()
        quota = client.quota()
    except SlipwayError:
        return EtcdHealth(False, [_why_down(member), *problems])
    if not problems and free < 2 * working_space(status.size):
        warnings.append(f"has only {in_mib(free)} free on its volume. Raise etcdMembers[].volumeSize.")
    usage = f"{in_mib(status.size)} of its quota of {in_mib(quota)}"
    if status.alarms_of(NOSPACE):
        problems.append(
            f"refuses writes (alarm NOSPACE), and holds {usage}. The alarm is disarmed once every member has room: "
            f"raise {QUOTA_SETTING}."
        )
    elif not has_room(status.size_in_use, quota):
        problems.append(f"has no room: it holds {usage}. Raise {QUOTA_SETTING}, or delete objects.")
    elif status.size > NEARLY_FULL * quota:
        warnings.append(f"holds {usage}. Raise {QUOTA_SETTING}, or delete objects.")
    if status.alarms_of(CORRUPT):
        problems.append(
            "refuses writes (alarm CORRUPT). A member that differs from a quorum of the others is rebuilt from them; "
            "if the alarm stays, run etcd_restore.yml."
        )
    lack = _lack_of_quorum(client, status)
    return EtcdHealth(not lack, [lack, *problems] if lack else problems, warnings)


def _why_down(member: LocalMember) -> str:
    if member.is_blank:
        return "is down: it has no data yet. If it does not join the others, see `journalctl -u slipway-nodeup`."
    complaint = member.complaint()
    if not complaint.is_damage:
        return f"does not answer. Its log says: {complaint.text}. Run site.yml, which starts it."
    remedy = "It is rebuilt from the others if they have a quorum; if not, run" if member.others else "Run"
    return f"is down with damaged data. Its log says: {complaint.text}. {remedy} etcd_restore.yml."


def _lack_of_quorum(client: EtcdClient, status: MemberStatus) -> str:
    if status.is_learner:
        return "is a learner here, and has no vote until it has caught up. If that lasts, run site.yml."
    if not status.leader_id:
        return "has no leader. Bring most of its members up; if their data is lost, run etcd_restore.yml."
    try:
        client.read()
    except SlipwayError as error:
        return f"serves no linearizable read ({error}). Check that most of its members are up, and reach each other."
    return ""
