"""What a command costs, with all the processes that it starts."""

import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from support.lab import REPOSITORY, clean_environment

# A process starts with its parent's peak memory, so the parent must be a small one.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stderr=subprocess.STDOUT)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status)
"""
_TIMED_OUT = (124, 137)


class Cost(NamedTuple):
    wall: float
    cpu: float
    # The peak of the largest process.
    megabytes: float


class Metered(NamedTuple):
    cost: Cost
    output: str
    # Empty if the command succeeded.
    failure: str

    def checked(self) -> "Metered":
        if self.failure:
            raise SystemExit(f"The command {self.failure}")
        return self


def metered(
    line: Sequence[object],
    environment: dict[str, str] | None = None,
    seconds: float = 3600,
    checkout: Path = REPOSITORY,
) -> Metered:
    """Run a command in a checkout of the project. After `seconds` it is interrupted, as by Ctrl-C."""
    limit = ["timeout", "--foreground", "--signal=INT", "--kill-after=30", f"{seconds:.0f}"]
    done = subprocess.run(
        [sys.executable, "-c", _METER, *limit, *map(str, line)],
        cwd=checkout,
        env=clean_environment() | (environment or {}),
        input="",
        capture_output=True,
        text=True,
        check=False,
    )
    how = f"was stopped after {seconds:.0f} s" if done.returncode in _TIMED_OUT else "failed"
    failure = f"{how}:\n{done.stdout[-1500:]}" if done.returncode else ""
    return Metered(Cost(*map(float, done.stderr.split())), done.stdout, failure)


def empty_playbook(folder: Path) -> Cost:
    (file := folder / "empty.yml").write_text("- {hosts: localhost, gather_facts: false, tasks: []}\n")
    return metered(["ansible-playbook", file]).checked().cost


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def beside(figure: float, most: float, unit: str = "") -> str:
    """Return a figure with its target."""
    return f"{round(figure, 2):g}{unit} (target {most:g}: {'met' if figure <= most else 'MISSED'})"
