"""The few packages that the machine itself needs. None of them has a service."""

import os
import shutil
from pathlib import Path

from slipway_lab.errors import LabError
from slipway_lab.shell import SYSTEM_PATH, run, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
TO_RUN = {"socat": "socat", "ssh": "openssh-client"}
TO_BUILD = {"mmdebstrap": "mmdebstrap", KEYRING: "debian-archive-keyring"}


def install(packages: dict[str, str]) -> None:
    """Install each package whose program or file is missing."""
    missing = [package for proof, package in packages.items() if not _present(proof)]
    if not missing:
        return
    if not _present("apt-get"):
        raise LabError(f"The lab needs {', '.join(missing)}, and this machine has no apt-get. Install them yourself.")
    say(f"installing {', '.join(missing)}")
    env = {**os.environ, "PATH": SYSTEM_PATH, "DEBIAN_FRONTEND": "noninteractive"}
    apt = ["apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"]
    try:
        run([*apt, "update"], env=env)
    except LabError as error:  # one dead source among the machine's need not stop us
        say(str(error))
    run([*apt, "install", "-y", "--no-install-recommends", *missing], env=env)


def _present(proof: str) -> bool:
    return Path(proof).exists() if proof.startswith("/") else bool(shutil.which(proof, path=SYSTEM_PATH))
