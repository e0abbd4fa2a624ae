"""The description that apply and Terraform share for each EC2 resource that one call creates."""

from dataclasses import dataclass
from typing import Any

from ....core.references import Pending


@dataclass(frozen=True)
class Resource:
    """`AwsContext.ensure` sends it, and `terraform.plain.add_resource` translates it."""

    # A key of `live.ec2.KINDS`.
    kind: str
    name: str
    # The reference that stands for its id.
    id: Pending
    # The parameters of the call that creates it. None is left out.
    request: dict[str, Any]
    tags: dict[str, str]
