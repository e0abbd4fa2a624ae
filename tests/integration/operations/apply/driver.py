"""A cluster in the lab's cloud API. No host boots; a role's run is told by its fingerprint."""

from dataclasses import replace

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import fingerprint
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.apply import apply_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.migration import Progress
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan

from support.aws_account import quiet
from support.lab import eventually

GROUPS = {"member": "member.masters", "nodes": "nodes"}


class Cluster:
    def __init__(self, account, edge):
        self.account, self.findings = account, Findings()
        account.prepare(edge._replace(kind="Network", certificate=True).manifest())
        self.apply(edge)

    def settings(self, edge, **more):
        given = {"manifest_text": edge.manifest(), "bootstrap_route": edge.route}
        return replace(self.account.settings, **given | more)

    def apply(self, edge, through="close", converged=None, check=False, **more):
        settings, self.findings = self.settings(edge, **more), Findings()
        progress = Progress(through, converged)
        return apply_plan(require_plan(settings), settings, self.findings, check=check, say=quiet, progress=progress)

    def role(self, group, outcome):
        return {self.account.instance_id(GROUPS[group]): fingerprint(outcome.nodes[group]["kube_env"])}

    def site(self, edge):
        converged = self.role("member", self.apply(edge, "open"))
        converged |= self.role("nodes", self.apply(edge, "move", converged))
        return self.apply(edge, "close", converged)

    def replace(self, group):
        old = self.account.instance_id(GROUPS[group])
        self.account.client("ec2").terminate_instances(InstanceIds=[old])
        eventually(lambda: {one["InstanceId"] for one in self.account.group(GROUPS[group])["Instances"]} - {old})

    def warnings(self, code):
        return [finding.message for finding in self.findings.warnings if finding.code == code]

    def admin_url(self, edge):
        settings = self.settings(edge)
        return Admin(require_plan(settings), settings).urls[0]

    def listeners(self):
        elb, elbv2 = self.account.client("elb"), self.account.client("elbv2")
        found = {
            "classic {LoadBalancerPort} {Protocol} {InstanceProtocol}".format(**one["Listener"])
            for balancer in elb.describe_load_balancers()["LoadBalancerDescriptions"]
            for one in balancer["ListenerDescriptions"]
        }
        for balancer in elbv2.describe_load_balancers()["LoadBalancers"]:
            listed = elbv2.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
            found |= {"network {Port} {Protocol}".format(**one) for one in listed}
        return found

    def assert_settled(self, edge):
        self.account.cloud.clear_calls()
        outcome = self.apply(edge, "open")
        assert (outcome.changes, outcome.stages, outcome.unfinished, self.account.writes()) == ([], [], False, [])
