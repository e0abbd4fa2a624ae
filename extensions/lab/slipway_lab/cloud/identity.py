"""Who a key belongs to, and the temporary keys that roles are given."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from .accounts import ACCOUNT, DATA_PLANE_KEY, DATA_PLANE_SECRET, OPERATOR_KEY, OPERATOR_SECRET

_LIFETIME = timedelta(hours=6)
_RENEWAL_MARGIN = timedelta(hours=1)


@dataclass(frozen=True)
class Identity:
    name: str
    """For a role, its session name."""
    key: str = ""
    secret: str = ""
    token: str | None = None
    role: str | None = None
    expires: datetime | None = None

    def arn(self, partition: str) -> str:
        if self.role:
            return f"arn:{partition}:sts::{ACCOUNT}:assumed-role/{self.role}/{self.name}"
        return f"arn:{partition}:iam::{ACCOUNT}:user/{self.name}"


OPERATOR = Identity("operator", OPERATOR_KEY, OPERATOR_SECRET)
DATA_PLANE = Identity("data-plane", DATA_PLANE_KEY, DATA_PLANE_SECRET)
ANONYMOUS = Identity("anonymous")


@dataclass
class Keyring:
    by_key: dict[str, Identity] = field(default_factory=lambda: {each.key: each for each in (OPERATOR, DATA_PLANE)})

    def session(self, role: str, name: str) -> Identity:
        """Return the session's current keys, renewed when they are near their end."""
        now = datetime.now(UTC)
        for known in self.by_key.values():
            if (known.role, known.name) == (role, name) and known.expires and known.expires > now + _RENEWAL_MARGIN:
                return known
        key = f"ASIA{secrets.token_hex(8).upper()}"
        # Real tokens hold characters that a careless client fails to escape.
        token = f"{secrets.token_urlsafe(48)}+/=="
        self.by_key[key] = Identity(name, key, secrets.token_urlsafe(30), token, role, now + _LIFETIME)
        return self.by_key[key]
