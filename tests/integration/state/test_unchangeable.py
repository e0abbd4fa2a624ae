"""The changes that a running cluster cannot survive, or that would fail midway, are refused in the preview."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError

from support.aws_account import NAME, manifest
from support.memory import as_of_0_2_0, store_of

OLD_ISSUER = f"https://api.internal.{NAME}"
NEW_ISSUER = {"serviceAccountIssuer": "https://issuer.example.com"}
FATAL = [
    ("spec.clusterDNSDomain", {"clusterDNSDomain": "other.local"}),
    ("spec.kubeDNS.domain", {"kubeDNS": {"domain": "other.local"}}),
    ("spec.kubeDNS.serverIP", {"kubeDNS": {"serverIP": "100.64.0.53"}}),
    ("spec.kubeControllerManager.nodeCIDRMaskSize", {"kubeControllerManager": {"nodeCIDRMaskSize": 25}}),
    ("spec.kubeAPIServer.serviceAccountIssuer", {"kubeAPIServer": NEW_ISSUER}),
    ("spec.kubeAPIServer.apiAudiences", {"kubeAPIServer": {"apiAudiences": ["other"]}}),
]
STOPPED = {"minSize": 0, "maxSize": 0}


def subnets(name="a", **more):
    return {"subnets": [{"name": name, "zone": "eu-west-1a", "type": "Public", "cidr": "10.0.16.0/20", **more}]}


def test_what_pods_and_nodes_depend_on_is_refused_also_in_a_store_of_0_2_0(account):
    account.prepare(manifest())
    account.apply(manifest())
    as_of_0_2_0(store_of(account, manifest()))
    for field, change in FATAL:
        assert account.refusals(manifest(change)) == [(field, "unchangeable")]
    survivable = {
        "kubeAPIServer": NEW_ISSUER
        | {"additionalServiceAccountIssuers": [OLD_ISSUER], "apiAudiences": ["other", "kubernetes.svc.default"]},
        "kubeControllerManager": {"nodeCIDRMaskSize": 24},
        "kubeDNS": {"serverIP": "100.64.0.10"},
    }
    account.apply(manifest(survivable))
    assert account.refusals(manifest({"kubeAPIServer": NEW_ISSUER})) == []


def test_what_the_cloud_cannot_change_is_refused_before_a_write(account):
    account.prepare(manifest())
    account.apply(manifest())
    member = {"name": "a", "instanceGroup": "member"}

    def etcd(**volume):
        return manifest({"etcdClusters": [{"name": "main", "etcdMembers": [member | volume]}]})

    moved = {"subnets": ["b"]}
    for text, message in (
        (etcd(kmsKeyId="alias/other"), "a volume keeps its kmsKeyId. Remove it"),
        (etcd(volumeSize=5), "The size of volume"),
        (manifest({"networkCIDR": "10.0.0.0/17"}), "The range of vpc-"),
        (manifest(subnets(cidr="10.0.32.0/20")), "is 10.0.16.0/20 in eu-west-1a"),
        (manifest(subnets(zone="eu-west-1b")), "is 10.0.16.0/20 in eu-west-1a"),
        (manifest(subnets("b"), member=moved, nodes=moved), "A subnet cannot be renamed"),
    ):
        with pytest.raises(SlipwayError, match=message):
            account.apply(text)
        assert account.writes() == []


def test_stopping_the_control_plane_needs_the_clusters_name_once(account):
    account.prepare(manifest())
    account.apply(manifest())
    assert account.refusals(manifest(member=STOPPED)) == [("spec.maxSize", "no-control-plane")]
    # Auto Scaling ends no machine for a lower minimum.
    account.apply(manifest(member={"minSize": 0}))
    assert account.group("member.masters")["DesiredCapacity"] == 1
    account.apply(manifest(member=STOPPED), confirm=NAME)
    assert account.group("member.masters")["MaxSize"] == 0
    assert account.apply(manifest(member=STOPPED)).changes == []


def test_stopping_members_needs_the_name_only_where_it_takes_the_quorum(account):
    members = [{"name": name, "instanceGroup": name} for name in ("member", "second", "third")]

    def three(second, third):
        role = {"role": "ControlPlane"}
        cluster = {"etcdClusters": [{"name": "main", "etcdMembers": members}]}
        return manifest(cluster, second=role | second, third=role | third)

    account.prepare(three({}, {}))
    account.apply(three({}, {}))
    assert account.refusals(three(STOPPED, {})) == []
    assert account.refusals(three(STOPPED, STOPPED)) == [("spec.maxSize", "no-control-plane")]
