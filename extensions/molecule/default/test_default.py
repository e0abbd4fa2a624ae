import json
import re

from support.lab import changed_counts, eventually, listed_changes, output_of
from support.machines import launch_from_template, launch_outside_machine
from support.packets.comparison import Comparison, tally
from support.packets.doctor import plan_file
from support.workload import assert_pods_reach_each_other

CLUSTER = "demo.example.com"
MEMBER = "control-plane-a"


def test_a_member_and_two_workers_are_ready_behind_a_network_balancer(lab):
    assert len(lab.instances("nodes")) == 2
    assert lab.ready_nodes() == {*lab.instances(MEMBER), *lab.instances("nodes")}
    balancers = lab.client("elbv2").describe_load_balancers()["LoadBalancers"]
    assert sorted((one["LoadBalancerName"].split("-")[0], one["Type"]) for one in balancers) == [
        ("api", "network"),
        ("bastion", "network"),
    ]


def test_no_call_from_a_machine_is_denied_or_leaves_the_region(lab):
    calls = [call for call in lab.control("GET", "calls") if call["caller"] != "operator"]
    assert {call["error"] for call in calls} <= {None, "NoSuchKey"}
    assert all(".eu-west-1." in call["host"] for call in calls)
    assert {call["action"] for call in calls if call["caller"] in lab.instances("nodes")} == {"GetCallerIdentity"}


def test_a_second_run_makes_no_writing_call(lab):
    lab.control("DELETE", "calls")
    assert set(changed_counts(lab.site()).values()) == {0}
    calls = [call for call in lab.control("GET", "calls") if call["caller"] == "operator"]
    assert calls and [call["action"] for call in calls if call["write"]] == []


def test_pods_reach_each_other_through_a_service(lab):
    assert_pods_reach_each_other(lab)


def test_strangers_get_health_checks_and_nothing_else(lab):
    def status(path):
        url = f"https://api.internal.{CLUSTER}{path}"
        return lab.sh(
            lab.instances("nodes")[0], f"curl -so /dev/null -w '%{{http_code}}' --cacert /srv/kubernetes/ca.crt {url}"
        )

    assert [status(path) for path in ("/readyz", "/version", "/api/v1/nodes")] == ["200", "401", "401"]


def test_a_worker_can_neither_touch_another_node_nor_reach_etcd(lab):
    worker, other = lab.instances("nodes")
    as_kubelet = (
        "curl -s --cacert /srv/kubernetes/ca.crt --cert /srv/kubernetes/kubelet.crt --key /srv/kubernetes/kubelet.key"
    )
    patch = """-X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"metadata":{"labels":{"a":"b"}}}'"""
    answer = json.loads(lab.sh(worker, f"{as_kubelet} {patch} https://api.internal.{CLUSTER}/api/v1/nodes/{other}"))
    assert answer["code"] == 403
    assert lab.sh(worker, f"curl -sk -m 1 https://api.internal.{CLUSTER}:4001/version || echo $?") == "28"


def test_etcd_asks_for_a_certificate_of_its_own_authority(lab):
    def reaches(stem):
        pair = f"--cert /srv/kubernetes/{stem}.crt --key /srv/kubernetes/{stem}.key"
        return "etcdserver" in lab.sh(
            lab.instances(MEMBER)[0], f"curl -sk {pair} https://127.0.0.1:4001/version || true"
        )

    assert reaches("kube-apiserver/etcd-client") and not reaches("admin")


def test_the_inventory_plugin_reaches_private_hosts_and_checks_their_keys(lab, tmp_path):
    source = tmp_path / "lab.slipway.yml"
    source.write_text("plugin: slipway.cluster.hosts\n")
    reached = output_of(lab.shell("ansible", "-i", str(source), "all", "-o", "-m", "ping"))
    everyone = {*lab.instances(MEMBER), *lab.instances("nodes"), *lab.instances("bastions")}
    assert set(re.findall(r"^(i-\w+) \| SUCCESS", reached, re.MULTILINE)) == everyone

    folder, worker = lab.home / "work" / CLUSTER, lab.instances("nodes")[0]
    keys = dict(line.split(" ", 1) for line in (folder / "known_hosts").read_text().splitlines())
    (folder / "known_hosts").write_text("".join(f"{alias} {keys[f'bastion.{CLUSTER}']}\n" for alias in keys))
    assert "Host key verification failed" in lab.shell("ssh", "-F", str(folder / "ssh_config"), worker, "true").stderr


