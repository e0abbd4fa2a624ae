import base64
from typing import Any

from integration.lab.aws.support import ZONES, Json, Network, refused, tagged

USER_DATA = base64.b64encode(b"#!/bin/sh").decode()
NAME = {"AutoScalingGroupName": "nodes"}


def new_template(net: Network, **data: Any) -> None:
    data = {"ImageId": net.image, "InstanceType": "t3.medium"} | data
    net.ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=data)


def new_group(net: Network, size: int, **settings: Any) -> Any:
    place = {} if "AvailabilityZones" in settings else {"VPCZoneIdentifier": ",".join(net.subnets)}
    template = {"LaunchTemplateName": "nodes", "Version": "$Latest"}
    client = net.cloud.client("autoscaling")
    client.create_auto_scaling_group(
        **NAME | {"MinSize": size, "MaxSize": size, "LaunchTemplate": template} | place | settings
    )
    return client


def members(net: Network) -> list[Json]:
    return net.cloud.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"][0]["Instances"]


def in_service(net: Network) -> list[str]:
    return [each["InstanceId"] for each in members(net) if each["LifecycleState"] == "InService"]


def test_instances_get_the_whole_template_and_are_spread(net: Network) -> None:
    net.ec2.create_key_pair(KeyName="key", KeyType="ed25519")
    new_template(
        net,
        IamInstanceProfile=net.new_profile("nodes"),
        KeyName="key",
        MetadataOptions={"HttpTokens": "required", "HttpPutResponseHopLimit": 3},
        NetworkInterfaces=[{"DeviceIndex": 0, "Groups": [net.group], "AssociatePublicIpAddress": True}],
        BlockDeviceMappings=[{"DeviceName": "/dev/sda1", "Ebs": {"VolumeSize": 64, "Encrypted": True}}],
        TagSpecifications=tagged("instance", own="template") + tagged("volume", disk="root"),
    )
    net.ec2.create_launch_template_version(
        LaunchTemplateName="nodes", SourceVersion="1", LaunchTemplateData={"UserData": USER_DATA}
    )
    new_group(net, 2, Tags=[{"Key": key, "Value": "group", "PropagateAtLaunch": key == "yes"} for key in ("yes", "no")])

    assert [(each["AvailabilityZone"], each["LaunchTemplate"]["Version"]) for each in members(net)] == [
        (zone, "2") for zone in ZONES
    ]
    instance = net.instance(in_service(net)[0])
    tags = {tag["Key"]: tag["Value"] for tag in instance["Tags"]}
    assert tags.pop("aws:ec2launchtemplate:id").startswith("lt-")
    assert tags == {
        "own": "template",
        "yes": "group",
        "aws:autoscaling:groupName": "nodes",
        "aws:ec2launchtemplate:version": "2",
    }
    assert instance["IamInstanceProfile"]["Arn"].endswith("instance-profile/nodes")
    assert (instance["KeyName"], instance["MetadataOptions"]["HttpPutResponseHopLimit"]) == ("key", 3)
    assert instance["SecurityGroups"] == [{"GroupId": net.group, "GroupName": "main"}]
    assert instance["PublicIpAddress"].startswith("198.18.")
    assert instance["PrivateDnsName"] == "ip-10-0-0-4.eu-west-1.compute.internal"
    attribute = net.ec2.describe_instance_attribute(InstanceId=instance["InstanceId"], Attribute="userData")
    assert attribute["UserData"]["Value"] == USER_DATA
    disks = net.ec2.describe_volumes(Filters=[{"Name": "tag:disk", "Values": ["root"]}])["Volumes"]
    assert [(disk["Size"], disk["Encrypted"]) for disk in disks] == [(64, True)] * 2


