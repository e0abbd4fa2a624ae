"""Reading DescribeInstances' answer, in place of the SDK and with the same result.

The SDK first holds the whole document as a tree, and then looks in each element for every member that it could have.
With a thousand instances, that costs more than all else that grows with a cluster.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import cache
from http import HTTPStatus
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse, tostring

EVENT = "before-parse.ec2.DescribeInstances"
# Instances are much alike, so most of their texts can be shared.
_SCALARS = {"string": sys.intern, "boolean": "true".__eq__, "integer": int, "long": int}


def read_reservations(
    parse_time: Callable[[str], Any],
    operation_model: Any,
    response_dict: dict[str, Any],
    customized_response_dict: dict[str, Any],
    **_: Any,
) -> None:
    """Take the reservations out of the answer. The rest is left to the SDK, and so is an answer that is unusual."""
    if response_dict["status_code"] != HTTPStatus.OK:
        return
    shape = operation_model.output_shape.members["Reservations"].member
    scalars = {**_SCALARS, "timestamp": parse_time}
    reservations = []
    try:
        for __, node in iterparse(BytesIO(response_dict["body"])):
            # `item` has the answer's namespace before it.
            if node.tag.endswith("item") and node.find(f"{node.tag[:-4]}reservationId") is not None:
                reservations.append(_value(node, shape, scalars))
                node.clear()
    except (ParseError, KeyError, ValueError):
        return
    # The root is the last element to end.
    listed = node.find("{*}reservationSet")
    if listed is not None and len(listed) == len(reservations):
        node.remove(listed)
        response_dict["body"] = tostring(node)
        customized_response_dict["Reservations"] = reservations


def _value(node: Element, shape: Any, scalars: Mapping[str, Any]) -> Any:
    kind = shape.type_name
    if kind == "list":
        return [_value(child, shape.member, scalars) for child in node]
    if kind != "structure":
        return scalars[kind](node.text or "")
    parsed = {}
    for child in node:
        if name := _member_name(shape, child.tag):
            parsed[name] = _value(child, shape.members[name], scalars)
    return parsed


@cache
def _member_name(shape: Any, tag: str) -> str:
    """Return nothing for an element that is newer than the SDK."""
    names = {member.serialization.get("name", name): name for name, member in shape.members.items()}
    return str(names.get(tag.rpartition("}")[2], ""))
