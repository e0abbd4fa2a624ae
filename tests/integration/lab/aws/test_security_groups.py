from typing import Any

import pytest

from integration.lab.aws.support import Json, Network, refused


def tcp(port: int, **peers: Any) -> Json:
    return {"IpProtocol": "tcp", "FromPort": port, "ToPort": port} | (peers or {"IpRanges": [{"CidrIp": "10.0.0.0/8"}]})


def allow(net: Network, *permissions: Json) -> list[Json]:
    return net.ec2.authorize_security_group_ingress(GroupId=net.group, IpPermissions=permissions)["SecurityGroupRules"]


def ingress(net: Network) -> list[Json]:
    return net.ec2.describe_security_groups(GroupIds=[net.group])["SecurityGroups"][0]["IpPermissions"]


def test_a_call_is_all_or_nothing(net: Network) -> None:
    allow(net, tcp(2))
    with refused("InvalidPermission.Duplicate"):
        allow(net, tcp(1), tcp(2))
    with refused("InvalidPermission.NotFound"):
        net.ec2.revoke_security_group_ingress(GroupId=net.group, IpPermissions=[tcp(2), tcp(3)])
    assert [each["FromPort"] for each in ingress(net)] == [2]


def test_the_families_are_counted_apart_and_a_prefix_list_by_its_size(net: Network) -> None:
    listed = net.ec2.create_managed_prefix_list(PrefixListName="office", AddressFamily="IPv4", MaxEntries=10)
    allow(net, tcp(1, PrefixListIds=[{"PrefixListId": listed["PrefixList"]["PrefixListId"]}]), *map(tcp, range(50)))
    allow(net, *(tcp(port, Ipv6Ranges=[{"CidrIpv6": "::/0"}]) for port in range(60)))
    with refused("RulesPerSecurityGroupLimitExceeded"):
        allow(net, tcp(99))


def test_rules_are_stored_in_canonical_form(net: Network) -> None:
    (stored,) = allow(net, {"IpProtocol": "4", "FromPort": 1, "ToPort": 2, "IpRanges": [{"CidrIp": "10.0.0.5/24"}]})
    assert (stored["CidrIpv4"], stored["FromPort"]) == ("10.0.0.0/24", -1)
    assert "FromPort" not in ingress(net)[0]


@pytest.mark.parametrize(
    "permission", [tcp(70000), tcp(1, IpRanges=[{"CidrIp": "10.0.0.0/8", "Description": "a -> b"}])]
)
def test_bad_rules_are_refused(net: Network, permission: Json) -> None:
    with refused("InvalidParameterValue"):
        allow(net, permission)


@pytest.mark.parametrize(
    ("name", "code"),
    [("sg-x", "InvalidParameterValue"), ("n" * 256, "InvalidParameterValue"), ("MAIN", "InvalidGroup.Duplicate")],
)
def test_bad_names_are_refused(net: Network, name: str, code: str) -> None:
    with refused(code):
        net.new_group(name)


def test_a_rule_to_a_group_is_described_and_changed_in_place(net: Network) -> None:
    (stored,) = allow(net, tcp(1, UserIdGroupPairs=[{"GroupId": net.group, "Description": "old"}]))
    rule_id = stored["SecurityGroupRuleId"]
    change = {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 1, "ReferencedGroupId": net.group, "Description": "new"}
    net.ec2.modify_security_group_rules(
        GroupId=net.group, SecurityGroupRules=[{"SecurityGroupRuleId": rule_id, "SecurityGroupRule": change}]
    )
    assert ingress(net)[0]["UserIdGroupPairs"][0]["Description"] == "new"
    net.ec2.update_security_group_rule_descriptions_ingress(
        GroupId=net.group, SecurityGroupRuleDescriptions=[{"SecurityGroupRuleId": rule_id, "Description": "newer"}]
    )
    (rule,) = net.ec2.describe_security_group_rules(SecurityGroupRuleIds=[rule_id])["SecurityGroupRules"]
    assert (rule["Description"], rule["ReferencedGroupInfo"]["GroupId"]) == ("newer", net.group)


def test_a_group_in_use_stays(net: Network) -> None:
    other = net.new_group("other")
    (stored,) = allow(net, tcp(1, UserIdGroupPairs=[{"GroupId": other}]))
    net.new_interface(Groups=[net.group])
    for group in (other, net.group):
        with refused("DependencyViolation"):
            net.ec2.delete_security_group(GroupId=group)
    net.ec2.revoke_security_group_ingress(GroupId=net.group, SecurityGroupRuleIds=[stored["SecurityGroupRuleId"]])
    net.ec2.delete_security_group(GroupId=other)
