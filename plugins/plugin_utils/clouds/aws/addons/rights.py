"""What each add-on may do in AWS. Where IAM allows it, a write is confined to what carries the cluster's tag."""

from .....module_utils.common import tags
from ....manifest.spec import Cluster
from ..partitions import partition_of
from .statements import VOLUME_KEY_USE, Policy, allow, key_use

BALANCING = "elasticloadbalancing"
_FIREWALLS = {
    "shield": "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState",
    "waf-regional": "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource",
    "wafv2": "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource",
}


def _anywhere(service: str, actions: str, **conditions: Policy) -> Policy:
    return allow(service, tuple(actions.split()), ["*"], **conditions)


def _on(cluster: Cluster, resource: str, actions: str, **conditions: Policy) -> Policy:
    arn = f"arn:{partition_of(cluster.region).name}:ec2:*:*:{resource}/*"
    return allow("ec2", tuple(actions.split()), [arn], **conditions)


def _owned(cluster: Cluster) -> Policy:
    return {f"aws:ResourceTag/{tags.ownership(cluster.name)}": ["owned", "shared"]}


def _tagged(cluster: Cluster, when: str = "Resource") -> Policy:
    return {f"aws:{when}Tag/{tags.CLUSTER}": cluster.name}


def _balancers_role() -> Policy:
    service = {"iam:AWSServiceName": f"{BALANCING}.amazonaws.com"}
    return _anywhere("iam", "CreateServiceLinkedRole", StringEquals=service)


def _security_groups(cluster: Cluster, new: Policy) -> tuple[Policy, ...]:
    rules = "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress"
    return (
        _anywhere("ec2", "CreateSecurityGroup", StringEquals=new),
        _on(cluster, "vpc", "CreateSecurityGroup"),
        _on(cluster, "security-group", "CreateTags", StringEquals={"ec2:CreateAction": "CreateSecurityGroup"}),
        _on(cluster, "security-group", rules, StringEquals=_owned(cluster)),
    )


def source_check() -> tuple[Policy, ...]:
    return (_anywhere("ec2", "DescribeInstances ModifyNetworkInterfaceAttribute"),)


def pod_interfaces(cluster: Cluster) -> tuple[Policy, ...]:
    reads = "Instances InstanceTypes NetworkInterfaces RouteTables SecurityGroups Subnets Tags Vpcs"
    writes = """AssignPrivateIpAddresses UnassignPrivateIpAddresses AttachNetworkInterface CreateNetworkInterface
        DeleteNetworkInterface DetachNetworkInterface ModifyNetworkInterfaceAttribute"""
    return _anywhere("ec2", f"{_describe(reads)} {writes}"), _on(cluster, "network-interface", "CreateTags")


def _describe(kinds: str) -> str:
    return " ".join(f"Describe{kind}" for kind in kinds.split())


def cloud_controller(cluster: Cluster) -> tuple[Policy, ...]:
    new = {f"aws:RequestTag/{tags.ownership(cluster.name)}": "owned"}
    reads = "AvailabilityZones Instances InstanceTopology Regions RouteTables SecurityGroups Subnets Vpcs"
    changes = """AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck Create*
        Delete* Deregister* DetachLoadBalancerFromSubnets Modify* Register* Set*"""
    return (
        _anywhere("ec2", _describe(reads)),
        _anywhere(BALANCING, "Describe*"),
        _anywhere(BALANCING, "AddTags CreateListener CreateLoadBalancer CreateTargetGroup", StringEquals=new),
        _anywhere(BALANCING, changes, StringEquals=_owned(cluster)),
        *_security_groups(cluster, new),
        _on(cluster, "security-group", "CreateTags DeleteSecurityGroup", StringEquals=_owned(cluster)),
        _balancers_role(),
    )


