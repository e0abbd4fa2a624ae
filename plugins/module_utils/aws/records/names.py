"""Domain names as Route 53 stores and sorts them."""

import re

_ESCAPE = re.compile(r"\\([0-3][0-7]{2})")
_NEEDS_ESCAPE = re.compile(r"[^a-z0-9_-]")


def canonical(name: str) -> str:
    r"""Return a name in lower case, with no final dot, and with such as `*` written as `\052`."""
    return ".".join(_NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]):03o}", label.lower()) for label in _labels(name))


def readable(name: str) -> str:
    return name.replace("\\052", "*")


def is_within(name: str, domain: str) -> bool:
    return name == domain or name.endswith(f".{domain}")


def listing_position(name: str) -> str:
    """Return what a zone's listing is sorted by: `com.example.www.` for www.example.com."""
    return ".".join(reversed(name.split("."))) + "."


def surely_before(name: str, other: str) -> bool:
    """Tell whether `name` is listed before `other`. AWS does not say if it sorts escapes as written or as meant."""
    first = listing_position(name)
    second = listing_position(other)
    return first < second and _unescaped(first) < _unescaped(second)


def name_problems(name: str) -> list[str]:
    if not name.isascii():
        return ["the name is not ASCII. Write it in Punycode, with labels that start with xn--."]
    if re.search(r"\s", name):
        return ["the name holds white space. Remove it."]
    labels = _labels(name)
    if not all(1 <= len(label) <= 63 for label in labels):
        return ["a label of the name is empty or too long. Use 1 to 63 characters between dots."]
    if len(".".join(labels)) > 253:
        return ["the name is too long. Shorten it to 253 characters."]
    return []


def _labels(name: str) -> list[str]:
    return [_unescaped(label) for label in name.removesuffix(".").split(".")]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 8)), text)
