import json
from base64 import b64decode
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.certificates import (
    Profile,
    certificate_pem,
    key_pem,
    new_ec_key,
)
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.keyset import parse_keyset
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.adopt.adopt import adopt_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import Lock

from integration.node.etcd.conftest import programs
from integration.operations.adopt.kops import BALANCER, BUCKET, ENCRYPTION, OFFICE, SPEC, Kops, snapshot
from support.aws_account import NAME, Account, manifest, quiet
from support.aws_inventory import THIS_RUN, description, destroy, site
from support.lab import output_of, running_lab

__all__ = ["programs"]


def laid_out(account: Account, **options: bool) -> Kops:
    kops = Kops(account.client, **options)
    kops.build()
    kops.fill_store()
    return kops


def adopt(account: Account, findings: Findings | None = None, confirm: str = NAME, **fields: object) -> list[str]:
    settings, findings = (
        replace(account.settings, manifest_text=manifest(SPEC | fields), confirm=confirm),
        findings or Findings(),
    )
    account.cloud.clear_calls()
    lock = partial(Lock, runner=THIS_RUN)
    return list(
        map(str, adopt_cluster(require_plan(settings), settings, findings, check=False, say=quiet, open_lock=lock))
    )


@pytest.mark.parametrize("has_group", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_balancer_keys_and_workers_stay_and_no_one_new_is_let_in(account: Account, has_group: bool) -> None:
    def balancer() -> dict:
        return account.client("elbv2").describe_load_balancers(Names=[BALANCER])["LoadBalancers"][0]

    def callers() -> set[str]:
        gate = account.named("describe_security_groups", f"{'api-elb' if has_group else 'masters'}.{NAME}")["GroupId"]
        return {
            peer
            for _, port, peer in account.ingress(gate)
            if port == 443 and "/" in peer and not peer.startswith("10.0.")
        }

    text = manifest(SPEC)
    account.prepare(text)
    empty = description(account)
    laid_out(account, balancer_has_group=has_group)
    before, worker = balancer(), account.instance_id("nodes")
    with pytest.raises(SlipwayError, match=r"run adopt\.yml"):
        site(account, text)
    assert f"delete autoscaling_group member.masters.{NAME}" in adopt(account)
    assert adopt(account) == account.writes() == []
    assert account.stored("pki/private/kubernetes-ca/keyset.yaml") == account.stored("pki/private/ca/keyset.yaml")

    outcome = account.converge(text)
    assert outcome.awaits_restore
    assert (balancer(), account.instance_id("nodes"), callers()) == (before, worker, {OFFICE})
    (targets,) = account.group("member.masters")["TargetGroupARNs"]
    assert (
        account.client("elbv2").describe_listeners(LoadBalancerArn=before["LoadBalancerArn"])["Listeners"][0][
            "DefaultActions"
        ][0]["TargetGroupArn"]
        == targets
    )
    files = {name: yaml.safe_load(node["config"])["Files"] for name, node in outcome.nodes.items()}
    assert [yaml.safe_load(b64decode(file["base64"])) for file in files["member"]] == [ENCRYPTION]
    assert files["nodes"] == []

    site(account, manifest(SPEC | {"kubernetesApiAccess": ["203.0.113.0/24"]}))
    assert callers() == {"203.0.113.0/24"}
    destroy(account, text, delete_state=True)
    assert description(account) | {"objects": []} == empty


def test_what_cannot_be_done_is_refused_before_the_first_write(account: Account) -> None:
    def refused(**fields: object) -> list[str]:
        with pytest.raises(SlipwayError, match="nothing was changed"):
            adopt(account, findings := Findings(), **fields)
        assert account.writes() == []
        return sorted(finding.field.removeprefix("spec.") for finding in findings.errors)

    account.prepare(manifest(SPEC))
    with pytest.raises(SlipwayError, match="holds no cluster of kOps'"):
        adopt(account)
    kops = laid_out(account)
    other = {
        "encryptionConfig": False,
        "etcdClusters": SPEC["etcdClusters"][:1],
        "kubernetesVersion": "1.33.1",
        "serviceClusterIPRange": "100.80.0.0/16",
    }
    issuer = {"serviceAccountIssuer": "https://issuer.example.com"}
    assert refused(**other, kubeAPIServer=issuer) == sorted([*other, "kubeAPIServer.serviceAccountIssuer"])
    assert refused(kubernetesApiAccess=["0.0.0.0/0"]) == ["kubernetesApiAccess"]
    with pytest.raises(SlipwayError, match=f"kOps has made the Network balancer {BALANCER}"):
        adopt(account, api={"loadBalancer": {"type": "Public", "class": "Classic"}})
    assert account.writes() == []
    with pytest.raises(SlipwayError, match=r"backup of \d minutes ago is lost\. To go ahead"):
        adopt(account, confirm="")
    assert account.writes() == []

    kops.put_encryption_config({"resources": [{"providers": [{"kms": {"name": "aws"}}]}]})
    s3 = account.client("s3")
    for prefix in ("backups/", "pki/private/master/"):
        for one in s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{NAME}/{prefix}")["Contents"]:
            s3.delete_object(Bucket=BUCKET, Key=one["Key"])
    assert refused() == ["configBase", "encryptionConfig", "etcdClusters"]


@pytest.mark.long
@pytest.mark.hosts
def test_on_hosts_the_data_and_an_old_kubeconfig_survive(tmp_path, programs) -> None:
    (path := tmp_path / "cluster.yaml").write_text(manifest(SPEC))
    with running_lab(tmp_path / "lab", path) as lab:
        kops = Kops(lab.client)
        kops.build()
        kops.fill_store(snapshot(programs, tmp_path / "etcd"))
        keyset = parse_keyset(
            "ca", lab.client("s3").get_object(Bucket=BUCKET, Key=f"{NAME}/pki/private/ca/keyset.yaml")["Body"].read()
        )
        key, profile = new_ec_key(), Profile("kubecfg-ann", "system:masters", lifetime=timedelta(hours=18))
        (tmp_path / "ann.pem").write_bytes(
            certificate_pem(keyset.authority().issue(profile, key.public_key())) + key_pem(key)
        )
        (tmp_path / "ca.pem").write_text(keyset.bundle)
        address = lab.client("elbv2").describe_load_balancers(Names=[BALANCER])["LoadBalancers"][0]["DNSName"]
        cluster = {
            "server": f"https://{address}",
            "tls-server-name": f"api.internal.{NAME}",
            "certificate-authority": "ca.pem",
            "proxy-url": lab.settings["slipway_proxy"],
        }
        old = {
            "clusters": [{"name": NAME, "cluster": cluster}],
            "users": [{"name": NAME, "user": {"client-certificate": "ann.pem", "client-key": "ann.pem"}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME}}],
            "current-context": NAME,
        }
        (tmp_path / "old").write_text(json.dumps(old))
        kubectl = partial(lab.kubectl, f"--kubeconfig={tmp_path / 'old'}")

        patient = {"slipway_confirm": NAME, "slipway_timeout": 900}
        output_of(lab.playbook("adopt", **patient))
        (worker,) = lab.instances("nodes")
        assert "etcd_restore" in lab.site(**patient)
        # The lab has no kOps, so its worker has no kubelet and would fail the validation.
        output_of(lab.playbook("etcd_restore", "--skip-tags=validate", **patient))
        workloads = kubectl("get", "deployments,daemonsets", "--all-namespaces", "--output=name").split()
        assert sorted(workloads) == ["deployment.apps/coredns", "deployment.apps/shop"]
        assert b64decode(kubectl("get", "secret", "password", "--output=jsonpath={.data.text}")) == b"swordfish"
        assert lab.sh(worker, "ls /opt/kops/bin 2>/dev/null || true") == ""

        output_of(lab.playbook("rolling_update", **patient))
        assert worker not in lab.instances("nodes")
        output_of(lab.playbook("validate", **patient))

        # A second group comes, and takes over when the first leaves the manifest.
        (first,) = lab.instances("nodes")
        lab.site(
            slipway_manifest_text=manifest(SPEC).replace("name: nodes", "name: newer"),
            slipway_remove_groups=["nodes"],
            **patient,
        )
        assert lab.instances("nodes") == []
        cordoned = kubectl(
            "get", "events", "--field-selector=reason=NodeNotSchedulable", "--output=jsonpath={..involvedObject.name}"
        )
        assert first in cordoned.split()