def volumes(cluster: Cluster) -> tuple[Policy, ...]:
    """etcd's volumes have the cluster's tag too, so the driver is also held to the tag that it puts on its own."""
    ours = _tagged(cluster)
    drivers = {"aws:ResourceTag/ebs.csi.aws.com/cluster": "true"}
    reads = "AvailabilityZones Instances InstanceTypes Snapshots Tags Volumes VolumesModifications VolumeStatus"
    changes = """AttachVolume CopyVolumes CreateSnapshot CreateTags DeleteSnapshot DeleteTags DeleteVolume DetachVolume
        EnableFastSnapshotRestores ModifyVolume"""
    creating = ["CopyVolumes", "CreateSnapshot", "CreateVolume"]
    return (
        _anywhere("ec2", _describe(reads)),
        _anywhere("ec2", " ".join(creating), StringEquals=_tagged(cluster, "Request")),
        _anywhere("ec2", "CreateTags", StringEquals={"ec2:CreateAction": creating}),
        _anywhere("ec2", changes, StringEquals={**ours, **drivers}),
        _on(cluster, "instance", "AttachVolume DetachVolume", StringEquals=ours),
        _on(cluster, "snapshot", "CreateVolume", StringEquals=ours),
        key_use("ec2", VOLUME_KEY_USE),
    )


def autoscaler(cluster: Cluster) -> tuple[Policy, ...]:
    groups = "AutoScalingGroups AutoScalingInstances LaunchConfigurations ScalingActivities Tags"
    types = f"{_describe('Images InstanceTypes LaunchTemplateVersions')} GetInstanceTypesFromInstanceRequirements"
    workers = {**_tagged(cluster), "aws:ResourceTag/k8s.io/role/node": "1"}
    return (
        _anywhere("autoscaling", _describe(groups)),
        _anywhere("ec2", types),
        _anywhere("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup", StringEquals=workers),
    )


def balancer_controller(cluster: Cluster, firewalls: list[str]) -> tuple[Policy, ...]:
    new = _tagged(cluster, "Request")
    reads = """AccountAttributes Addresses AvailabilityZones Instances InternetGateways NetworkInterfaces RouteTables
        SecurityGroups Subnets Tags VpcPeeringConnections Vpcs"""
    creating = "AddTags CreateListener CreateLoadBalancer CreateRule CreateTargetGroup"
    changes = "Add* Create* Delete* DeregisterTargets Modify* RegisterTargets Remove* Set*"
    groups = "AuthorizeSecurityGroupIngress CreateTags DeleteSecurityGroup DeleteTags RevokeSecurityGroupIngress"
    return (
        _anywhere("ec2", f"{_describe(reads)} GetSecurityGroupsForVpc"),
        _anywhere("acm", "DescribeCertificate ListCertificates"),
        _anywhere("cognito-idp", "DescribeUserPoolClient"),
        _anywhere(BALANCING, "Describe* SetRulePriorities SetWebAcl" if firewalls else "Describe* SetRulePriorities"),
        _anywhere(BALANCING, creating, StringEquals=new),
        _anywhere(BALANCING, changes, StringEquals=_tagged(cluster)),
        *_security_groups(cluster, new),
        _on(cluster, "security-group", groups, StringEquals=_tagged(cluster)),
        _balancers_role(),
        *(_anywhere(service, _FIREWALLS[service]) for service in firewalls),
    )


def dns_challenges(cluster: Cluster, zones: list[str]) -> tuple[Policy, ...]:
    root = f"arn:{partition_of(cluster.region).name}:route53:::"
    arns = [f"{root}hostedzone/{zone}" for zone in zones]
    only_text = {"ForAllValues:StringEquals": {"route53:ChangeResourceRecordSetsRecordTypes": ["TXT"]}}
    return (
        allow("route53", ("ChangeResourceRecordSets",), arns, **only_text),
        allow("route53", ("ListResourceRecordSets",), arns),
        allow("route53", ("GetChange",), [f"{root}change/*"]),
        _anywhere("route53", "ListHostedZonesByName"),
    )
