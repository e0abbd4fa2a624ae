"""What the manifest's settings turn into, and those that are refused before they can stop a component."""

import pytest

from support.planning import MEMBER, WORKERS, example_with

OIDC = {"oidcIssuerURL": "https://login.example.com", "oidcClientID": "kubernetes"}
OLD_CRI, NEW_CRI = 'plugins."io.containerd.grpc.v1.cri"', 'plugins."io.containerd.cri.v1.runtime"'


def api_flags(planned):
    return planned.config(MEMBER)["KubeAPIServer"]["flags"]


def test_values_are_written_as_their_flags_take_them():
    section = {
        "auditWebhookBatchThrottleQps": "3140m",
        "auditLogFormat": "JSON",
        "enableProfiling": "yes",
        "runtimeConfig": {"api/all": "true", "batch/v1": ""},
        "tlsCipherSuites": ["A", "B"],
        "featureGates": {"One": "Yes", "TTLAfterFinished": "true"},
        "serviceAccountIssuer": "https://new.example.com",
        "additionalServiceAccountIssuers": ["https://former.example.com"],
    }
    planned = example_with({"kubeAPIServer": section})
    expected = {
        "audit-webhook-batch-throttle-qps": "3.14",
        "audit-log-format": "json",
        "profiling": "true",
        "runtime-config": "api/all=true,batch/v1=",
        "tls-cipher-suites": "A,B",
        "feature-gates": "One=true",
        "service-account-issuer": ["https://new.example.com", "https://former.example.com"],
        "service-account-jwks-uri": "https://new.example.com/openid/v1/jwks",
    }
    assert {flag: api_flags(planned)[flag] for flag in expected} == expected
    assert set(planned.warnings) == {"spec.kubeAPIServer.featureGates.TTLAfterFinished"}


@pytest.mark.parametrize(
    ("field", "value", "flag", "result"),
    [
        ("authorizationMode", "AlwaysAllow", "authorization-mode", "Node,RBAC"),
        ("authorizationMode", "RBAC,AlwaysAllow", "authorization-mode", "Node,RBAC"),
        ("disableAdmissionPlugins", ["Priority,NodeRestriction"], "disable-admission-plugins", "Priority"),
    ],
)
def test_nothing_turns_the_checks_on_nodes_off(field, value, flag, result):
    planned = example_with({"kubeAPIServer": {field: value, "enableAdmissionPlugins": ["LimitRanger"]}})
    assert api_flags(planned)[flag] == result
    assert api_flags(planned)["enable-admission-plugins"] == "NodeRestriction,LimitRanger"
    assert f"spec.kubeAPIServer.{field}" in planned.warnings


@pytest.mark.parametrize("section", [OIDC, {"anonymousAuth": False}, {"authenticationConfigFile": "/etc/auth.yaml"}])
def test_slipways_authentication_file_gives_way_to_flags_that_exclude_it(section):
    assert "authentication-config" in example_with().config(MEMBER)["KubeAPIServer"]["config_files"]
    server = example_with({"kubeAPIServer": section}).config(MEMBER)["KubeAPIServer"]
    assert (server["config_files"], server["flags"]["anonymous-auth"]) == ({}, "false")


def test_kubelets_are_merged_as_in_kops():
    cluster = {
        "kubelet": {"maxPods": 60, "kubeReserved": {"cpu": "1", "memory": "1Gi"}, "taints": ["all:NoExecute"]},
        "masterKubelet": {"logLevel": 4, "kubeReserved": {"memory": "2Gi"}},
    }
    planned = example_with(
        cluster, {WORKERS: {"kubelet": {"kubeReserved": {"cpu": "2"}}, "taints": ["own:NoSchedule"]}}
    )
    worker, member = (planned.config(group)["Kubelet"] for group in (WORKERS, MEMBER))
    assert (worker["flags"]["max-pods"], worker["flags"]["kube-reserved"]) == ("60", "cpu=2,memory=1Gi")
    assert [member["flags"][flag] for flag in ("max-pods", "kube-reserved", "v")] == ["60", "cpu=1,memory=2Gi", "4"]
    assert "v" not in worker["flags"]
    assert [taint["key"] for taint in worker["config"]["registerWithTaints"]] == ["all", "own"]
    assert [taint["key"] for taint in member["config"]["registerWithTaints"]][1:] == ["all"]


