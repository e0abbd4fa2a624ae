"""The few lines of a host's log that say why it is stuck, made safe to print."""

import re

SHOWN = 3
LONGEST = 400
HIDDEN = "[hidden]"

# kOps' nodeup starts a line with its severity, the time and the source file.
_KLOG_PREFIX = re.compile(r"^[IWEF]\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] ")
_TELLING = re.compile(r"^[WEF]\d{4} |^waiting for |\b(error|failed|cannot|unable|denied|mismatch)\b", re.IGNORECASE)
_FROM_SYSTEMD = re.compile(r"^[\w-]+\.service: |^Failed to start ")
_SECRETS = (
    r"(?<=://)[^/\s]+(?=@)",
    r"(?<=\?)[\w-]+=[^\s\"']*",
    r"(?i:(?:bearer|basic|x-aws-sts[\w-]*|AWS4-HMAC-SHA256) +)\S+",
    r"(?i:[\w-]*(?:secret|passw(?:or)?d|token|credential|signature|authorization|key)[\w-]*)\\?[\"']? ?[=:] ?\S.*",
    r"-----BEGIN .*",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    # Base64. A hash has no capital letter, and a path is broken by dots and dashes.
    r"(?=[A-Za-z0-9+/]*[A-Z])(?=[A-Za-z0-9+/]*\d)[A-Za-z0-9+/]{40,}=*",
)
_SECRET = re.compile("|".join(_SECRETS))


def telling_lines(log: list[str]) -> list[str]:
    """Return the last distinct complaints; or the last line, if there is none."""
    lines = [line for line in log if line.strip() and not _FROM_SYSTEMD.match(line)]
    complaints = [line for line in lines if _TELLING.search(line)] or lines[-1:]
    latest: dict[str, str] = {}
    for line in (printable(_KLOG_PREFIX.sub("", line)) for line in reversed(complaints)):
        # A retry differs only in its numbers.
        latest.setdefault(re.sub(r"\d+", "", line), line)
    return list(latest.values())[:SHOWN][::-1]


def printable(line: str) -> str:
    plain = "".join(letter if letter.isprintable() else " " for letter in line[: 4 * LONGEST])
    safe = _SECRET.sub(HIDDEN, plain).strip()
    return safe if len(safe) <= LONGEST else f"{safe[: LONGEST - 1]}…"
