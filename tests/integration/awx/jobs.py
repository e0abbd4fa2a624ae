"""Jobs under ansible-runner, set up as AWX does: each has a new copy of the project, an empty home and no privilege."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.environments import like_the_execution_environment
from support.lab import REPOSITORY, Done, Lab

NOBODY = 65534
# These name files on the operator's machine, or hold what AWX passes as a credential.
LOCAL = ("aws", "manifest", "ssh_private_key_file", "kubeconfig", "work_dir", "mirror_ca_file")


@dataclass
class Job:
    done: Done
    # What set_stats has left for later jobs.
    artifacts: dict


class Runner:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._programs, aws = lab, like_the_execution_environment(), lab.settings["slipway_aws"]
        self.variables = {k: v for k, v in lab.settings.items() if k.removeprefix("slipway_") not in LOCAL}
        self.variables["slipway_mirror_ca_file"] = "lab-ca.crt"
        self._credential = {
            "AWS_ACCESS_KEY_ID": aws["access_key"],
            "AWS_SECRET_ACCESS_KEY": aws["secret_key"],
            "AWS_ENDPOINT_URL": aws["endpoint_url"],
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def job(self, playbook: str, *options: str, answers: dict, saved: dict | None = None, hosts: str = "") -> Job:
        """Survey answers and earlier artifacts are text. What is `saved` on a job template may be a template."""
        lines = [f"{name}: {json.dumps(value)}" for name, value in {**self.variables, **(saved or {})}.items()]
        lines += [f"{name}: !unsafe {json.dumps(value)}" for name, value in answers.items()]
        files = {
            "extravars.yml": "\n".join(lines),
            "env/cmdline": " ".join(["-u root -e @../extravars.yml", *options]),
            "env/ssh_key": Path(self._lab.settings["slipway_ssh_private_key_file"]).read_text(),
            "inventory/hosts.json": hosts or "{}",
        }
        with self._folder(files) as folder:
            done = self._run(folder, "ansible-runner", "run", str(folder), "-p", playbook, "-i", "job")
            events = [json.loads(file.read_text()) for file in folder.glob("artifacts/job/job_events/*.json")]
        stats = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
        return Job(done, stats[0].get("artifact_data", {}) if stats else {})

    def inventory(self, manifest: str) -> Done:
        source = {"plugin": "slipway.cluster.hosts", "self_contained": True, "slipway_manifest": "cluster.yaml"}
        files = {"project/cluster.yaml": manifest, "project/lab.slipway.yml": json.dumps(source | self.variables)}
        with self._folder(files) as folder:
            line = ("ansible-inventory", "--playbook-dir=.", "-i", "lab.slipway.yml", "--list", "--yaml")
            return self._run(folder, *line)

    @contextmanager
    def _folder(self, files: dict[str, str]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir="/tmp") as name:
            folder = Path(name)
            left_out = shutil.ignore_patterns(".*", "__pycache__", "tests", "extensions")
            shutil.copytree(REPOSITORY, folder / "project", symlinks=True, ignore=left_out)
            shutil.copy(self._lab.home / "ca.crt", folder / "project/lab-ca.crt")
            (folder / "project/ping.yml").write_text("[{hosts: all, gather_facts: false, tasks: [{ping: {}}]}]")
            (folder / "home").mkdir()
            for path, text in files.items():
                (folder / path).parent.mkdir(exist_ok=True)
                (folder / path).write_text(text)
            if os.geteuid() == 0:
                subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", folder], check=True)
            yield folder

    def _run(self, folder: Path, *line: str) -> Done:
        environment = {
            **self._credential,
            "PATH": f"{self._programs}:/usr/bin:/bin",
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "ANSIBLE_NOCOLOR": "1",
            # ssh runs a ProxyCommand with it, and the account's own is nologin.
            "SHELL": "/bin/sh",
            "ANSIBLE_COLLECTIONS_PATH": str(folder / "requirements_collections"),
        }
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(line, cwd=folder / "project", env=environment, check=False, **pipes, **user)
