"""Random changes to security groups and network ACLs. Each returns what it did."""

from support.packets.cloud import ANYWHERE, SERVICE_PORTS, STRANGERS, Cloud, Json, NotApplicableError, tags

PORT_RANGES = ((0, 65535), (1, 1023), (400, 500), (444, 3987), (3000, 4999), (10000, 11000), (8080, 8080))
REPLY_RANGES = ((1024, 65535), (1024, 65535), (32768, 65535), (32768, 60999), (49152, 65535), (1024, 32767))


def _groups(cloud: Cloud) -> list[Json]:
    return [each for each in cloud.listed("security_groups", "SecurityGroups") if each["GroupName"] != "default"]


def _rules(cloud: Cloud, group: Json, way: str) -> list[tuple[str, int, int, str]]:
    names = {each["GroupId"]: each["GroupName"] for each in _groups(cloud)}
    rules = [
        (each["IpProtocol"], each.get("FromPort", -1), each.get("ToPort", -1), peer)
        for each in group["IpPermissions" if way == "ingress" else "IpPermissionsEgress"]
        for peer in [*(one["CidrIp"] for one in each["IpRanges"]), *(o["GroupId"] for o in each["UserIdGroupPairs"])]
    ]
    return sorted(rules, key=lambda rule: (*rule[:3], names.get(rule[3], rule[3])))


def _write_rule(cloud: Cloud, verb: str, group: Json, way: str, rule: tuple[str, int, int, str]) -> str:
    protocol, low, high, peer = rule
    current = next(each for each in _groups(cloud) if each["GroupId"] == group["GroupId"])
    if verb == "authorize" and rule in _rules(cloud, current, way):
        return "keep a rule"
    permission = {"IpProtocol": protocol} | ({} if protocol == "-1" else {"FromPort": low, "ToPort": high})
    permission |= {"IpRanges": [{"CidrIp": peer}]} if "/" in peer else {"UserIdGroupPairs": [{"GroupId": peer}]}
    arguments = {"GroupId": group["GroupId"], "IpPermissions": [permission]}
    getattr(cloud.ec2, f"{verb}_security_group_{way}")(**arguments)
    opposite = "revoke" if verb == "authorize" else "authorize"
    cloud.undo.callback(getattr(cloud.ec2, f"{opposite}_security_group_{way}"), **arguments)
    names = {each["GroupId"]: each["GroupName"] for each in _groups(cloud)}
    return f"{verb} {way} {protocol} {low}-{high} {names.get(peer, peer)} on {group['GroupName']}"


def _peer(cloud: Cloud) -> str:
    return cloud.pick(cloud.ranges() + [each["GroupId"] for each in _groups(cloud)])


def _ports(cloud: Cloud) -> tuple[int, int]:
    return cloud.pick([*PORT_RANGES, *[(port, port) for port in (*SERVICE_PORTS, *SERVICE_PORTS, 2380, 4001)]])


def _some_rule(cloud: Cloud, way: str) -> tuple[Json, tuple[str, int, int, str]]:
    every = [(group, rule) for group in _groups(cloud) for rule in _rules(cloud, group, way)]
    serving = [(group, rule) for group, rule in every if rule[0] == "-1" or rule[1] in SERVICE_PORTS]
    return cloud.pick(every + serving * 3)


def revoke_rule(cloud: Cloud) -> str:
    way = cloud.pick(["ingress"] * 3 + ["egress"])
    group, rule = _some_rule(cloud, way)
    return _write_rule(cloud, "revoke", group, way, rule)


def add_rule(cloud: Cloud) -> str:
    rule = (cloud.pick(["tcp"] * 4 + ["udp"]), *_ports(cloud), cloud.pick([_peer(cloud), ANYWHERE, STRANGERS]))
    return _write_rule(cloud, "authorize", cloud.pick(_groups(cloud)), "ingress", rule)


def rewrite_rule(cloud: Cloud) -> str:
    group, old = _some_rule(cloud, "ingress")
    new = cloud.pick([(*old[:3], _peer(cloud)), (*old[:3], cloud.cidr), ("tcp", *_ports(cloud), old[3])])
    return "; ".join(_write_rule(cloud, verb, group, "ingress", r) for verb, r in (("revoke", old), ("authorize", new)))


