"""All that an account holds, read with the plain SDK; and site.yml and destroy.yml as runs that can be cut off."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.apply import apply_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.destroy.destroy import destroy_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import LATEST, Lock
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.runs import Runner

from support.aws_account import Account, Json, quiet

THIS_RUN = Runner.of(os.getpid(), "pytest")
_EC2 = (
    "vpcs subnets internet_gateways egress_only_internet_gateways addresses nat_gateways route_tables dhcp_options "
    "network_interfaces volumes launch_templates security_groups security_group_rules key_pairs vpc_endpoints"
)
_ID = re.compile(r"\b([a-z]+(?:-[a-z]+)*)-[0-9a-f]{8,17}\b")
_VARYING = re.compile(
    r"(?<=/)[0-9a-f]{16}\b|[\w-]+\.[\w.-]*(elb|compute)[\w.-]*\.(com|internal)|\b\d+(\.\d+){3}\b(?!/\d\d?\b(?<!/32))"
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\bA[A-Z0-9]{19,20}\b|\b[23][0-9a-f]{3}(:[0-9a-f]{0,4}){3,7}"
)
_DROPPED = re.compile(
    r"^(Id|RoleId|InstanceProfileId)$|Time$|Date$|MacAddress|ClientToken|UserData|VersionDescription|RoleLastUsed|ReservationId"
)


def site(account: Account, text: str, runner: Runner = THIS_RUN, **more: Any) -> list[str]:
    settings, findings, locks = replace(account.settings, manifest_text=text, **more), Findings(), []

    def open_lock(store: Any) -> Lock:
        locks.append(Lock(store, runner))
        return locks[0]

    outcome = apply_plan(require_plan(settings), settings, findings, check=False, say=quiet, open_lock=open_lock)
    locks[0].release()
    return list(map(str, outcome.changes))


def destroy(account: Account, text: str, runner: Runner = THIS_RUN, check: bool = False, **more: Any) -> list[str]:
    settings = replace(account.settings, manifest_text=text)
    plan = require_plan(settings)
    settings = replace(settings, **{"confirm": plan.cluster.name, **more})
    account.cloud.clear_calls()
    outcome = destroy_cluster(plan, settings, check=check, say=quiet, open_lock=partial(Lock, runner=runner))
    return list(map(str, outcome.changes))


@contextmanager
def unchanged(account: Account) -> Iterator[None]:
    before = description(account)
    yield
    assert description(account) == before


def description(account: Account) -> dict[str, list[str]]:
    """What has ended is left out, since AWS lists it for a while."""
    return {
        kind: sorted(json.dumps(one, sort_keys=True, default=str) for one in found) for kind, found in _read(account)
    }


def shape(account: Account) -> dict[str, list[str]]:
    """The description without what AWS chooses: an id gives way to its resource's name."""
    found, names = dict(_read(account)), {}
    for kind in (*_EC2.split(), "instances"):
        for one in found[kind]:
            name = next((tag["Value"] for tag in one.get("Tags") or one.get("TagSet", []) if tag["Key"] == "Name"), "")
            key = "AllocationId" if kind == "addresses" else kind.title().replace("_", "")[:-1] + "Id"
            names[one.get(key) or one.get("GroupId" if kind == "security_groups" else "")] = name

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items() if not _DROPPED.search(key)}
        if isinstance(value, list):
            return sorted(map(plain, value), key=partial(json.dumps, sort_keys=True))
        text = _ID.sub(lambda match: f"{match[1]}:{names.get(match[0], '')}", _VARYING.sub("*", str(value)))
        return ",".join(sorted(text.split(",")))

    # A node config is the same in every account; the other files hold addresses.
    found["objects"] = [{"Key": one["Key"]} for one in found["objects"] if not one["Key"].endswith(LATEST)]
    return {kind: sorted(json.dumps(plain(one), sort_keys=True) for one in listed) for kind, listed in found.items()}


def _read(account: Account) -> Iterator[tuple[str, list[Json]]]:
    def listed(service: str, operation: str, **parameters: Any) -> list[Any]:
        answer = getattr(account.client(service), operation)(**parameters)
        return next((value for value in answer.values() if isinstance(value, list)), [])

    ec2, elb, elbv2, iam = (partial(listed, service) for service in ("ec2", "elb", "elbv2", "iam"))
    for kind in _EC2.split():
        yield kind, [one for one in ec2(f"describe_{kind}") if one.get("State") != "deleted"]
    instances = (one for reservation in ec2("describe_instances") for one in reservation["Instances"])
    yield "instances", [one for one in instances if one["State"]["Name"] != "terminated"]
    versions = (
        ec2("describe_launch_template_versions", LaunchTemplateId=one["LaunchTemplateId"])
        for one in ec2("describe_launch_templates")
    )
    yield "template versions", [one for found in versions for one in found]
    yield "groups", listed("autoscaling", "describe_auto_scaling_groups")
    yield (
        "classic balancers",
        [
            one
            | {"Tags": elb("describe_tags", LoadBalancerNames=[one["LoadBalancerName"]])}
            | account.client("elb").describe_load_balancer_attributes(LoadBalancerName=one["LoadBalancerName"])[
                "LoadBalancerAttributes"
            ]
            for one in elb("describe_load_balancers")
        ],
    )
    for kind, key, details in (
        ("load_balancers", "LoadBalancerArn", ("listeners", "load_balancer_attributes")),
        ("target_groups", "TargetGroupArn", ("target_health", "target_group_attributes")),
    ):
        yield (
            kind,
            [
                one
                | {"Tags": elbv2("describe_tags", ResourceArns=[one[key]])}
                | {detail: elbv2(f"describe_{detail}", **{key: one[key]}) for detail in details}
                for one in elbv2(f"describe_{kind}")
            ],
        )
    details = ("list_role_tags", "list_role_policies", "list_attached_role_policies")
    yield "roles", [one | {d: iam(d, RoleName=one["RoleName"]) for d in details} for one in iam("list_roles")]
    yield "profiles", iam("list_instance_profiles")
    yield "providers", iam("list_open_id_connect_providers")
    zones = [zone["Id"] for zone in listed("route53", "list_hosted_zones")]
    yield (
        "records",
        [one for zone in zones for one in listed("route53", "list_resource_record_sets", HostedZoneId=zone)],
    )
    yield "zone associations", [one for zone in zones for one in listed("route53", "get_hosted_zone", Id=zone)]
    buckets = [bucket["Name"] for bucket in listed("s3", "list_buckets")]
    files = (one for bucket in buckets for one in listed("s3", "list_objects_v2", Bucket=bucket))
    yield "objects", [{"Key": one["Key"], "ETag": one["ETag"]} for one in files]