def test_a_member_keeps_its_interface_and_its_successor_waits_for_it(slow_net: Network) -> None:
    net = slow_net
    interface, volume = net.new_interface(PrivateIpAddress="10.0.0.10", Groups=[net.group]), net.new_volume()
    address = net.ec2.allocate_address()
    net.ec2.associate_address(AllocationId=address["AllocationId"], NetworkInterfaceId=interface)
    new_template(net, NetworkInterfaces=[{"DeviceIndex": 0, "NetworkInterfaceId": interface}])
    client = new_group(net, 1, AvailabilityZones=[ZONES[0]])
    assert members(net)[0]["LifecycleState"] == "Pending"
    net.cloud.advance()
    (first,) = in_service(net)
    net.ec2.attach_volume(VolumeId=volume, InstanceId=first, Device="/dev/xvdu")

    net.ec2.terminate_instances(InstanceIds=[first])
    assert net.interface(interface)["Attachment"]["InstanceId"] == first
    assert net.ec2.describe_volumes(VolumeIds=[volume])["Volumes"][0]["State"] == "in-use"
    net.cloud.advance()
    net.cloud.advance()

    second = net.instance(in_service(net)[0])
    assert (second["PrivateIpAddress"], second["PublicIpAddress"]) == ("10.0.0.10", address["PublicIp"])
    assert second["SecurityGroups"][0]["GroupId"] == net.group
    assert "PrivateIpAddress" not in net.instance(first)
    assert net.ec2.describe_volumes(VolumeIds=[volume])["Volumes"][0]["State"] == "available"
    activities = client.describe_scaling_activities(**NAME)["Activities"]
    assert [each["StatusCode"] for each in activities] == ["Successful", "Failed", "Successful", "Successful"]
    assert "in use" in activities[1]["StatusMessage"]


def test_a_group_on_an_existing_interface_is_one_instance_in_its_zone(net: Network) -> None:
    new_template(net, NetworkInterfaces=[{"DeviceIndex": 0, "NetworkInterfaceId": net.new_interface()}])
    for size, settings in ((1, {}), (2, {"AvailabilityZones": [ZONES[0]]}), (1, {"AvailabilityZones": [ZONES[1]]})):
        with refused("ValidationError"):
            new_group(net, size, **settings)


def test_a_new_profile_is_refused_at_first(slow_net: Network) -> None:
    new_template(slow_net, IamInstanceProfile=slow_net.new_profile("nodes"))
    with refused("ValidationError", "Invalid IAM Instance Profile"):
        new_group(slow_net, 0)
    slow_net.cloud.advance()
    new_group(slow_net, 0)


def test_stopped_instances_are_replaced_unless_that_is_suspended(net: Network) -> None:
    new_template(net)
    client = new_group(net, 1)
    (first,) = in_service(net)
    client.suspend_processes(**NAME, ScalingProcesses=["ReplaceUnhealthy"])
    net.ec2.stop_instances(InstanceIds=[first])
    assert [(each["InstanceId"], each["HealthStatus"]) for each in members(net)] == [(first, "Unhealthy")]
    client.resume_processes(**NAME)
    assert net.instance(first)["State"]["Name"] == "terminated"
    assert len(set(in_service(net)) - {first}) == 1


def test_members_join_and_leave_attached_balancers(net: Network) -> None:
    targets = net.new_target_group()
    net.new_listener(net.new_balancer(), targets)
    net.new_classic()
    new_template(net)
    client = new_group(net, 2, MinSize=0, DesiredCapacity=2, TargetGroupARNs=[targets], LoadBalancerNames=["api"])
    assert len(net.target_states(targets)) == 2
    client.set_desired_capacity(**NAME, DesiredCapacity=1)
    (left,) = in_service(net)
    assert net.target_states(targets) == {f"{left}:443": "healthy"}
    states = net.cloud.client("elb").describe_instance_health(LoadBalancerName="api")["InstanceStates"]
    assert [(each["InstanceId"], each["State"]) for each in states] == [(left, "InService")]
    with refused("ValidationError"):
        client.attach_load_balancer_target_groups(**NAME, TargetGroupARNs=[net.new_target_group("ip", TargetType="ip")])


