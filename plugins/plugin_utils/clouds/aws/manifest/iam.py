"""What the manifest adds to the machines' IAM roles, and the roles and token issuer of service accounts."""

import json
from collections.abc import Iterator
from typing import Any

from ....manifest.buckets import bucket_location
from ....manifest.cluster import STATED_ISSUER
from ....manifest.groups import ROLES
from ....manifest.network import DNS_NAME
from ....manifest.section import Section
from ....manifest.spec import Group, Iam, Network, Role, ServiceAccountRole, StoreLocation
from ..partitions import bucket_url

DEFAULT_AUDIENCE = "amazonaws.com"
SERVICE_ACCOUNTS = "iam.serviceAccountExternalPermissions"


def read_iam(
    spec: Section, region: str, network: Network, groups: tuple[Group, ...], state_store: StoreLocation
) -> Iam:
    statements: dict[Role, list[dict[str, object]]] = {}
    for key, role, text in _by_role(spec, "additionalPolicies", groups):
        statements.setdefault(role, []).extend(_statements(spec, key, text))
    managed: dict[Role, tuple[str, ...]] = {}
    for key, role, arns in _by_role(spec, "externalPolicies", groups):
        managed[role] = (*managed.get(role, ()), *_policy_arns(spec, key, arns))
    discovery = spec.child("serviceAccountIssuerDiscovery")
    store = _discovery_store(discovery, state_store)
    audiences = _audiences(discovery)
    accounts = _service_accounts(spec)
    issuer = spec.text(STATED_ISSUER)
    if issuer and (store or audiences or accounts):
        spec.matching(STATED_ISSUER, r"https://[\w.-]+(/[\w./=+@~-]*)?", "an https URL with no port, which IAM needs")
    elif store:
        issuer = bucket_url(store.bucket, store.path, region, dual_stack=network.ipv6_only)
    elif (audiences or accounts) and not discovery.text("discoveryStore"):
        message = "IAM trusts service accounts only if it can read their issuer's keys. Write s3://BUCKET/PATH here."
        discovery.error("discoveryStore", "missing", message)
    return Iam(
        pulls_from_ecr=spec.get("iam.allowContainerRegistry", False),
        permissions_boundary=spec.matching("iam.permissionsBoundary", r"arn:\S+", "a policy's ARN"),
        statements=statements,
        managed_policies=managed,
        issuer=issuer,
        discovery_store=store,
        audiences=audiences,
        service_accounts=accounts,
    )


def _discovery_store(discovery: Section, state_store: StoreLocation) -> StoreLocation | None:
    url = discovery.text("discoveryStore")
    store = bucket_location(url)
    if url and store is None:
        discovery.error("discoveryStore", "value", f"Slipway cannot publish keys in {url}. Write s3://BUCKET/PATH.")
    elif store and _overlap(store, state_store):
        message = (
            f"Everyone must be able to read {url}, and it overlaps {state_store.url}, which holds the cluster's keys. "
            "Use another bucket."
        )
        discovery.error("discoveryStore", "public-store", message)
    return store


def _overlap(first: StoreLocation, second: StoreLocation) -> bool:
    outer, inner = sorted(f"{location.url.rstrip('/')}/" for location in (first, second))
    return inner.startswith(outer)


def _audiences(discovery: Section) -> tuple[str, ...]:
    additional = discovery.texts("additionalAudiences")
    if discovery.get("enableAWSOIDCProvider"):
        return tuple(dict.fromkeys((DEFAULT_AUDIENCE, *additional)))
    if additional:
        discovery.warning("additionalAudiences", "no-effect", "These count only with enableAWSOIDCProvider.")
    return ()


def _service_accounts(spec: Section) -> tuple[ServiceAccountRole, ...]:
    roles: dict[tuple[str, str], ServiceAccountRole] = {}
    for entry in spec.children(SERVICE_ACCOUNTS):
        entry.required("name", "Name the service account.")
        entry.required("namespace", "Name its namespace.")
        name = entry.matching("name", DNS_NAME, "a service account's name")
        namespace = entry.matching("namespace", r"[a-z0-9*-]{1,63}", "a namespace, or a pattern with *")
        inline = entry.text("aws.inlinePolicy")
        arns = entry.get("aws.policyARNs", [])
        if not inline and not arns:
            entry.error("aws", "missing", "The role would have no rights. Give it policyARNs or an inlinePolicy.")
        if (name, namespace) in roles:
            entry.error("name", "duplicate", "This service account is listed twice. Merge the entries.")
        statements = _statements(entry, "aws.inlinePolicy", inline) if inline else []
        managed = _policy_arns(entry, "aws.policyARNs", arns)
        if name and namespace:
            roles[name, namespace] = ServiceAccountRole(name, namespace, statements, managed)
    return tuple(roles.values())


def _policy_arns(section: Section, key: str, arns: Any) -> tuple[str, ...]:
    if isinstance(arns, list) and all(isinstance(arn, str) and arn.startswith("arn:") for arn in arns):
        return tuple(dict.fromkeys(arns))
    section.error(key, "type", "This must be a list of policy ARNs, such as arn:aws:iam::aws:policy/NAME.")
    return ()


def _by_role(spec: Section, field: str, groups: tuple[Group, ...]) -> Iterator[tuple[str, Role, Any]]:
    roles = {name.lower(): role for name, role in ROLES.items()}
    for name, value in spec.get(field, {}).items():
        key = f"{field}.{name}"
        role = roles.get(name.lower())
        if role is None:
            spec.error(key, "value", "This is not a role. Choose control-plane, apiserver, node or bastion.")
        elif value:
            if any(group.role == role and group.instance_profile for group in groups):
                spec.warning(key, "no-effect", "A group with its own iam.profile does not get this. Add it there.")
            yield key, role, value


def _statements(spec: Section, key: str, text: Any) -> list[dict[str, object]]:
    advice = "Write a JSON list of statements, each with an Effect, as one block of text."
    try:
        statements = json.loads(text)
    except json.JSONDecodeError as error:
        spec.error(key, "policy", f"This is not JSON: {error.msg}, on its line {error.lineno}. {advice}")
        return []
    except (TypeError, ValueError, RecursionError):
        statements = None
    if not isinstance(statements, list) or not all(isinstance(item, dict) and "Effect" in item for item in statements):
        spec.error(key, "policy", f"This is not a list of statements. {advice}")
        return []
    return statements
