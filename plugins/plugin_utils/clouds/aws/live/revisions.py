"""kOps adds a security group to a Network balancer by making another, under a name that holds a revision."""

from .....module_utils.aws.batches import batched
from .....module_utils.aws.load_balancers.network import all_balancers
from .....module_utils.aws.session import Aws
from .....module_utils.aws.tags import tag_dict
from ....manifest.spec import Cluster
from ....model.names import short_name

REVISION_TAG = "kops.k8s.io/revision"
TAGGED_IN_A_CALL = 20
# What a name keeps of the first one when it gains a revision.
_STEM = 25


def revisions_of(aws: Aws, cluster: Cluster, role: str) -> list[str]:
    """Return the revision of each of the cluster's balancers with this role, oldest first. The first one's is empty."""
    stem = short_name(role, cluster.name)[:_STEM]
    arns = [live["LoadBalancerArn"] for live in all_balancers(aws) if live["LoadBalancerName"].startswith(stem)]
    answers = (aws.call("elbv2", "describe_tags", ResourceArns=batch) for batch in batched(arns, TAGGED_IN_A_CALL))
    tags = (tag_dict(entry["Tags"]) for answer in answers for entry in answer["TagDescriptions"])
    return sorted(own.get(REVISION_TAG, "") for own in tags if own.get("Name") == f"{role}.{cluster.name}")
