"""kube_env.yaml, out of the user-data that Slipway or any release of kOps wrote."""

import re
import zlib
from base64 import b64decode
from email import message_from_bytes
from typing import Any

from ....provider.doctor.boot_config import mapping_in

_HERE_DOCUMENT = re.compile(
    r"cat *> *\S*kube_env\.yaml *<< *['\"]?(\w+)['\"]?\r?\n(.*?)^\1\r?$", re.DOTALL | re.MULTILINE
)
_COMPRESSED = re.compile(r"echo \"([A-Za-z0-9+/=]+)\" *\| *base64 -d *\| *gzip -d *> *\S*kube_env\.yaml")
LARGEST = 1 << 20


def kube_env_in(user_data: str) -> dict[str, Any] | None:
    """`user_data` is in base64, as EC2 gives it. Raise ValueError when the file is there and cannot be read."""
    try:
        for script in _scripts(_unpacked(b64decode(user_data))):
            if match := _HERE_DOCUMENT.search(script):
                return mapping_in(match[2])
            if match := _COMPRESSED.search(script):
                return mapping_in(_unpacked(b64decode(match[1])))
    except zlib.error:
        raise ValueError("it is not whole") from None
    return None


def _unpacked(data: bytes) -> bytes:
    return zlib.decompressobj(wbits=31).decompress(data, LARGEST) if data.startswith(b"\x1f\x8b") else data


def _scripts(data: bytes) -> list[str]:
    parts = [] if data.startswith(b"#") else [part.get_payload(decode=True) for part in message_from_bytes(data).walk()]
    return [_unpacked(part).decode(errors="replace") for part in (*parts, data) if isinstance(part, bytes)]