@pytest.mark.parametrize(
    ("cluster", "periods"),
    [
        ({}, ["30s", "10s"]),
        ({"kubelet": {"shutdownGracePeriod": "5s"}}, ["5s", None]),
        ({"kubelet": {"featureGates": {"GracefulNodeShutdown": "false"}}}, [None, None]),
        ({"networking": {"amazonvpc": {}}}, [None, None]),
    ],
)
def test_pods_get_time_to_end_when_their_node_shuts_down(cluster, periods):
    config = example_with(cluster).config(WORKERS)["Kubelet"]["config"]
    assert [config.get(f"shutdownGracePeriod{part}") for part in ("", "CriticalPods")] == periods


def test_a_sysctl_that_the_kubelet_changes_stops_it_only_if_the_manifest_asks_for_protection():
    assert example_with().config(WORKERS)["Kubelet"]["config"]["protectKernelDefaults"]
    cluster = {"sysctlParameters": ["vm/overcommit_memory = 0", "kernel.panic=10"]}
    planned = example_with(cluster).proved()
    assert not planned.config(WORKERS)["Kubelet"]["config"]["protectKernelDefaults"]
    assert not planned.errors
    assert "vm.overcommit_memory=1" in planned.warnings["spec.sysctlParameters"]
    protected = example_with({**cluster, "kubelet": {"protectKernelDefaults": True}}).proved()
    assert set(protected.errors) == {"spec.sysctlParameters"}


def test_kube_proxy_leaves_alone_the_conntrack_settings_of_a_group():
    sysctls = ["net.netfilter.nf_conntrack_max=999999", "net/netfilter/nf_conntrack_tcp_timeout_established = 60"]
    planned = example_with(groups={WORKERS: {"sysctlParameters": sysctls}})
    worker, member = (planned.config(group)["KubeProxy"]["flags"] for group in (WORKERS, MEMBER))
    assert worker == {**member, "conntrack-max-per-core": "0", "conntrack-tcp-timeout-established": "0"}
    assert member["conntrack-max-per-core"] == "131072"


def test_the_kubelet_waits_for_the_runtime_as_long_as_under_kops():
    assert example_with().config(WORKERS)["Kubelet"]["config"]["runtimeRequestTimeout"] == "15m"


@pytest.mark.parametrize(
    ("section", "address"), [({}, "127.0.0.1"), ({"authorizationAlwaysAllowPaths": ["/healthz", "/metrics"]}, None)]
)
def test_the_scheduler_and_the_controller_manager_listen_on_loopback_unless_they_are_scraped(section, address):
    plane = example_with({"kubeScheduler": section, "kubeControllerManager": section}).config(MEMBER)["ControlPlane"]
    assert [plane[name]["flags"].get("bind-address") for name in ("scheduler", "controller_manager")] == [address] * 2


@pytest.mark.parametrize(
    ("section", "limits"), [({}, ["50", "100"]), ({"kubeAPIQPS": 20, "kubeAPIBurst": 30}, ["20", "30"])]
)
def test_the_controller_manager_has_the_schedulers_rate_limits_unless_the_manifest_sets_them(section, limits):
    flags = example_with({"kubeControllerManager": section}).config(MEMBER)["ControlPlane"]["controller_manager"][
        "flags"
    ]
    assert [flags["kube-api-qps"], flags["kube-api-burst"]] == limits


def test_a_groups_hook_or_file_replaces_the_clusters():
    def both(text):
        return {"hooks": [{"name": "a", "manifest": text}], "fileAssets": [{"name": "a", "content": text}]}

    planned = example_with(both("one"), {WORKERS: both("two")})
    for group, text, encoded in ((MEMBER, "one", "b25l"), (WORKERS, "two", "dHdv")):
        config = planned.config(group)
        assert [hook["text"].split()[-1] for hook in config["Hooks"]] == [text]
        assert config["Files"] == [{"path": "/srv/kubernetes/assets/a", "mode": 0o440, "base64": encoded}]


