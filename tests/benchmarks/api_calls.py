"""The API calls of a plan, of Terraform's files and of destroy, on the lab's cloud API with no hosts.

Every HTTP request to the cloud and to the state store counts.
"""

import argparse
import tempfile
from pathlib import Path

from support.lab import eventually, output_of, running_lab
from support.many_groups import CLUSTER, by_action, manifest_with
from support.meter import beside

GROUPS, WORKERS = 20, 10
MOST_CALLS = {"plan": 100, "terraform": 92, "destroy": 200}
KOPS_CALLS = {"plan": 607, "terraform": 185, "destroy": 230}


def count_calls(folder: Path, groups: int, workers: int, *, with_addons: bool) -> None:
    """Among AWS's default add-ons is the termination handler, which has a queue, and a hook in each group."""
    addons = "the default" if with_addons else "no"
    print(f"API calls with {groups} groups of {workers} workers, three members, a bastion, and {addons} add-ons")
    manifest = folder / "cluster.yaml"
    manifest.write_text(manifest_with(groups, workers))
    with running_lab(folder / "lab", manifest, "--api-only", "--delay=0") as lab:
        variables: dict[str, object] = {"slipway_cloud_controller": with_addons}
        lab.site(**variables)
        eventually(lambda: len(lab.instances("nodes-*")) == groups * workers, 600)
        variables |= {"slipway_terraform_dir": folder / "terraform", "slipway_confirm": CLUSTER}
        for playbook, most in MOST_CALLS.items():
            lab.control("DELETE", "calls")
            output_of(lab.playbook(playbook, **variables))
            calls = by_action(lab.control("GET", "calls"))
            figure = str(calls.total())
            if (groups, workers) == (GROUPS, WORKERS):
                figure = f"{beside(calls.total(), most)}; kOps {KOPS_CALLS[playbook]}"
            repeated = ", ".join(f"{action} x{count}" for action, count in calls.most_common(3))
            print(f"  {playbook:10} {figure}; most often {repeated}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=GROUPS)
    parser.add_argument("--workers", type=int, default=WORKERS, help="in each group")
    parser.add_argument("--no-addons", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        count_calls(Path(scratch), options.groups, options.workers, with_addons=not options.no_addons)
