"""The runs that change nothing, and destroy.yml, at two sizes on the lab's OpenStack APIs with no hosts."""

import copy
import re
import tempfile
from collections import Counter
from pathlib import Path

from slipway_lab.paths import Paths

from support.lab import Lab, playbook_line, running_lab
from support.meter import metered
from support.openstack_project import EXAMPLE, NAME
from support.planning import WORKERS, as_text, documents_of

# Groups, and the workers in each. Nova takes about a second to make a server.
FEW, MANY = (1, 2), (4, 5)


def manifest(groups: int, workers: int, machine_type: str = "m1.medium") -> str:
    documents = documents_of(EXAMPLE)
    (model,) = (document for document in documents if document["metadata"]["name"] == WORKERS)
    documents.remove(model)
    model["spec"].update(minSize=workers, maxSize=workers, machineType=machine_type)
    copies = [copy.deepcopy(model) | {"metadata": {"name": f"{WORKERS}-{number}"}} for number in range(groups)]
    return as_text([*documents, *copies])


def measure(lab: Lab, title: str, line: list[str]) -> None:
    log = Paths.of(lab.home).state / "openstack/calls.log"
    log.unlink(missing_ok=True)
    lab.control("DELETE", "calls")
    cost = metered(lab.in_its_shell(*line)).checked().cost
    calls = Counter(re.sub(r"[0-9a-f-]{32,}", "ID", log.read_text()).splitlines())
    often = ", ".join(f"{call} x{count}" for call, count in calls.most_common(3))
    figures = f"{cost.cpu:6.1f}{cost.megabytes:9.0f}{calls.total():11}{len(lab.control('GET', 'calls')):7}"
    print(f"  {title:22}{figures}  {often}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        file, other, source = (Path(name, each) for each in ("cluster.yaml", "other-type.yaml", "slipway.yml"))
        source.write_text("plugin: slipway.cluster.hosts\n")
        listing = [
            "env",
            "ANSIBLE_INVENTORY_UNPARSED_FAILED=true",
            "ansible-inventory",
            f"--inventory={source}",
            "--list",
        ]
        lines = {
            "site.yml, first run": playbook_line("site"),
            "site.yml, no change": playbook_line("site"),
            "plan.yml": playbook_line("plan"),
            "status.yml": playbook_line("status"),
            "the inventory": listing,
            "a roll's preview": playbook_line("rolling_update", "--check", slipway_manifest=other),
            "destroy.yml": playbook_line("destroy", slipway_confirm=NAME),
        }
        # The lab takes its quotas and flavors from the manifest.
        file.write_text(manifest(*MANY, "m1.large"))
        with running_lab(Path(name, "lab"), file, "--api-only", "--delay=0") as lab:
            for groups, workers in (FEW, MANY):
                file.write_text(manifest(groups, workers))
                other.write_text(manifest(groups, workers, "m1.large"))
                heading = f"{groups * workers} workers in {groups} groups"
                print(f"{heading:24} CPU s  peak MB  OpenStack  store  most often")
                for title, line in lines.items():
                    measure(lab, title, line)


if __name__ == "__main__":
    main()
