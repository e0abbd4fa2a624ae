"""Copies of the files with which nodeup last ended well. Ansible's modules use this too, and have no YAML parser."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from pathlib import Path

from ...common.contract import paths
from ...common.files import ensure_file, read_if_present, read_json

# kube_env.yaml comes last: a nodeup that starts meanwhile finds all that it names.
MODES = {paths.PROGRAM: 0o644, paths.NODE_CONFIG: 0o600, paths.KUBE_ENV: 0o644}

Files = dict[str, bytes]


class LastGood:
    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._newest = self._path(f"{paths.STATE}/last-good.json")
        self._before = self._path(f"{paths.STATE}/good-before.json")

    def installed(self) -> Files:
        return {path: read_if_present(self._path(path)) or b"" for path in MODES}

    def newest(self) -> Files | None:
        return _load(self._newest)

    def before(self) -> Files | None:
        """Return the files of the good config before the newest."""
        return _load(self._before)

    def keep(self, files: Files) -> None:
        newest = self.newest()
        if newest and newest[paths.KUBE_ENV] != files[paths.KUBE_ENV]:
            _save(self._before, newest)
        _save(self._newest, files)

    def keep_what_runs(self) -> None:
        """Keep the files of a machine whose nodeup is too old to have done so, before they are overwritten."""
        status = read_json(self._path(paths.STATUS))
        if not self._newest.exists() and self._path(paths.IN_SERVICE).exists() and status.get("state") == "done":
            self.keep(self.installed())

    def restore(self, files: Files) -> None:
        _save(self._newest, files)
        for path, mode in MODES.items():
            ensure_file(self._path(path), files[path], mode)

    def _path(self, path: str) -> Path:
        return self._root / path.lstrip("/")


def _load(file: Path) -> Files | None:
    return {path: b64decode(content) for path, content in read_json(file).items()} or None


def _save(file: Path, files: Files) -> None:
    encoded = {path: b64encode(content).decode() for path, content in files.items()}
    ensure_file(file, json.dumps(encoded, sort_keys=True).encode(), 0o600)
