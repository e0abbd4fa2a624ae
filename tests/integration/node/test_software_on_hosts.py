"""One cluster of the oldest Kubernetes, built in the lab, and looked at from inside its machines."""

import json
from pathlib import Path

import pytest

from support.lab import changed_counts, eventually, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

MANIFEST = Path(__file__).with_name("oldest.yaml")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab"), MANIFEST) as lab:
        lab.site()
        yield lab


@pytest.fixture(scope="module")
def machines(lab):
    return {group: lab.instances(group)[0] for group in ("control-plane-a", "api", "nodes")}


def of_process(lab, instance, unit, file):
    return lab.sh(instance, f"tr '\\0' '\\n' </proc/$(systemctl show -P MainPID {unit})/{file}").splitlines()


def test_every_machine_is_a_ready_node_of_the_oldest_version(lab, machines):
    assert lab.ready_nodes() == set(machines.values())
    assert json.loads(lab.kubectl("get", "--raw", "/version"))["minor"].startswith("25")


def test_an_api_server_alone_serves_the_members_data(lab, machines):
    api = machines["api"]
    client = "--cacert /srv/kubernetes/ca.crt --cert /srv/kubernetes/kubelet.crt --key /srv/kubernetes/kubelet.key"
    node = json.loads(lab.sh(api, f"curl -sS {client} https://127.0.0.1/api/v1/nodes/{api}"))
    assert "node-role.kubernetes.io/api-server" in node["metadata"]["labels"]
    assert {"key": "node-role.kubernetes.io/api-server", "effect": "NoSchedule"} in node["spec"]["taints"]
    assert lab.sh(api, "cd /etc/systemd/system; ls | grep -E '^(kube|etcd|kops)'").split() == [
        "kube-apiserver.service",
        "kube-proxy.service",
        "kubelet.service",
    ]


def test_flags_and_variables_arrive_as_written(lab, machines):
    member = machines["control-plane-a"]
    assert set(of_process(lab, member, "kube-apiserver", "cmdline")) >= {
        "--oidc-required-claim=team=a b",
        "--oidc-required-claim=tier=$HOME%i",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction,AlwaysPullImages",
    }
    assert 'GREETING=a "b" $c `d` \\e' in of_process(lab, member, "kube-apiserver", "environ")
    assert "--election-timeout=2500" in of_process(lab, member, "etcd-main", "cmdline")


def test_the_audit_log_records_requests(lab, machines):
    assert int(lab.sh(machines["api"], "grep -c namespaces /var/log/audit/api.log"))


def test_the_groups_kubelet_lies_over_the_clusters_and_stays_closed(lab, machines):
    worker = machines["nodes"]
    config = json.loads(lab.kubectl("get", "--raw", f"/api/v1/nodes/{worker}/proxy/configz"))["kubeletconfig"]
    assert (config["maxPods"], config["imageMinimumGCAge"]) == (42, "5m0s")
    assert config["authentication"]["anonymous"] == {"enabled": False}
    node = json.loads(lab.kubectl("get", "node", worker, "-o", "json"))
    assert node["metadata"]["labels"]["tier"] == "web"
    assert node["spec"]["podCIDR"].endswith("/25")


def test_files_sysctls_hooks_and_containerd_are_as_asked(lab, machines):
    worker = machines["nodes"]
    assert lab.sh(worker, "cat /etc/issue") == "{{ name }} $(id)"
    assert lab.sh(worker, "ls /srv/kubernetes/assets 2>/dev/null || true") == ""
    assert lab.sh(worker, "sysctl -n net.ipv4.tcp_keepalive_time") == "321"
    assert lab.sh(worker, "cat /var/tmp/early") == "first"
    assert eventually(lambda: lab.sh(worker, "cat /var/tmp/from-container || true")) == "100% $HOME"
    assert "max_container_log_line_size = 4321" in lab.sh(worker, "containerd config dump")


def test_what_leaves_the_manifest_leaves_the_machines(lab, machines):
    worker = machines["nodes"]
    untouched = lab.sh(worker, "unshare --net sysctl -n net.ipv4.tcp_keepalive_time")
    removed = {"spec.hooks": [], "spec.sysctlParameters": [], "spec.fileAssets[1].path": "/etc/greeting"}
    lab.site(slipway_set=removed)
    assert lab.sh(worker, "cat /etc/issue").startswith("Debian")
    assert lab.sh(worker, "sysctl -n net.ipv4.tcp_keepalive_time") == untouched
    assert lab.sh(worker, "find /etc/systemd/system -name 'early*'") == ""
    assert set(changed_counts(lab.site(slipway_set=removed)).values()) == {0}
