"""How a group's machines are set up, from the Cluster's fields and the group's own."""

from __future__ import annotations

from .section import Section
from .software_spec import HostSettings
from .spec import Role


def read_host(cluster: Section, group: Section, role: Role) -> HostSettings:
    return HostSettings(sysctls=() if role == Role.BASTION else (*_sysctls(cluster), *_sysctls(group)))


def _sysctls(spec: Section) -> list[str]:
    lines = [line for entry in spec.texts("sysctlParameters") for line in entry.splitlines() if line.strip()]
    for line in lines:
        if "=" not in line and not line.lstrip().startswith("#"):
            spec.error("sysctlParameters", "value", f"{line!r} sets nothing. Write it like fs.file-max=100000.")
    return lines
