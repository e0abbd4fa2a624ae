"""Other people's resources that the manifest names: each must exist, and be in the cluster's VPC if it has one."""

from collections.abc import Iterable
from dataclasses import dataclass

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.load_balancers.classic import describe_classic
from .....module_utils.aws.session import Aws, AwsError, Json
from ....core.findings import Findings
from ....core.waiting import together
from ....manifest.spec import Balancer, Group
from ....model.plan import Plan
from ..connection import tolerating
from ..live.ec2 import KINDS, describe, find_elastic_ip
from ..manifest.iam import SERVICE_ACCOUNTS
from ..model.resources import aws_resources
from .iam import get_entity

# By the prefix of an id: its kind, and the filter that selects it.
_DESCRIBED = {
    "sg": ("security_group", "group-id"),
    "nat": ("nat_gateway", "nat-gateway-id"),
    "tgw": ("transit_gateway", "transit-gateway-id"),
    "igw": ("internet_gateway", "internet-gateway-id"),
    "eigw": ("egress_only_gateway", ""),
    "i": ("instance", "instance-id"),
    "pcx": ("vpc_peering_connection", "vpc-peering-connection-id"),
}


@dataclass(frozen=True)
class SharedResources:
    aws: Aws
    plan: Plan
    # Empty while the cluster has no VPC.
    vpc_id: str
    findings: Findings

    def check(self) -> None:
        for_balancers = (self._balancers, self._certificate, self._log_bucket)
        together(self._in_ec2, self._addresses, self._policies, self._key_pair, *for_balancers)

    def profile_roles(self) -> dict[str, list[str]]:
        """Return the names of the roles in each existing instance profile."""
        roles = {}
        for name, group in {g.instance_profile: g for g in self.plan.cluster.groups if g.instance_profile}.items():
            profile = get_entity(self.aws, "get_instance_profile", InstanceProfileName=name)
            roles[name] = [role["RoleName"] for role in profile["InstanceProfile"]["Roles"]] if profile else []
            if not roles[name]:
                message = "holds no role. Add one." if profile else "does not exist. Create it, or correct the ARN."
                place = f"InstanceGroup/{group.name}"
                self.findings.error("missing", "spec.iam.profile", f"The instance profile {name} {message}", place)
        return roles

    def _in_ec2(self) -> None:
        plan = self.plan
        fields = {}
        users: list[Balancer | Group] = [*(balancer.spec for balancer in plan.balancers), *plan.cluster.groups]
        for user in users:
            fields.update(dict.fromkeys(user.additional_security_groups, "additionalSecurityGroups"))
            fields[user.security_group_id] = "securityGroupOverride"
        for subnet in plan.cluster.network.subnets:
            fields.update(dict.fromkeys(subnet.routes.values(), "additionalRoutes"))
            if plan.cluster.network.needs_nat(subnet):
                fields[subnet.egress] = "the subnet's egress"
        for prefix in _DESCRIBED:
            named = sorted(name for name in fields if name.startswith(f"{prefix}-"))
            live = self._describe(prefix, named)
            for name in named:
                self._check_place(name, live.get(name), fields[name])

    def _describe(self, prefix: str, ids: Iterable[str]) -> dict[str, Json]:
        kind, by = _DESCRIBED[prefix]
        return {
            resource[KINDS[kind].id_key]: resource
            for batch in batched(ids, FILTER_VALUES)
            for resource in describe(self.aws, kind, {by: batch} if by else {})
        }

    def _check_place(self, name: str, resource: Json | None, field: str) -> None:
        if resource is None:
            self.findings.error("missing", name, f"This does not exist in {self.aws.region}. Correct {field}.")
            return
        home = resource.get("VpcId") or resource.get("VPCId") or (resource.get("Attachments") or [{}])[0].get("VpcId")
        if home and home != self.vpc_id:
            ours = f"the cluster is in {self.vpc_id}" if self.vpc_id else "the cluster has no VPC yet"
            advice = f"Correct {field}, or share that VPC with spec.networkID."
            self.findings.error("other-vpc", name, f"This is in {home}, and {ours}. {advice}")

    def _balancers(self) -> None:
        groups = self.plan.cluster.groups
        field = "externalLoadBalancers"
        for name in sorted({name for group in groups for name in group.scaling.classic_balancers}):
            self._check_place(name, describe_classic(self.aws, name), field)
        for arn in sorted({arn for group in groups for arn in group.scaling.target_groups}):
            answer = self._regional("elbv2", "describe_target_groups", arn, TargetGroupArns=[arn])
            live = next(iter(answer.get("TargetGroups", [])), None)
            self._check_place(arn, live, field)
            if live and live["TargetType"] != "instance":
                message = f"Its targets are of type {live['TargetType']}. Auto Scaling needs one of type instance."
                self.findings.error("conflict", arn, message)

    def _regional(self, service: str, operation: str, arn: str, **parameters: object) -> Json:
        """Return an empty answer for what this region does not have."""
        if arn.split(":")[3:4] == [self.aws.region]:
            with tolerating("TargetGroupNotFound", "ResourceNotFoundException"):
                return self.aws.call(service, operation, **parameters)
        return {}

    def _addresses(self) -> None:
        gateways = aws_resources(self.plan).nat_gateways
        fields = {gateway.existing_address: "the subnet's egress or publicIP" for gateway in gateways}
        fields.update({entry.allocation_id: "allocationId" for b in self.plan.balancers for entry in b.spec.subnets})
        for address, field in fields.items():
            if address and not find_elastic_ip(self.aws, address):
                self._check_place(address, None, field)

    def _policies(self) -> None:
        fields = {}
        for role in aws_resources(self.plan).roles:
            field = "externalPolicies" if role.for_machines else SERVICE_ACCOUNTS
            fields.update(dict.fromkeys(role.managed_policies, field))
            fields[role.permissions_boundary] = "iam.permissionsBoundary"
        for arn, field in fields.items():
            if arn and get_entity(self.aws, "get_policy", PolicyArn=arn) is None:
                message = f"The policy {arn} does not exist. Create it, or correct the ARN."
                self.findings.error("missing", f"spec.{field}", message)

    def _key_pair(self) -> None:
        name = self.plan.cluster.ssh.key_name
        if name and not describe(self.aws, "key_pair", {"key-name": name}):
            message = f"{self.aws.region} has no key pair {name}. Import it, or correct the name."
            self.findings.error("missing", "spec.sshKeyName", message)

    def _certificate(self) -> None:
        balancer = self.plan.cluster.api.balancer
        arn = balancer.certificate if balancer else ""
        if ":acm:" not in arn:
            return
        answer = self._regional("acm", "describe_certificate", arn, CertificateArn=arn)
        state = answer.get("Certificate", {}).get("Status")
        if state != "ISSUED":
            problem = f"This certificate is {state}" if state else f"{self.aws.region} has no such certificate"
            field = "spec.api.loadBalancer.sslCertificate"
            self.findings.error("certificate", field, f"{problem}. Name an issued one.")

    def _log_bucket(self) -> None:
        balancer = self.plan.cluster.api.balancer
        if balancer is None or balancer.access_log is None:
            return
        bucket = balancer.access_log.bucket
        try:
            self.aws.call("s3", "head_bucket", Bucket=bucket)
        except AwsError as error:
            # The balancer writes there with rights of its own, so a bucket that the operator may not see will do.
            if error.code not in ("403", "AccessDenied"):
                message = f"{bucket} cannot be found ({error.code}). Create it, or correct the name."
                self.findings.error("missing", "spec.api.loadBalancer.accessLog.bucket", message)
