"""Three members and three workers in the lab, with a manifest that a test can edit."""

import copy
import json
import os
import signal
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex

import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.machines.templates import user_data_in

from support.clients import admin_client
from support.lab import EXAMPLES, REPOSITORY, Lab, clean_environment, eventually, playbook_line, running_lab

NAME = "demo.example.com"
MEMBERS = [f"control-plane-{zone}" for zone in "abc"]
PODS = "/api/v1/namespaces/default/pods"


def etcd_setting(name, value):
    return {"etcdClusters.0.manager": {"env": [{"name": name, "value": str(value)}]}}


# By component: a change that it cannot start with, and words of its own complaint.
CRASHES = {
    "kubelet": ({"kubelet.evictionHard": "memory.available<100Gi"}, "invalid Node Allocatable configuration"),
    "kube-proxy": ({"kubeProxy.featureGates": {"Poison": "true"}}, "unrecognized feature gate: Poison"),
    "containerd": ({"containerd.configOverride": 'version = "Poison"\n'}, "failed to unmarshal TOML"),
    "sandbox": ({"containerd.sandboxImage": "registry.k8s.io/poison:1"}, "starts no pod"),
    "etcd": (etcd_setting("ETCD_CIPHER_SUITES", "Poison"), "Poison"),
    "kube-apiserver": ({"kubeAPIServer.featureGates": {"Poison": "true"}}, "unrecognized feature gate: Poison"),
    "kube-controller-manager": ({"kubeControllerManager.controllers": ["*", "poison"]}, "not in the list of known"),
    "kube-scheduler": ({"kubeScheduler.tlsCertFile": "/poison"}, "kube-scheduler keeps restarting"),
}

# The plan would refuse some of those. These tests are of what happens to a change that it lets through.
UNPROVEN = {"slipway_ignore_flows": ["members-start", "workers-start"]}


@dataclass
class Cluster:
    lab: Lab
    file: Path
    # The good manifest's fields, by dotted path below the Cluster's spec or, after `nodes:`, the workers'.
    fields: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    example: str = "three-members.yaml"

    def write(self, more=None):
        """Write the good manifest, with `more` on top of it."""
        is_crash = any(more == fields for fields, _ in CRASHES.values())
        self.variables = UNPROVEN if is_crash else {}
        documents = list(yaml.safe_load_all((EXAMPLES / self.example).read_text()))
        workers = next(document for document in documents if document["metadata"]["name"] == "nodes")
        workers["spec"].update(minSize=3, maxSize=3)
        for path, value in {**self.fields, **(more or {})}.items():
            place = (workers if path.startswith("nodes:") else documents[0])["spec"]
            *parents, last = path.removeprefix("nodes:").split(".")
            for key in parents:
                place = place[int(key)] if key.isdecimal() else place.setdefault(key, {})
            place[last] = copy.deepcopy(value)
        self.file.write_text(yaml.safe_dump_all(documents))

    def change(self, fields):
        self.fields.update(fields)
        self.write()

    @property
    def control_plane(self):
        return [instance for group in MEMBERS for instance in self.lab.instances(group)]

    @property
    def workers(self):
        return self.lab.instances("nodes")

    def play(self, name, *options, **variables):
        """Return its exit status, and all its output with the lines joined."""
        done = self.lab.playbook(name, *options, **{"slipway_timeout": 600, **self.variables, **variables})
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    def succeed(self, name, *options, **variables):
        status, output = self.play(name, *options, **variables)
        assert status == 0, output[-5000:]
        return output

    def fail(self, name, *options, **variables):
        status, output = self.play(name, *options, **variables)
        assert status != 0 and "Traceback" not in output, output[-5000:]
        return output

    def interrupt(self, name, number, when, **variables):
        """Send the signal once `when(output, seconds)` holds. Return the exit status if the run ended before that."""
        line = playbook_line(name, **{"slipway_timeout": 600, **self.variables, **variables})
        log = self.file.with_name("interrupted.log")
        with log.open("w") as output:
            run = subprocess.Popen(
                ["sh", "-c", '. "$0" && exec "$@"', str(self.lab.home / "env"), *line],
                cwd=REPOSITORY,
                env=clean_environment() | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A shell starts its background jobs with Ctrl-C ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        started = time.monotonic()
        while run.poll() is None and not when(log.read_text(), time.monotonic() - started):
            time.sleep(0.05)
        if run.poll() is not None:
            return run.returncode
        os.killpg(run.pid, number)
        run.wait(60)
        return None

    def config_of(self, instance):
        return self.lab.sh(instance, "cat /opt/kops/conf/nodeupconfig.yaml")

    def template_configs(self):
        """Return the node config that a new machine of each group would get."""
        ec2, s3 = self.lab.client("ec2"), self.lab.client("s3")
        configs = {}
        for group in (*MEMBERS, "nodes"):
            name, role = (f"nodes.{NAME}", "node") if group == "nodes" else (f"{group}.masters.{NAME}", "control-plane")
            versions = ec2.describe_launch_template_versions(LaunchTemplateName=name, Versions=["$Latest"])
            script = user_data_in(versions["LaunchTemplateVersions"][0]["LaunchTemplateData"]).decode()
            digest = b64decode(script.partition("\nNodeupConfigHash: ")[2].partition("\n")[0]).hex()
            key = f"{NAME}/igconfig/{role}/{group}/{digest}/nodeupconfig.yaml"
            configs[group] = s3.get_object(Bucket="example-state", Key=key)["Body"].read().decode()
        return configs

    def assert_no_template_is_poisoned(self):
        for group, config in self.template_configs().items():
            assert "poison" not in config.lower() and "100Gi" not in config, group

    def assert_every_worker_starts_a_pod(self):
        kube = admin_client(self.lab, 10)
        names = []
        for worker in self.workers:
            names.append(f"trial-{token_hex(4)}")
            container = {"name": "trial", "image": "busybox", "command": ["true"]}
            spec = {
                "nodeSelector": {"kubernetes.io/hostname": worker},
                "restartPolicy": "Never",
                "containers": [container],
            }
            kube.send("POST", PODS, {"metadata": {"name": names[-1]}, "spec": spec})

        def statuses():
            return [kube.get(f"{PODS}/{name}")["status"] for name in names]

        try:
            eventually(lambda: all(status["phase"] == "Succeeded" for status in statuses()), 90)
        except (AssertionError, SlipwayError):
            raise AssertionError(json.dumps(statuses())) from None
        for name in names:
            kube.send("DELETE", f"{PODS}/{name}")


@contextmanager
def running_cluster(folder, fields=(), example=Cluster.example):
    cluster = Cluster(Lab(folder / "lab"), folder / "cluster.yaml", dict(fields), example=example)
    cluster.write()
    with running_lab(cluster.lab.home, cluster.file):
        cluster.succeed("site")
        yield cluster
