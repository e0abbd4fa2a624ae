"""Running programs, and telling the user what is going on."""

import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from slipway_lab.errors import LabError

Command = Sequence[str | Path]
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(command: Command, stdin: str = "", env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """Return the program's output, or raise with the end of what it complained about."""
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=env, cwd=cwd, check=False)
    except FileNotFoundError as error:
        raise LabError(f"{command[0]} is not installed.") from error
    if done.returncode:
        complaint = "\n".join((done.stderr or done.stdout).strip().splitlines()[-15:])
        raise LabError(f"`{shlex.join(map(str, command))[:300]}` failed:\n{complaint}")
    return done.stdout


def write_if_changed(path: Path, text: str, mode: int = 0o644) -> bool:
    """Replace the file in one step, so that no reader sees half of it. Return whether it differed."""
    if path.exists() and path.read_text() == text:
        return False
    draft = path.with_name(f".{path.name}.new")
    draft.touch(mode)
    draft.chmod(mode)
    draft.write_text(text)
    draft.replace(path)
    return True
