"""Copy images to the registry with crane, which keeps every architecture and so every digest."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from base64 import b64encode
from pathlib import Path

from ....module_utils.common.egress import Egress
from ....module_utils.common.errors import SlipwayError
from ....module_utils.node.nodeup.egress import CA_FOLDERS
from ...core.settings import Settings
from ...core.waiting import Say, each
from ...manifest.egress import certificates_in
from ...model.outbound import DOCKER_HUB
from .listing import ImageCopy

CRANE = "crane"
_ABSENT = re.compile(r"MANIFEST_UNKNOWN|NAME_UNKNOWN|NOT_FOUND|404 Not Found")
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"


def require_crane() -> None:
    if not shutil.which(CRANE):
        raise SlipwayError(
            "Copying images takes crane, which is not on the PATH; nothing was copied. Install it from "
            "github.com/google/go-containerregistry, conda-forge or Homebrew."
        )


def copy_images(copies: list[ImageCopy], settings: Settings, *, check: bool, say: Say) -> set[str]:
    """Copy the images that the registry lacks, and return them. A tag that it has is left as it is."""
    with tempfile.TemporaryDirectory() as folder:
        environment = _environment(Path(folder), settings.proxy, settings.mirror_ca_file, settings.logins)

        def crane(*arguments: str) -> subprocess.CompletedProcess[str]:
            line = [CRANE, *arguments]
            return subprocess.run(line, env=environment, capture_output=True, text=True, check=False)

        def copy(image: ImageCopy) -> bool:
            done = crane("digest", image.target)
            if done.returncode == 0:
                return False
            if _ABSENT.search(done.stderr):
                if check:
                    return True
                done = crane("copy", image.source, _tagged(image.target))
            if done.returncode:
                reason = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
                raise SlipwayError(f"Cannot copy {image.source} to {image.target}: {reason.removeprefix('Error: ')}")
            say(f"  copied {image.target}")
            return True

        mirrored = [image for image in copies if image.source != image.target]
        return {image.target for image, lacked in zip(mirrored, each(copy, mirrored), strict=True) if lacked}


def _tagged(image: str) -> str:
    """Drop the digest of an image that has a tag too: given both, crane would push no tag."""
    name = image.partition("@")[0]
    return name if ":" in name.rpartition("/")[2] else image


def _environment(folder: Path, proxy: str, ca_file: str, logins: dict[str, str]) -> dict[str, str]:
    """Return crane's environment. Logins go in a file, not on the command line; those of `docker login` still count."""
    environment = {**os.environ, **Egress(proxy).environment()}
    if ca := certificates_in(ca_file):
        (folder / "certs").mkdir()
        (folder / "certs/mirrors.crt").write_text(ca)
        environment["SSL_CERT_DIR"] = ":".join((*CA_FOLDERS, str(folder / "certs")))
    if logins:
        config = _docker_config()
        for host, login in logins.items():
            key = _DOCKER_HUB_KEY if host == DOCKER_HUB else host
            config.setdefault("auths", {})[key] = {"auth": b64encode(login.encode()).decode()}
            # An empty helper means this file, whatever credsStore says.
            config.setdefault("credHelpers", {})[key] = ""
        (folder / "config.json").write_text(json.dumps(config))
        environment["DOCKER_CONFIG"] = str(folder)
    return environment


def _docker_config() -> dict[str, dict[str, object]]:
    file = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    try:
        return dict(json.loads(file.read_text())) if file.exists() else {}
    except (OSError, ValueError, TypeError):
        raise SlipwayError(f"Cannot read {file} as Docker's settings. Correct or remove it.") from None