def test_a_detached_instance_lives_on_and_is_replaced(net: Network) -> None:
    new_template(net)
    client = new_group(net, 1)
    (first,) = in_service(net)
    with refused("ValidationError", "minimum"):
        client.detach_instances(**NAME, InstanceIds=[first], ShouldDecrementDesiredCapacity=True)
    client.detach_instances(**NAME, InstanceIds=[first], ShouldDecrementDesiredCapacity=False)
    (second,) = in_service(net)
    assert (net.instance(first)["State"]["Name"], first == second) == ("running", False)
    client.terminate_instance_in_auto_scaling_group(InstanceId=second, ShouldDecrementDesiredCapacity=False)
    assert len(set(in_service(net)) - {second}) == 1


def test_groups_are_created_and_deleted_by_the_rules(net: Network) -> None:
    new_template(net, SecurityGroupIds=[net.group], NetworkInterfaces=[{"DeviceIndex": 0}])
    with refused("InvalidQueryParameter"):
        new_group(net, 1)
    net.ec2.create_launch_template_version(LaunchTemplateName="nodes", LaunchTemplateData={"ImageId": net.image})
    with refused("ValidationError"):
        new_group(net, 1, MinSize=2)
    hook = {"LifecycleHookName": "drain", "LifecycleTransition": "autoscaling:EC2_INSTANCE_TERMINATING"}
    client = new_group(net, 1, LifecycleHookSpecificationList=[hook])
    assert client.describe_lifecycle_hooks(**NAME)["LifecycleHooks"][0]["LifecycleHookName"] == "drain"
    (instance,) = in_service(net)
    with refused("AlreadyExists"):
        new_group(net, 1)
    with refused("NotModelled"):
        client.start_instance_refresh(**NAME)
    with refused("ResourceInUse"):
        client.delete_auto_scaling_group(**NAME)
    client.delete_auto_scaling_group(**NAME, ForceDelete=True)
    assert client.describe_auto_scaling_groups()["AutoScalingGroups"] == []
    assert net.instance(instance)["State"]["Name"] == "terminated"


def test_groups_are_found_by_tag(net: Network) -> None:
    new_template(net)
    client = new_group(net, 0)
    by_tag = [{"Name": "tag:cluster", "Values": ["a"]}]
    assert client.describe_auto_scaling_groups(Filters=by_tag)["AutoScalingGroups"] == []
    tag = {"ResourceId": "nodes", "ResourceType": "auto-scaling-group", "Key": "cluster", "Value": "a"}
    client.create_or_update_tags(Tags=[tag | {"PropagateAtLaunch": True}])
    assert len(client.describe_auto_scaling_groups(Filters=by_tag)["AutoScalingGroups"]) == 1
    assert client.describe_tags(Filters=[{"Name": "key", "Values": ["cluster"]}])["Tags"][0]["ResourceId"] == "nodes"


def mixed(**distribution: Any) -> Json:
    launch = {
        "LaunchTemplateSpecification": {"LaunchTemplateName": "nodes"},
        "Overrides": [{"InstanceType": "m5.large"}],
    }
    return {"MixedInstancesPolicy": {"LaunchTemplate": launch, "InstancesDistribution": distribution}}


def test_a_template_for_spot_takes_neither_a_mixed_policy_nor_a_warm_pool(net: Network) -> None:
    new_template(net, InstanceMarketOptions={"MarketType": "spot"})
    client = new_group(net, 0)
    with refused("InvalidQueryParameter", "mixed policy"):
        client.update_auto_scaling_group(**NAME, **mixed())
    with refused("ValidationError", "warm pool"):
        client.put_warm_pool(**NAME)


def test_an_update_of_a_mixed_policy_keeps_what_it_leaves_out(net: Network) -> None:
    new_template(net)
    client = new_group(net, 0)

    def price_after(**distribution: Any) -> str | None:
        client.update_auto_scaling_group(**NAME, **mixed(**distribution))
        policy = client.describe_auto_scaling_groups()["AutoScalingGroups"][0]["MixedInstancesPolicy"]
        return policy["InstancesDistribution"].get("SpotMaxPrice")

    assert [price_after(SpotMaxPrice="0.1"), price_after(), price_after(SpotMaxPrice="")] == ["0.1", "0.1", None]
    with refused("ValidationError", "SpotInstancePools"):
        price_after(SpotAllocationStrategy="capacity-optimized", SpotInstancePools=3)
