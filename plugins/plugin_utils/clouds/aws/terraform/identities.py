"""IAM roles, the OIDC provider and the SSH key pair."""

from ....core.references import Pending, reference
from ....manifest.spec import Cluster
from ....model.names import key_pair_name, owned_tags, short_hash
from ....model.plan import Plan
from ....provider.terraform.hcl import Call
from ....provider.terraform.module import KEY_PAIR, Module, ignoring
from ..model.iam import SERVICE_ACCOUNT_TAG, IamRole, provider_arn
from ..model.resources import aws_resources


def profile(name: str) -> Pending:
    return reference("instance_profile", name)


def add_identities(module: Module, plan: Plan) -> None:
    cluster = plan.cluster
    module.expressions |= {profile(group.instance_profile): group.instance_profile for group in cluster.groups}
    for role in aws_resources(plan).roles:
        _role(module, role)
    _key_pair(module, cluster)
    if cluster.iam.audiences:
        provider = module.resource(
            "aws_iam_openid_connect_provider",
            cluster.name,
            provider_arn(cluster),
            url=cluster.iam.issuer,
            client_id_list=set(cluster.iam.audiences),
            tags=owned_tags(cluster, cluster.name),
        )
        module.output("iam_openid_connect_provider_arn", provider.dot("arn"))
        module.output("iam_openid_connect_provider_issuer", cluster.iam.issuer.removeprefix("https://"))


def _role(module: Module, resource: IamRole) -> None:
    name = resource.name
    tags = resource.tags
    role = module.resource(
        "aws_iam_role",
        name,
        name,
        name=name,
        assume_role_policy=Call("jsonencode", resource.trust),
        permissions_boundary=resource.permissions_boundary or None,
        tags=tags,
        # A boundary that the manifest does not name may be the organisation's, and stays.
        lifecycle=None if resource.permissions_boundary else ignoring("permissions_boundary"),
    )
    role_name = role.dot("name")
    for title, policy in resource.inline_policies.items():
        text = Call("jsonencode", policy)
        module.resource("aws_iam_role_policy", title, f"{name}:{title}", name=title, role=role_name, policy=text)
    for arn in dict.fromkeys(resource.managed_policies):
        title = f"{name}-{short_hash(arn)}"
        module.resource("aws_iam_role_policy_attachment", title, f"{name}/{arn}", role=role_name, policy_arn=arn)
    if resource.for_machines:
        made = module.resource("aws_iam_instance_profile", name, name, name=name, role=role_name, tags=tags)
        module.expressions[profile(name)] = made.dot("name")
        whose = name.partition(".")[0]
    else:
        whose = "-".join(tags[f"{SERVICE_ACCOUNT_TAG}/{key}"] for key in ("namespace", "name"))
    module.output(f"{whose}_role_arn", role.dot("arn"))
    module.output(f"{whose}_role_name", role_name)


def _key_pair(module: Module, cluster: Cluster) -> None:
    name = module.expressions[KEY_PAIR] = key_pair_name(cluster)
    if cluster.ssh.public_key:
        module.expressions[KEY_PAIR] = module.resource(
            "aws_key_pair",
            name.replace(":", ""),
            name,
            key_name=name,
            public_key=cluster.ssh.public_key.strip(),
            tags=owned_tags(cluster, cluster.name),
            # An import does not read the key, and the name has its fingerprint.
            lifecycle=ignoring("public_key"),
        ).dot("key_name")