def narrow_egress(cloud: Cloud) -> str:
    group = cloud.pick(_groups(cloud))
    choices = [("tcp", 443, 443, ANYWHERE), ("-1", -1, -1, cloud.cidr), ("tcp", *_ports(cloud), _peer(cloud))]
    done = [_write_rule(cloud, "revoke", group, "egress", rule) for rule in _rules(cloud, group, "egress")]
    kept = cloud.random.sample(choices, cloud.pick([1, 2, 3]))
    return "; ".join(done + [_write_rule(cloud, "authorize", group, "egress", rule) for rule in kept])


def _write_entry(cloud: Cloud, acl: str, number: int, egress: bool, action: str, cidr: str, ports: tuple = ()) -> str:
    key = {"NetworkAclId": acl, "RuleNumber": number, "Egress": egress}
    traffic = {"Protocol": "6", "PortRange": {"From": ports[0], "To": ports[1]}} if ports else {"Protocol": "-1"}
    cloud.ec2.create_network_acl_entry(**key, **traffic, RuleAction=action, CidrBlock=cidr)
    cloud.undo.callback(cloud.ec2.delete_network_acl_entry, **key)
    return f"{'out' if egress else 'in'} {number} {action} {cidr} {'-'.join(map(str, ports)) or 'all'}"


def _new_acl(cloud: Cloud) -> tuple[str, str]:
    acl = cloud.ec2.create_network_acl(VpcId=cloud.vpc)["NetworkAcl"]["NetworkAclId"]
    cloud.undo.callback(cloud.ec2.delete_network_acl, NetworkAclId=acl)
    subnets = cloud.random.sample(cloud.subnets, cloud.pick([1, 1, 2]))
    for subnet in subnets:
        cloud.undo.callback(_associate, cloud, subnet["SubnetId"], _associate(cloud, subnet["SubnetId"], acl))
    return acl, f"ACL on {', '.join(tags(subnet)['Name'].partition('.')[0] for subnet in subnets)}: "


def _associate(cloud: Cloud, subnet: str, acl: str) -> str:
    """Return the ACL that the subnet had."""
    links = [link for each in cloud.listed("network_acls", "NetworkAcls") for link in each["Associations"]]
    (old,) = (link for link in links if link["SubnetId"] == subnet)
    cloud.ec2.replace_network_acl_association(AssociationId=old["NetworkAclAssociationId"], NetworkAclId=acl)
    return old["NetworkAclId"]


def _denial(cloud: Cloud, acl: str, number: int) -> str:
    cidr = cloud.pick([*cloud.ranges(), f"{cloud.pick(cloud.hosts).address}/32"])
    ports = cloud.pick([(), _ports(cloud), _ports(cloud), cloud.pick(REPLY_RANGES)])
    return _write_entry(cloud, acl, number, cloud.pick([True, False]), "deny", cidr, ports)


def deny_in_new_acl(cloud: Cloud) -> str:
    acl, title = _new_acl(cloud)
    for egress in (False, True):
        _write_entry(cloud, acl, 100, egress, "allow", ANYWHERE)
    return f"{title}100 allow all; {_denial(cloud, acl, cloud.pick([10, 50, 99, 101]))}"


def deny_in_default_acl(cloud: Cloud) -> str:
    (acl,) = (each for each in cloud.listed("network_acls", "NetworkAcls") if each["IsDefault"])
    if (number := cloud.random.randrange(1, 130)) in {entry["RuleNumber"] for entry in acl["Entries"]}:
        raise NotApplicableError
    return f"default ACL: {_denial(cloud, acl['NetworkAclId'], number)}"


def allow_list_acl(cloud: Cloud) -> str:
    """One direction lists the services and a range for replies, with a service sometimes forgotten."""
    (acl, title), egress = _new_acl(cloud), cloud.pick([True, False])
    _write_entry(cloud, acl, 100, not egress, "allow", ANYWHERE)
    listed = [(port, port) for port in SERVICE_PORTS if cloud.random.random() < 0.85] + [cloud.pick(REPLY_RANGES)]
    entries = [_write_entry(cloud, acl, 100 + n, egress, "allow", ANYWHERE, ports) for n, ports in enumerate(listed)]
    return title + "; ".join(entries)


RULES = [revoke_rule, add_rule, rewrite_rule, narrow_egress]
ACLS = [deny_in_new_acl, deny_in_default_acl, allow_list_acl]
