"""Takes secrets out of text that others have written: those that the cluster was given, and what looks like one."""

import html
import io
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from ....module_utils.common.contract import paths
from ....module_utils.common.redaction import HIDDEN, redact

SHORTEST = 6
LONGEST_LINE = 2000
_SEPARATORS = re.compile(r"""[\s"'`=:@,;|&<>()\[\]{}\\]+""")
# What a script or a config has in common with any log: a word, a flag, a path, an address or version, a component.
_ORDINARY = re.compile(
    r"[A-Z]?[a-z]{1,11}|--[a-z-]+|/(bin|dev|etc|opt|proc|run|sbin|srv|sys|usr|var)\b[\w./-]*|v?[\d/]+(\.[\d/]+)+"
    rf"|kube-[a-z-]+|{paths.OWN_UNITS}"
)
# Its last line may be too short to look like a secret.
_PEM = re.compile(r"-----BEGIN [A-Z ]+-----(?:[^\n]*\n){0,200}?[^\n]*?-----END [A-Z ]+-----")


class Scrubber:
    def __init__(self, secrets: Iterable[str], public: str) -> None:
        """A secret may be a whole file, of which a log repeats a line or a word. What `public` shows is no secret."""
        pieces = {piece for secret in set(secrets) for piece in _pieces(secret) if piece not in public}
        self._known = sorted({form for piece in pieces for form in _forms(piece)}, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Hide the known secrets only, in what Slipway itself has written."""
        for secret in self._known:
            text = text.replace(secret, HIDDEN)
        return text

    def log(self, text: str) -> str:
        lines = self.text(_PEM.sub(HIDDEN, text)).splitlines()
        return "".join(redact(line[:LONGEST_LINE]) + "\n" for line in lines)

    def description(self, value: object) -> str:
        """Return what the cloud or the API has answered, as JSON."""
        # With an indent, json.dumps holds a string for every token, at many times the size of the text.
        written = io.StringIO()
        json.dump(_redacted(value), written, indent=2)
        return self.text(written.getvalue()) + "\n"


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return value if isinstance(value, int | float | None) else _redacted_text(str(value)[:LONGEST_LINE])


# A thousand machines' descriptions have mostly the same texts.
_redacted_text = lru_cache(maxsize=4096)(redact)


def _pieces(secret: str) -> Iterator[str]:
    texts = {secret, unquote(secret)}
    with suppress(ValueError):
        texts.add(b64decode("".join(secret.split()), validate=True).decode())
    for text in texts:
        # A line with a quote could match JSON's own syntax. Its words are hidden all the same.
        lines = (line.strip() for line in text.splitlines() if '"' not in line)
        pieces = (*lines, *_SEPARATORS.split(text))
        yield from (piece for piece in pieces if len(piece) >= SHORTEST and not _ORDINARY.fullmatch(piece))


def _forms(piece: str) -> set[str]:
    encoded = b64encode(piece.encode(errors="replace")).decode()
    return {piece, json.dumps(piece)[1:-1], html.escape(piece), quote(piece, safe="", errors="replace"), encoded}