FAST_CLOCK = """
import os, time
if "SSH_CONNECTION" in os.environ:
    time.time = lambda real=time.time: real() + 20 * 60
"""


def test_the_doctor_probes_every_host_and_finds_only_the_clock_that_is_off(lab, tmp_path):
    worker, hook = lab.instances("nodes")[0], "/etc/python3.11/sitecustomize.py"
    lab.control("DELETE", "calls")
    lab.sh(worker, f"cp {hook} {hook}.kept; echo '{FAST_CLOCK}' >>{hook}")
    try:
        done = lab.playbook("doctor", slipway_plan_file=tmp_path / "plan.json")
    finally:
        lab.sh(worker, f"mv {hook}.kept {hook}")
    plan = json.loads((tmp_path / "plan.json").read_text())
    assert done.returncode != 0 and [finding["field"] for finding in plan["findings"]] == [worker]
    assert "20 minutes ahead" in plan["findings"][0]["message"]
    flows = {flow["name"]: flow for flow in plan["flows"]}
    assert {hop["resource"] for hop in flows["hosts"]["hops"]} == lab.ready_nodes()
    for name in ("worker-to-controller", "members-to-sts", "admin-to-api"):
        assert flows[name]["verdict"] == "pass" and "probe" in {hop["kind"] for hop in flows[name]["hops"]}
    assert not any(call["write"] for call in lab.control("GET", "calls") if call["caller"] == "operator")


def test_the_doctors_verdicts_are_what_packets_do_after_random_changes(lab):
    first, *changed, last = Comparison(lab, lambda: plan_file(lab)).trials(range(2, 10))
    disagreements = [one for trial in (first, *changed, last) for one in trial.disagreements]
    assert not disagreements, "\n".join(disagreements)
    assert not first.harmful and not last.harmful
    said = tally(changed)
    assert said["fail"] >= 8 and said["unknown"] < 0.05 * said.total()
    # Undoing a change brings a rule back without its description.
    assert all(change.startswith("  update ") for change in listed_changes(lab.site()))


def test_a_worker_that_may_not_reach_3988_times_out_until_site_puts_the_rule_back(lab):
    ec2 = lab.client("ec2")
    (rule,) = (one for one in ec2.describe_security_group_rules()["SecurityGroupRules"] if one["FromPort"] == 3988)
    ec2.revoke_security_group_ingress(GroupId=rule["GroupId"], SecurityGroupRuleIds=[rule["SecurityGroupRuleId"]])
    old = lab.instances("nodes")[0]
    new = lab.replace("nodes", old)
    eventually(lambda: ":3988/: connection: timed out" in lab.journal(new, "slipway-nodeup"), 90)
    assert new not in lab.ready_nodes()

    # The play's last word on a node that cannot join is the end of that node's log.
    failed = lab.playbook("validate", slipway_timeout=1)
    assert failed.returncode != 0
    assert f"{new} (nodes) has not joined" in failed.stdout and "connection: timed out" in failed.stdout

    assert listed_changes(lab.site()) == [
        f"  create security_group_rule masters.{CLUSTER} ingress tcp 3988 from nodes.{CLUSTER}"
    ]
    assert new in lab.ready_nodes()
    eventually(lambda: old not in lab.kubectl("get", "nodes"), 120)