@pytest.mark.parametrize(
    ("hook", "stage"),
    [
        ({"manifest": "A=b", "before": ["containerd.service"]}, "first"),
        ({"execContainer": {"image": "a"}, "before": ["kubelet.service"]}, "runtime"),
        ({"manifest": "[Unit]\nAfter=containerd.service\nBefore=kubelet.service", "useRawManifest": True}, "runtime"),
        ({"manifest": "A=b", "before": ["other.service"], "requires": ["kubelet.service"]}, "last"),
        ({"manifest": "A=b"}, "last"),
    ],
)
def test_a_hook_starts_once_what_it_needs_is_there(hook, stage):
    assert example_with({"hooks": [hook]}).config(WORKERS)["Hooks"][0]["stage"] == stage


def test_no_secret_reaches_the_plan_file():
    cluster = {
        "fileAssets": [{"name": "a", "content": "hunter2"}, {"name": "b", "content": "hunter2!", "isBase64": True}],
        "hooks": [{"execContainer": {"image": "a", "environment": {"A": "hunter2"}}}],
        "kubeAPIServer": {"env": [{"name": "A", "value": "hunter2"}]},
        "containerd": {"configAdditions": {"a.password": "hunter2"}, "configOverride": "password = hunter2"},
    }
    planned = example_with(cluster)
    assert planned.errors
    assert "hunter2" not in str(planned.document)


def test_each_architecture_gets_its_own_downloads():
    own = {"urlArm64": "https://example.com/containerd.tgz", "hashArm64": "AB" * 32}
    planned = example_with({"containerd": {"packages": own}}, {WORKERS: {"machineType": "m7g.large"}})
    worker, member = ({a["name"]: a for a in planned.config(group)["Assets"]} for group in (WORKERS, MEMBER))
    assert (worker["containerd"]["url"], worker.pop("containerd")["sha256"]) == (own["urlArm64"], "ab" * 32)
    assert all("arm64" in asset["url"] for asset in worker.values())
    assert all("amd64" in asset["url"] for asset in member.values())


def test_an_ipv6_cluster_listens_on_ipv6_and_hands_out_no_pod_ranges():
    subnet = {"name": "eu-west-1a", "zone": "eu-west-1a", "type": "Public", "cidr": "10.20.0.0/24", "ipv6CIDR": "/64#1"}
    cluster = {"nonMasqueradeCIDR": "::/0", "networking": {"cni": {}}, "subnets": [subnet]}
    config = example_with(cluster, {WORKERS: {"subnets": ["eu-west-1a"]}}).config(MEMBER)
    assert config["KubeAPIServer"]["flags"]["bind-address"] == config["KubeProxy"]["flags"]["bind-address"] == "::"
    assert "allocate-node-cidrs" not in config["ControlPlane"]["controller_manager"]["flags"]
    assert config["Kubelet"]["config"]["clusterDNS"][0].endswith("::a")


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        ("kubeAPIServer.securePort", 6443, ""),
        ("kubeAPIServer.eventTTL", "1d", ""),
        ("kubeAPIServer.enableAdmissionPlugins", ["PodSecurityPolicy"], ""),
        ("kubeAPIServer.oidcClientID", "a", "kubeAPIServer.oidcIssuerURL"),
        ("kubeAPIServer", {**OIDC, "authenticationConfigFile": "/a"}, "kubeAPIServer.authenticationConfigFile"),
        ("kubeAPIServer.authorizationMode", "Node,RBAC,Webhook", ""),
        ("kubeControllerManager.nodeCIDRMaskSize", 28, ""),
        ("kubelet.evictionSoft", "memory.available<1Gi", ""),
        ("kubelet.evictionHard", "memory.available=1Gi", ""),
        ("kubelet.imageGCHighThresholdPercent", 70, ""),
        ("kubelet.shutdownGracePeriodCriticalPods", "40s", ""),
        ("kubelet.kubeReserved", {"memory": "1 GB"}, "kubelet.kubeReserved.memory"),
        ("kubeDNS.serverIP", "10.0.0.10", ""),
        ("kubeDNS.upstreamNameservers", ["10.0.0.2 { evil }"], ""),
        ("etcdClusters[0].heartbeatInterval", "500ms", "etcdClusters[0].leaderElectionTimeout"),
        ("etcdClusters[0].manager.env", [{"name": "ETCD_CLIENT_CERT_AUTH"}], "etcdClusters[0].manager.env[0]"),
        ("containerd.configOverride", "[plugins", ""),
        ("containerd.configAdditions", {f"{OLD_CRI}.a": 1, f"{NEW_CRI}.a": 1}, ""),
        ("containerd", {"version": "1.7.28", "configAdditions": {f"{NEW_CRI}.a": 1}}, "containerd.configAdditions"),
        ("containerd.packages.urlAmd64", "https://example.com/a", "containerd.packages.hashAmd64"),
        ("containerd.registryMirrors", {"../a": ["https://a"]}, "containerd.registryMirrors.../a"),
        ("packages", ["-oAPT::Update::Pre-Invoke::=id"], ""),
        ("sysctlParameters", ["fs.file-max"], ""),
        ("hooks", [{"name": "kubelet", "manifest": "A=b"}], "hooks[0].name"),
        ("hooks", [{"name": "../a", "manifest": "A=b"}], "hooks[0].name"),
        ("hooks", [{"name": "a"}], "hooks[0]"),
        ("hooks", [{"manifest": "A=b", "roles": ["Worker"]}], "hooks[0].roles"),
        ("fileAssets", [{"path": "/srv//kubernetes/./ca.crt"}], "fileAssets[0].path"),
        ("fileAssets", [{"path": "etc/motd"}], "fileAssets[0].path"),
        ("fileAssets", [{"name": "a", "mode": "rw"}], "fileAssets[0].mode"),
    ],
)
def test_what_would_stop_a_machine_is_an_error_in_the_plan(path, value, field):
    assert set(example_with(set={f"spec.{path}": value}).proved().errors) == {f"spec.{field or path}"}


