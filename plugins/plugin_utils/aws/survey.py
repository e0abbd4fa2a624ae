"""Look up all that the manifest takes for granted, before anything is written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from ...module_utils.aws.batches import filters
from ...module_utils.aws.load_balancers.network import describe_network
from ...module_utils.aws.records.model import Zone
from ...module_utils.aws.session import Aws, AwsError, Json
from ...module_utils.errors import SlipwayError
from ..manifest.findings import Findings
from ..model import references
from ..model.flows import API_BALANCER
from ..model.names import short_name
from ..model.plan import Plan, build_plan
from ..model.references import Values
from ..settings import Settings
from ..waiting import together
from .entrances import describe_classic
from .images import ARCHITECTURES, find_image
from .machines import describe_groups
from .shared_network import survey_network
from .zone import cluster_zone


@dataclass
class Survey:
    plan: Plan
    values: Values
    zone: Zone | None = None
    shared_subnets: dict[str, Json] = field(default_factory=dict)
    groups: dict[str, Json] = field(default_factory=dict)


@contextmanager
def reported(findings: Findings, code: str, field_path: str) -> Iterator[None]:
    """Turn a failed look-up into a finding, so that one run reports them all."""
    try:
        yield
    except SlipwayError as error:
        findings.error(code, field_path, str(error))


def survey_account(aws: Aws, account: str, plan: Plan, settings: Settings, findings: Findings) -> Survey:
    survey = Survey(_with_live_balancer_class(aws, plan, settings, findings), Values({references.ACCOUNT: account}))

    def zone() -> None:
        with reported(findings, "zone", "spec.dnsZone"):
            survey.zone = cluster_zone(aws, plan) if plan.records else None

    def network() -> None:
        survey.shared_subnets = survey_network(aws, survey.plan, survey.values, findings)

    def groups() -> None:
        survey.groups = describe_groups(aws, plan.cluster.name)
        for name in sorted(set(survey.groups) - {group.name for group in plan.aws.groups}):
            findings.warning("unlisted-group", name, "This group is not in the manifest, and is left running.")

    images = dict.fromkeys(group.image for group in plan.cluster.groups)
    together(
        zone,
        network,
        groups,
        partial(_zones, aws, plan, findings),
        partial(_certificate, aws, plan, findings),
        partial(_security_groups, aws, plan, findings),
        *(partial(_image, aws, survey, image, findings) for image in images),
    )
    return survey


def _with_live_balancer_class(aws: Aws, plan: Plan, settings: Settings, findings: Findings) -> Plan:
    balancer = plan.cluster.api.balancer
    if balancer is None:
        return plan
    name = short_name(API_BALANCER, plan.cluster.name)
    if balancer.stated_class == "classic":
        other = "Network" if describe_network(aws, name) else ""
    else:
        other = "Classic" if describe_classic(aws, name) else ""
    if other and balancer.stated_class:
        message = f"A {other} balancer serves this cluster, and Slipway cannot move it to another. Set class: {other}."
        findings.error("unchangeable", "spec.api.loadBalancer.class", message)
    return build_plan(plan.cluster, settings, classic_in_service=True) if other == "Classic" else plan


def _image(aws: Aws, survey: Survey, name: str, findings: Findings) -> None:
    with reported(findings, "image", "spec.image"):
        image = find_image(aws, name)
        for group in survey.plan.cluster.groups:
            if group.image != name:
                continue
            survey.values[references.image(group.name)] = image["ImageId"]
            survey.values[references.root_device(group.name)] = image["RootDeviceName"]
            if ARCHITECTURES.get(image["Architecture"]) != group.architecture:
                message = f"{name} is for {image['Architecture']}, but {group.machine_type} is {group.architecture}."
                findings.error("image", "spec.image", f"{message} Change one.", f"InstanceGroup/{group.name}")


def _zones(aws: Aws, plan: Plan, findings: Findings) -> None:
    known = sorted(zone["ZoneName"] for zone in aws.call("ec2", "describe_availability_zones")["AvailabilityZones"])
    for index, subnet in enumerate(plan.cluster.network.subnets):
        if subnet.zone not in known:
            message = f"This account has no zone {subnet.zone}. Choose from {', '.join(known)}."
            findings.error("missing", f"spec.subnets[{index}].zone", message)


def _certificate(aws: Aws, plan: Plan, findings: Findings) -> None:
    arn = plan.cluster.api.balancer.certificate if plan.cluster.api.balancer else ""
    if ":acm:" not in arn:
        return
    try:
        in_region = arn.split(":")[3] == aws.region
        state = (
            aws.call("acm", "describe_certificate", CertificateArn=arn)["Certificate"]["Status"] if in_region else ""
        )
    except AwsError as error:
        if error.code != "ResourceNotFoundException":
            raise
        state = ""
    if state != "ISSUED":
        found = f"This certificate is {state}" if state else f"{aws.region} has no such certificate"
        findings.error("certificate", "spec.api.loadBalancer.sslCertificate", f"{found}. Name an issued one.")


def _security_groups(aws: Aws, plan: Plan, findings: Findings) -> None:
    on_balancers = {group for balancer in plan.balancers for group in balancer.spec.additional_security_groups}
    named = sorted(on_balancers.union(*(group.additional_security_groups for group in plan.cluster.groups)))
    if not named:
        return
    found = aws.pages("ec2", "describe_security_groups", "SecurityGroups", Filters=filters({"group-id": named}))
    for group in sorted(set(named) - {one["GroupId"] for one in found}):
        findings.error("missing", group, "There is no such security group. Correct additionalSecurityGroups.")