def test_a_machine_with_no_cloud_identity_joins_through_the_role(lab, tmp_path):
    instance, inventory = launch_outside_machine(lab, tmp_path)
    assert changed_counts(lab.site("-i", str(inventory)))["rack-1"] == 2
    eventually(lambda: "rack-1" in lab.ready_nodes(), 120)
    eventually(lambda: "node/rack-1" in lab.kubectl("get", "nodes", "-o", "name", "-l", "node-role.kubernetes.io/node"))
    assert "join." not in lab.sh(instance, "ls /srv/kubernetes")

    # Made to look due, its certificates are renewed by the unit that the timer starts, with no role.
    before = lab.sh(instance, "cat /srv/kubernetes/kubelet.crt")
    assert lab.sh(instance, "systemctl is-active slipway-nodeup.timer") == "active"
    lab.sh(instance, "rm /var/lib/slipway/done/srv-kubernetes-kubelet; systemctl start --wait slipway-nodeup")
    assert lab.sh(instance, "cat /srv/kubernetes/kubelet.crt") != before
    lab.client("ec2").terminate_instances(InstanceIds=[instance])
    lab.kubectl("delete", "node", "rack-1")


def test_with_push_delivery_no_handshake_comes_before_the_role(lab):
    changed = {
        "slipway_delivery": "push",
        "slipway_set": {"spec.sysctlParameters": ["net.ipv4.tcp_keepalive_time=321"]},
    }
    lab.site(slipway_cloud_only=True, **changed)
    new = lab.replace("nodes", lab.instances("nodes")[0])
    eventually(lambda: lab.command("exec", new, "test", "-e", "/run/cloud-init/result.json").returncode == 0, 90)
    assert lab.sh(new, "ls -d /opt/kops /etc/systemd/system/slipway* 2>/dev/null || true") == ""
    assert new not in {call["caller"] for call in lab.control("GET", "calls")}
    lab.site(**changed)
    assert new in lab.ready_nodes() and new in {call["caller"] for call in lab.control("GET", "calls")}
    assert {lab.sh(one, "sysctl -n net.ipv4.tcp_keepalive_time") for one in lab.instances("nodes")} == {"321"}


def test_a_worker_from_the_template_before_that_change_joins_though_nodeup_is_killed_again_and_again(lab):
    old = launch_from_template(lab, "1")["InstanceId"]
    eventually(lambda: "downloading" in lab.journal(old, "slipway-nodeup"), 90)
    again = "systemctl kill -s KILL slipway-nodeup || true; systemctl restart slipway-nodeup"
    lab.sh(old, f"for pause in 0.3 0.6 0.9 1.2 1.5 2; do {again}; sleep $pause; done")
    lab.client("ec2").reboot_instances(InstanceIds=[old])
    lab.status()
    eventually(lambda: lab.command("exec", old, "systemctl", "is-active", "kubelet").returncode == 0, 120)
    lab.await_ready(old)
    assert lab.sh(old, "sysctl -n net.ipv4.tcp_keepalive_time") != "321"
    lab.client("ec2").terminate_instances(InstanceIds=[old])


def test_with_no_playbook_the_only_member_comes_back_with_its_data_and_workers_are_added_and_replaced(lab):
    lab.site(slipway_cloud_only=True, slipway_forget=["slipway_delivery", "slipway_set"])
    lab.kubectl("create", "configmap", "precious")
    member = lab.replace(MEMBER, lab.instances(MEMBER)[0])
    replacement = lab.replace("nodes", lab.instances("nodes")[0])
    scaling = lab.client("autoscaling")
    scaling.update_auto_scaling_group(AutoScalingGroupName=f"nodes.{CLUSTER}", MaxSize=3, DesiredCapacity=3)
    eventually(lambda: len(lab.instances("nodes")) == 3)
    lab.await_ready(member, replacement, *lab.instances("nodes"))
    assert lab.kubectl("get", "configmap", "precious", "--output=name") == "configmap/precious"


def test_the_only_member_never_starts_an_empty_cluster_on_a_blank_volume(lab):
    (member,) = lab.instances(MEMBER)
    lab.sh(member, "systemctl stop etcd-main etcd-events; rm -r /mnt/master-vol-*/etcd/member")
    assert lab.command("exec", member, "systemctl", "start", "etcd-main").returncode != 0
    failed = lab.playbook("site", slipway_set={"spec.kubeDNS.replicas": 1})
    assert failed.returncode != 0
    assert f"nodeup on {member} failed. The end of its log:" in failed.stdout
    assert "is blank, but etcd cluster main has held data" in failed.stdout
    assert lab.sh(member, "ls -d /mnt/master-vol-*/etcd/member 2>/dev/null || true") == ""
