"""Writes results and errors as each AWS protocol does."""

import base64
import json
import uuid
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from . import simulator
from .errors import AwsError
from .messages import Json, Response


def encode_result(service: str, action: str, result: Json) -> Response:
    operation = simulator.operation_model(service, action)
    shape, protocol = operation.output_shape, operation.service_model.protocol
    content = "".join(_members(result, shape)) if shape else ""
    if protocol == "ec2":
        content = f"<requestId>{uuid.uuid4()}</requestId>{content}"
    elif protocol == "query":
        metadata = f"<ResponseMetadata><RequestId>{uuid.uuid4()}</RequestId></ResponseMetadata>"
        content = f"<{action}Result>{content}</{action}Result>{metadata}"
    namespace = operation.metadata.get("xmlNamespace")
    attributes = f' xmlns="{namespace}"' if namespace else ""
    response = _xml(
        operation.http.get("responseCode", 200), f"<{action}Response{attributes}>{content}</{action}Response>"
    )
    if protocol == "rest-xml" and "Location" in result:
        response.headers["Location"] = result["Location"]
    return response


def encode_error(service: str, error: AwsError) -> Response:
    fields = f"<Code>{error.code}</Code><Message>{escape(error.message)}</Message>"
    if service == "ec2":
        return _xml(error.status, f"<Response><Errors><Error>{fields}</Error></Errors></Response>")
    if service == "s3":
        return _xml(error.status, f"<Error>{fields}</Error>")
    if service in simulator.DECODED_SERVICES:
        return _xml(error.status, f"<ErrorResponse><Error><Type>Sender</Type>{fields}</Error></ErrorResponse>")
    body = json.dumps({"__type": error.code, "message": error.message}).encode()
    return Response(error.status, body, {"Content-Type": "application/x-amz-json-1.1"})


def _xml(status: int, document: str) -> Response:
    return Response(
        status, f'<?xml version="1.0" encoding="UTF-8"?>\n{document}'.encode(), {"Content-Type": "text/xml"}
    )


def _members(value: Json, shape: Any) -> Iterator[str]:
    members = shape.members
    for name, item in value.items():
        if item is not None and name in members and "location" not in members[name].serialization:
            yield _element(members[name].serialization.get("name", name), item, members[name])


def _element(tag: str, value: Any, shape: Any) -> str:
    kind = shape.type_name
    if kind == "structure":
        content = "".join(_members(value, shape))
    elif kind == "list":
        item_tag = shape.member.serialization.get("name", "member")
        content = "".join(_element(item_tag, item, shape.member) for item in value)
    elif kind == "map":
        pairs = (_element("key", key, shape.key) + _element("value", item, shape.value) for key, item in value.items())
        content = "".join(f"<entry>{pair}</entry>" for pair in pairs)
    elif kind == "boolean":
        content = "true" if value else "false"
    elif kind == "timestamp":
        content = f"{value:%Y-%m-%dT%H:%M:%S}.{value.microsecond // 1000:03}Z"
    elif kind == "blob":
        content = base64.b64encode(value).decode()
    else:
        content = escape(str(value))
    return f"<{tag}>{content}</{tag}>"
