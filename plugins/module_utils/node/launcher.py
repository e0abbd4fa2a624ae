"""Fetch nodeup by its hash unless it is here, then become it. User-data carries this file: keep it small."""

# pylint: disable=ansible-bad-function  # A program, not a module.
from __future__ import annotations

import os
import random
import ssl
import sys
import time
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.errors import SlipwayError
from ..common.web import Server

# User-data carries no contract, and the store client of one cloud only.
if TYPE_CHECKING:
    from ..common.contract.kube_env import KubeEnv


def _fetch(boot: KubeEnv, attempt: int) -> bytes:
    path = boot["Slipway"]["nodeup"]["path"]
    if "ConfigServer" not in boot:
        store = boot["Slipway"]["store"]
        if "folder" in store:
            raise SlipwayError("site.yml has not pushed it, and the state store, yet")
        if "swift" in store:
            from ..common.contract.paths import CLOUD_CREDENTIAL
            from .clouds.openstack.swift import InstanceSwiftStore

            return InstanceSwiftStore(Path(CLOUD_CREDENTIAL), store).get(path) or b""
        from .clouds.aws.metadata import Metadata
        from .clouds.aws.s3 import InstanceS3Store

        return InstanceS3Store(Metadata(), store).get(path) or b""
    source = boot["ConfigServer"]
    url = source["servers"][attempt % len(source["servers"])]
    tls = ssl.create_default_context(cadata=source["CACertificates"])
    status, body = Server(url, tls, source.get("tlsServerName"), timeout=5).request("GET", path)
    if status != 200:
        raise SlipwayError(f"{url} answered {status}: {body[:300].decode(errors='replace').strip()}")
    return body


def main(kube_env: str, target: str) -> None:
    import yaml  # Ansible imports this file without it.

    boot: KubeEnv = yaml.safe_load(Path(kube_env).read_text())
    wanted = boot["Slipway"]["nodeup"]["sha256"]
    program = Path(target)
    attempt = 0
    started = time.monotonic()
    while not (program.exists() and sha256(program.read_bytes()).hexdigest() == wanted):
        try:
            data = _fetch(boot, attempt)
            if sha256(data).hexdigest() != wanted:
                raise SlipwayError(f"the download does not have the hash {wanted}")
            program.parent.mkdir(parents=True, exist_ok=True)
            program.with_suffix(".part").write_bytes(data)
            program.with_suffix(".part").replace(program)
        except SlipwayError as error:
            print(f"handshake: cannot fetch nodeup: {error}", flush=True)
            attempt += 1
            time.sleep(min(0.3 + (time.monotonic() - started) / 20, 15) * random.uniform(0.7, 1.3))
    os.execv(sys.executable, [sys.executable, "-I", target])
