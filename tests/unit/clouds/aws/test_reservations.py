"""The SDK's own parser is the judge."""

import botocore.session
import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.aws.reservations import read_reservations
from botocore.parsers import create_parser
from botocore.utils import parse_timestamp

SAMPLES = {"string": " a &amp; é ", "boolean": "true", "integer": "7", "long": "8", "timestamp": "2026-01-02T03:04:05Z"}
NAMESPACE = "http://ec2.amazonaws.com/doc/2016-11-15"


@pytest.fixture(scope="module")
def operation():
    return botocore.session.Session().get_service_model("ec2").operation_model("DescribeInstances")


def filled(shape):
    """Return XML with every member, and with one that the SDK does not know."""
    if shape.type_name == "list":
        return f"\n<item>{filled(shape.member)}</item>\n" * 2
    if shape.type_name != "structure":
        return SAMPLES[shape.type_name]
    tags = {member.serialization["name"]: member for member in shape.members.values()}
    return "".join(f"<{tag}>{filled(member)}</{tag}>\n" for tag, member in tags.items()) + "<newer><a>1</a></newer>"


def answer(content, namespace=NAMESPACE, status=200):
    body = f'<DescribeInstancesResponse xmlns="{namespace}">{content}</DescribeInstancesResponse>'
    return {"status_code": status, "headers": {}, "body": body.encode()}


@pytest.mark.parametrize("namespace", [NAMESPACE, f"{NAMESPACE}/", ""])
@pytest.mark.parametrize("edit", [("", ""), (">true<", ">false<"), (SAMPLES["string"], "")])
def test_every_member_is_read_as_the_sdk_reads_it(operation, namespace, edit):
    given = answer("<requestId>1</requestId>" + filled(operation.output_shape).replace(*edit), namespace)
    expected = create_parser("ec2").parse(dict(given), operation.output_shape)
    ours = {}
    read_reservations(parse_timestamp, operation, given, ours)
    assert len(ours["Reservations"]) == 2
    assert create_parser("ec2").parse(given, operation.output_shape) | ours == expected


@pytest.mark.parametrize(
    "given",
    [
        answer("<reservationSet/>", status=503),
        answer("<reservationSet>"),
        answer("<reservationSet><item><ownerId>1</ownerId></item></reservationSet>"),
        answer(""),
    ],
)
def test_an_unusual_answer_is_left_to_the_sdk(operation, given):
    passed, ours = dict(given), {}
    read_reservations(parse_timestamp, operation, passed, ours)
    assert (passed, ours) == (given, {})
