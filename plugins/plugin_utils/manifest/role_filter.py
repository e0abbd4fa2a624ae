"""The `roles` list that limits a hook or a file to some machines."""

from __future__ import annotations

from .section import Section
from .spec import Role

_SPELLINGS = {"master": Role.CONTROL_PLANE, **{role.replace("_", ""): role for role in Role}}


def applies_to(section: Section, role: Role) -> bool:
    names = section.texts("roles")
    roles = {name: _SPELLINGS.get(name.lower().replace("-", "")) for name in names}
    for name in (name for name in names if roles[name] is None):
        section.error("roles", "value", f"{name!r} is not a role. Choose from ControlPlane, APIServer and Node.")
    if Role.BASTION in roles.values():
        section.warning("roles", "no-effect", "A bastion runs no nodeup, so it does not get this.")
    return not names or role in roles.values()
