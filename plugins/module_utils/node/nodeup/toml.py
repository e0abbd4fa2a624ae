"""TOML text from nested dictionaries. Python 3.9 has no library for it."""

import json
import re
from typing import Any


def set_path(tree: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    tree[path[-1]] = value


def toml_text(tree: dict[str, Any], path: tuple[str, ...] = ()) -> str:
    tables = {key: value for key, value in tree.items() if isinstance(value, dict)}
    lines = [f"{_key(key)} = {_literal(value)}\n" for key, value in tree.items() if key not in tables]
    heading = f"\n[{'.'.join(map(_key, path))}]\n" if path and (lines or not tables) else ""
    return "".join([heading, *lines, *(toml_text(table, (*path, key)) for key, table in tables.items())])


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _literal(key)


def _literal(value: Any) -> str:
    # JSON's values are TOML's too, but for surrogate pairs and an unescaped DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
