"""The balancers and target groups of others, which a manifest attaches instance groups to."""

from ...manifest import Manifest, texts_at
from ..calls import invoke
from ..messages import Json
from ..services.balancers import classic, target_groups
from ..services.balancers.records import Records
from ..world import Region
from .network import home_vpc


def create_external_balancers(region: Region, manifest: Manifest) -> None:
    vpc_id = home_vpc(region, manifest)
    subnets = [each.id for each in region.ec2.describe_subnets() if each.vpc_id == vpc_id][:1]
    for name in texts_at(manifest.groups, "externalLoadBalancers.loadBalancerName"):
        if name not in region.state(classic.Balancers):
            listeners = [{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}]
            settings: Json = {"Scheme": "internal", "Subnets": subnets, "Listeners": listeners}
            invoke(region, "elb", "CreateLoadBalancer", LoadBalancerName=name, **settings)
    for arn in texts_at(
        manifest.groups, "externalLoadBalancers.targetGroupArn", "externalLoadBalancers.targetGroupARN"
    ):
        settings = {"Name": arn.split("/")[1], "Protocol": "TCP", "Port": 80, "VpcId": vpc_id}
        region.state(Records).setdefault(arn, target_groups.new_group(region, arn, settings))
