"""Cached reads of AWS."""

from collections.abc import Callable
from typing import Any

from .....module_utils.aws.errors import iam_action
from .....module_utils.aws.session import Aws, AwsError, Json
from ....prover.world import UnseenError
from ....provider.reader import CachingReader, T
from .ec2 import KINDS, Selection, filter_parameters


class Reader(CachingReader):
    def __init__(self, aws: Aws) -> None:
        super().__init__()
        self.aws = aws

    def call(self, service: str, operation: str, **parameters: Any) -> Json:
        return self._read(self.aws.call, service, operation, **parameters)

    def pages(self, service: str, operation: str, key: str, **parameters: Any) -> list[Json]:
        return self._read(self.aws.pages, service, operation, key, **parameters)

    def ec2(self, kind: str, selection: Selection) -> list[Json]:
        return self.pages("ec2", KINDS[kind].describe, KINDS[kind].list_key, **filter_parameters(kind, selection))

    def learn_vpc(self, description: Json) -> None:
        """Take a VPC as read, since it has just been found by its tags."""
        parameters = filter_parameters("vpc", {"vpc-id": description["VpcId"]})
        self._once(("ec2", KINDS["vpc"].describe, parameters), lambda: [description])

    def _read(self, send: Callable[..., T], service: str, operation: str, *more: str, **parameters: Any) -> T:
        def read() -> T:
            try:
                return send(service, operation, *more, **parameters)
            except AwsError as error:
                # An operator inside a VPC with no internet may not reach these, and can do without.
                if error.unreachable and service in ("kms", "route53"):
                    raise UnseenError(str(error)) from None
                if not error.denied:
                    raise
                name = self.aws.client(service).meta.method_to_api_mapping[operation]
                raise self._denial(iam_action(service, name)) from None

        return self._once((service, operation, parameters), read)
