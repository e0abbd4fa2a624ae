"""The balancers and target groups of others, which a manifest attaches instance groups to."""

from ..calls import invoke
from ..messages import Json
from ..services.balancers import classic, target_groups
from ..services.balancers.records import Records
from ..world import Region
from .manifest import Manifest, texts_at


def create_external_balancers(region: Region, manifest: Manifest) -> None:
    # Without a shared VPC, they cannot be in the cluster's. Groups attach to them, but no instance registers.
    shared = [each for each in region.ec2.describe_subnets() if each.vpc_id == manifest.text("networkID")]
    subnet = (shared or list(region.ec2.get_default_subnets().values()))[0]
    for name in texts_at(manifest.groups, "externalLoadBalancers.loadBalancerName"):
        if name not in region.state(classic.Balancers):
            listeners = [{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}]
            settings: Json = {"Scheme": "internal", "Subnets": [subnet.id], "Listeners": listeners}
            invoke(region, "elb", "CreateLoadBalancer", LoadBalancerName=name, **settings)
    for arn in texts_at(
        manifest.groups, "externalLoadBalancers.targetGroupArn", "externalLoadBalancers.targetGroupARN"
    ):
        settings = {"Name": arn.split("/")[1], "Protocol": "TCP", "Port": 80, "VpcId": subnet.vpc_id}
        region.state(Records).setdefault(arn, target_groups.new_group(region, arn, settings))
