"""How an add-on's pod gets to the cloud: its role, where it runs for that, and the proxy."""

from __future__ import annotations

from base64 import b64encode

from ....module_utils.common.contract.paths import LOOPBACK
from ...clouds.aws.manifest.iam import DEFAULT_AUDIENCE
from ...clouds.aws.model.partitions import partition_of
from ...clouds.aws.model.statements import Policy
from ...core import ports, references
from ...manifest.spec import Cluster, Proxy, Role, ServiceAccountRole
from ..names import service_account_role_name
from .declaration import NAMESPACE, ON_MEMBERS, AddOn, AwsAccess, Object, Workload, patch, variables
from .needs import has_own_role, runs_on

TOKEN_FOLDER = "/var/run/secrets/amazonaws.com"
MEMBERS_TAINTS = [{"key": key, "operator": "Exists"} for key in (*ON_MEMBERS, "CriticalAddonsOnly")]


def account_roles(cluster: Cluster, addons: list[AddOn]) -> list[ServiceAccountRole]:
    return [_role(addon.aws) for addon in addons if addon.aws and has_own_role(cluster, addon.aws)]


def machine_statements(cluster: Cluster, addons: list[AddOn], role: Role) -> list[Policy]:
    statements: list[Policy] = []
    for access in (addon.aws for addon in addons if addon.aws and not has_own_role(cluster, addon.aws)):
        if role in runs_on(cluster, access):
            statements += [statement for statement in access.statements if statement not in statements]
    return statements


def _role(access: AwsAccess) -> ServiceAccountRole:
    return ServiceAccountRole(access.account, NAMESPACE, list(access.statements), ())


def access_patches(cluster: Cluster, addon: AddOn) -> list[Object]:
    proxied = [_through_proxy(cluster.proxy, addon, addon.caller)] if cluster.proxy and addon.caller else []
    return [*_aws_patches(cluster, addon.aws), *proxied]


def _aws_patches(cluster: Cluster, access: AwsAccess | None) -> list[Object]:
    if access is None or access.caller is None:
        return []
    region = {"AWS_REGION": cluster.region, "AWS_STS_REGIONAL_ENDPOINTS": "regional"}
    patches = [access.caller.patch(env=variables(region))]
    if has_own_role(cluster, access):
        patches.append(_web_identity(cluster, access, access.caller))
    if access.account and runs_on(cluster, access) == (Role.CONTROL_PLANE,):
        patches += on_members(access.caller)
    return patches


def proxy_secrets(cluster: Cluster, addon: AddOn) -> list[Object]:
    if not (cluster.proxy and addon.caller):
        return []
    metadata = {"name": f"{addon.name}-proxy", "namespace": addon.namespace}
    data = {"url": b64encode(cluster.proxy.secret_url.encode()).decode()}
    return [{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}]


def _web_identity(cluster: Cluster, access: AwsAccess, caller: Workload) -> Object:
    name = service_account_role_name(cluster, _role(access))
    arn = references.Pending(f"arn:{partition_of(cluster.region).name}:iam::{references.ACCOUNT}:role/{name}")
    token = {"serviceAccountToken": {"audience": DEFAULT_AUDIENCE, "expirationSeconds": 86400, "path": "token"}}
    return caller.patch(
        pod={"volumes": [{"name": "aws-token", "projected": {"sources": [token]}}]},
        volumeMounts=[{"name": "aws-token", "mountPath": TOKEN_FOLDER, "readOnly": True}],
        env=variables({"AWS_ROLE_ARN": arn, "AWS_WEB_IDENTITY_TOKEN_FILE": f"{TOKEN_FOLDER}/token"}),
    )


def on_members(caller: Workload) -> list[Object]:
    """The metadata service answers one hop only, so a pod gets the member's role only on the member's network."""
    api = variables({"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": ports.API})
    pod = {"hostNetwork": True, "dnsPolicy": "Default", "nodeSelector": ON_MEMBERS}
    if caller.kind == "DaemonSet":
        return [caller.patch(pod=pod, env=api)]
    pod["tolerations"] = MEMBERS_TAINTS
    # A new pod finds its ports free only once the old one is gone.
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    return [caller.patch(pod=pod, env=api), patch(caller.kind, caller.name, spec={"strategy": strategy})]


def _through_proxy(proxy: Proxy, addon: AddOn, caller: Workload) -> Object:
    secret = {"secretKeyRef": {"name": f"{addon.name}-proxy", "key": "url"}}
    env = [{"name": name, "value": None, "valueFrom": secret} for name in ("HTTP_PROXY", "HTTPS_PROXY")]
    excluded = variables({"NO_PROXY": [*proxy.excludes, ".svc"]})
    # The annotation restarts the pods when the proxy moves.
    return caller.patch(annotations={"slipway/proxy": proxy.url}, env=[*env, *excluded])
