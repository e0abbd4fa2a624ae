"""Plain words for a module that could not even start on a machine."""

from typing import Any

_FULL_DISK = ("No space left on device", "No usable temporary directory")


def explained(result: dict[str, Any], host: str) -> dict[str, Any]:
    """Replace the traceback with which a module fails when Ansible cannot unpack it on a full disk."""
    if result.get("failed") and any(words in str(result) for words in _FULL_DISK):
        return {"failed": True, "msg": f"The disk of {host} is full. Free some of it, or replace the machine."}
    return result