def test_a_file_that_a_flag_names_and_nothing_provides_is_warned_of():
    def warnings(roles):
        files = [{"path": "/etc/audit.yaml", "roles": roles}]
        return set(
            example_with({"kubeAPIServer": {"auditPolicyFile": "/etc/audit.yaml"}, "fileAssets": files}).warnings
        )

    assert warnings(["Node"]) == {"spec.kubeAPIServer.auditPolicyFile"}
    assert warnings(["Master"]) == set()


@pytest.mark.parametrize(("version", "warned"), [("1.26.0", False), ("1.27.0", True)])
def test_pulls_from_ecr_are_warned_of_where_the_kubelet_cannot_log_in(version, warned):
    planned = example_with({"kubernetesVersion": version, "iam": {"allowContainerRegistry": True}})
    assert ("spec.iam.allowContainerRegistry" in planned.warnings) == warned


def test_the_defaults_that_kops_fills_in_are_accepted():
    pod = {"image": "registry.k8s.io/some:v1.34.3", "logLevel": 2}
    kubelet = {"cloudProvider": "external", "cgroupRoot": "/", "kubeconfigPath": "/var/lib/kubelet/kubeconfig"}
    filled = {
        "kubeAPIServer": {
            **pod,
            "apiServerCount": 1,
            "bindAddress": "0.0.0.0",
            "securePort": 443,
            "storageBackend": "etcd3",
            "etcdServers": ["https://127.0.0.1:4001"],
            "etcdServersOverrides": ["/events#https://127.0.0.1:4002"],
            "serviceClusterIPRange": "100.64.0.0/13",
        },
        "kubeControllerManager": {**pod, "clusterCIDR": "100.96.0.0/11", "useServiceAccountCredentials": True},
        "kubeDNS": {"serverIP": "100.64.0.10", "cacheMaxSize": 1000, "nodeLocalDNS": {"enabled": False, "image": "a"}},
        "kubelet": kubelet,
        "masterKubelet": kubelet,
        "keyStore": "s3://example-state/demo.example.com/pki",
    }
    assert api_flags(example_with(filled)) == {**api_flags(example_with()), "v": "2"}
