"""Random steps of what a team does to a running cluster, and of what befalls it. Each step leaves the good manifest."""

import json
import random
import signal
import time
import traceback
from functools import partial

from integration.cluster.cluster import CRASHES, MEMBERS, NAME, etcd_setting
from support.clients import long_gaps, two_clients
from support.lab import changed_counts, eventually, listed_changes, output_of

LONGEST_API_GAP = 5
SIGNALS = {"Ctrl-C": signal.SIGINT, "kill -9": signal.SIGKILL}
READING = ("plan", "validate", "doctor", "kubeconfig", "destroy")


class Soak:
    def __init__(self, cluster, seed):
        self.cluster = cluster
        self.lab = cluster.lab
        self.random = random.Random(seed)
        self.counter = 0
        self.successes = 0
        # The Service is called from the last member, which therefore never dies.
        self.mortal_groups = MEMBERS[:-1]

    def deck(self):
        """Return every kind of step once, by name."""
        steps = {f"change {name}": partial(self.good_change, name) for name in self._changes()}
        steps |= {f"crash {name}": partial(self.bad_change, name) for name in CRASHES}
        for role in ("worker", "member"):
            steps[f"a {role} dies"] = partial(self.dead_machine, role)
            steps[f"a {role} is unreachable"] = partial(self.unreachable_machine, role)
        steps["etcd stops on a member"] = partial(self.stopped_unit, "member", "etcd-main")
        steps["a kubelet stops"] = partial(self.stopped_unit, "worker", "kubelet")
        steps["a group grows and shrinks"] = self.grow_and_shrink
        steps["the SSH key is left out"] = self.omitted_key
        steps["slipway_set is left out"] = self.omitted_set
        for name, number in SIGNALS.items():
            steps[f"{name} of site"] = partial(self.interrupted_change, "site", number)
            steps[f"{name} of site, with a bad change"] = partial(self.interrupted_bad_change, number)
            steps[f"{name} of rolling_update"] = partial(self.interrupted_change, "rolling_update", number)
            steps[f"{name} of rotate"] = partial(self.interrupted, "rotate", number, 40)
            steps[f"{name} of etcd_backup"] = partial(self.interrupted, "etcd_backup", number, 6)
            steps[f"{name} of etcd_restore"] = partial(self.interrupted_restore, number)
            steps[f"{name} of what only reads"] = partial(self.interrupted_reading, number)
        return steps

    def draw(self, count):
        """Shuffle the deck as often as it takes, so that every kind comes before any comes twice."""
        names = []
        while len(names) < count:
            names += self.random.sample(list(self.deck()), len(self.deck()))
        return names[:count]

    def run(self, names):
        """Take the steps under two clients, and then converge. Return what the clients have seen."""
        deck = self.deck()
        failed = []
        self.cluster.succeed("etcd_backup")
        with two_clients(self.lab, self.lab.instances(MEMBERS[-1])[0]) as seen:
            for number, name in enumerate(names, 1):
                started = time.time()
                try:
                    deck[name]()
                    self.cluster.assert_no_template_is_poisoned()
                except AssertionError:
                    # A run takes an hour, so it finds all that it can.
                    failed.append(f"step {number}: {name}")
                    traceback.print_exc()
                self.cluster.write()
                gap = long_gaps([started, *(moment for moment in seen.api if moment > started), time.time()])[0][0]
                print(
                    f"{time.strftime('%T')} step {number}: {name}; {time.time() - started:.0f} s; API gap {gap} s",
                    flush=True,
                )
            self.succeed("rolling_update")
            self.succeed("site")
        assert set(changed_counts(self.lab.site()).values()) == {0}
        assert "every machine is up to date" in self.cluster.succeed("rolling_update", "--check")
        nodes = json.loads(self.lab.kubectl("get", "nodes", "--output=json"))["items"]
        assert len(nodes) == 6 and not any(node["spec"].get("unschedulable") for node in nodes)
        assert len(seen.acknowledged) > 10 and seen.acknowledged <= seen.stored
        print(f"{len(seen.acknowledged)} writes; {self.successes} runs with exit 0, each followed by pods")
        print(f"longest gaps: API {long_gaps(seen.api)}, Service {long_gaps(seen.service)}")
        assert failed == []
        return seen

    def succeed(self, playbook, **variables):
        output = self.cluster.succeed(playbook, **variables)
        self._after(0)
        return output

    def _after(self, status):
        if status == 0:
            self.successes += 1
            self.cluster.assert_every_worker_starts_a_pod()

    def _changes(self):
        self.counter += 1
        level = 1 + self.counter % 2
        return {
            "kubelet": {"kubelet.maxPods": 60 + self.counter % 50},
            "a sysctl": {"nodes:sysctlParameters": [f"net.ipv4.tcp_keepalive_time={300 + self.counter}"]},
            "containerd": {"nodes:containerd.configAdditions": {"debug.level": ("info", "warn")[level - 1]}},
            "etcd": etcd_setting("ETCD_SNAPSHOT_COUNT", 10_000 + self.counter),
            "kube-apiserver": {"kubeAPIServer.maxRequestsInflight": 400 + self.counter},
            "kube-scheduler": {"kubeScheduler.kubeAPIBurst": 100 + self.counter},
        }

    def _change(self, name):
        self.cluster.change(self._changes()[name])

    def _machine(self, role):
        group = "nodes" if role == "worker" else self.random.choice(self.mortal_groups)
        # Instance ids are random, so only the position is seeded.
        machines = self.lab.instances(group)
        return group, machines[self.random.randrange(3) % len(machines)]

    def good_change(self, name):
        self._change(name)
        self.succeed(self.random.choice(["site", "site", "rolling_update"]))

    def bad_change(self, component):
        fields, complaint = CRASHES[component]
        self.cluster.write(fields)
        output = self.cluster.fail(self.random.choice(["site", "site", "rolling_update"]))
        assert complaint in output and "last good config back" in output, output[-5000:]
        self.cluster.assert_every_worker_starts_a_pod()

    def dead_machine(self, role):
        group, machine = self._machine(role)
        self._change("a sysctl")
        self.lab.client("ec2").terminate_instances(InstanceIds=[machine])
        status, output = self.cluster.play("site")
        assert status == 0 or machine in output, output[-5000:]
        self._after(status)
        self.lab.await_ready(*eventually(lambda: self.lab.instances(group), 60))

    def unreachable_machine(self, role):
        _, machine = self._machine(role)
        self._change("a sysctl")
        self.lab.sh(machine, "systemctl stop ssh.socket ssh.service 2>/dev/null || systemctl stop ssh")
        # Ansible's connections from an earlier run would outlive the server.
        self.lab.command("exec", machine, "pkill", "sshd")
        output = self.cluster.fail("site")
        self.lab.sh(machine, "systemctl start ssh")
        assert f"{machine}: SSH does not reach it" in output, output[-5000:]
        wanted = self.cluster.fields["nodes:sysctlParameters"][0]
        assert all(wanted in self.cluster.config_of(other) for other in self.cluster.workers if other != machine)

    def stopped_unit(self, role, unit):
        _, machine = self._machine(role)
        self.lab.sh(machine, f"systemctl stop {unit}")
        self._change("etcd" if role == "member" else "kubelet")
        self.succeed("site")

    def grow_and_shrink(self):
        for size in (4, 3):
            self.cluster.change({"nodes:minSize": size, "nodes:maxSize": size})
            self.succeed("site")
            assert len(self.cluster.workers) >= size

    def omitted_key(self):
        settings = {name: value for name, value in self.lab.settings.items() if name != "slipway_ssh_public_key"}
        file = self.cluster.file.with_name("settings.json")
        file.write_text(json.dumps(settings))
        machines = {*self.cluster.control_plane, *self.cluster.workers}
        output = self.succeed("site", slipway_settings_file=file)
        assert "slipway_ssh_public_key" in output and "SSH key" not in output
        assert machines == {*self.cluster.control_plane, *self.cluster.workers}

    def omitted_set(self):
        self.counter += 1
        self.succeed("site", slipway_set={"spec.kubelet.serializeImagePulls": self.counter % 2 == 0})
        assert listed_changes(output_of(self.lab.playbook("site"))) == []
        self._after(0)

    def interrupted(self, playbook, number, latest, **variables):
        moment = self.random.uniform(2, latest)
        status = self.cluster.interrupt(playbook, number, lambda output, seconds: seconds > moment, **variables)
        self._after(status)

    def interrupted_change(self, playbook, number):
        if playbook == "site":
            self._change(self.random.choice(list(self._changes())))
            self.interrupted(playbook, number, 40)
        else:
            self.interrupted(
                playbook, number, 40, slipway_replace=self._machine(self.random.choice(["worker", "member"]))[1]
            )

    def interrupted_bad_change(self, number):
        """It comes once the first machine has been given the change."""
        self.cluster.write(CRASHES[self.random.choice(["kubelet", "kube-apiserver", "etcd"])][0])
        delay = self.random.uniform(1, 4)
        seen_at = []

        def is_due(output, seconds):
            if not seen_at and "Run nodeup" in output:
                seen_at.append(seconds)
            return bool(seen_at) and seconds > seen_at[0] + delay

        assert self.cluster.interrupt("site", number, is_due) != 0

    def interrupted_restore(self, number):
        status = self.cluster.interrupt(
            "etcd_restore", number, lambda output, _: "Restoring" in output, slipway_confirm=NAME
        )
        assert status is None

    def interrupted_reading(self, number):
        for playbook in READING:
            moment = self.random.uniform(1, 4)
            self.cluster.interrupt(playbook, number, lambda output, seconds, moment=moment: seconds > moment)
