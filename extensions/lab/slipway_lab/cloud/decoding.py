"""Finds the service, action and parameters in an HTTP request."""

import json
import re
from dataclasses import replace
from typing import Any

from botocore.model import OperationNotFoundError
from moto.core.parse import PROTOCOL_PARSERS
from moto.core.request import Request as MotoRequest
from moto.core.routing import get_service_router
from werkzeug.exceptions import NotFound

from . import simulator
from .errors import AwsError, require
from .messages import Json, Request
from .signature import Signature

_CLASSIC_API_VERSION = "2012-06-01"
_BUCKET_HOST = re.compile(r"(.+)\.s3(?:[.-][a-z0-9-]+)*\.amazonaws\.")


def service_of(request: Request, signature: Signature | None) -> str:
    """Return the service under boto3's name for it."""
    if signature is None:
        return next((name for name in simulator.DECODED_SERVICES if request.host.startswith(f"{name}.")), "s3")
    if signature.service == "elasticloadbalancing":
        return "elb" if request.form.get("Version") == _CLASSIC_API_VERSION else "elbv2"
    return signature.service


def in_path_style(request: Request) -> Request:
    bucket = _BUCKET_HOST.match(request.host)
    return replace(request, path=f"/{bucket[1]}{request.path}") if bucket else request


def decode(service: str, request: Request) -> tuple[str, Json]:
    try:
        if service == "s3":
            operation, labels = _route(service, request)
            return operation.name, request.query | labels
        if service == "route53":
            operation, labels = _route(service, request)
            return operation.name, _parse(operation, request, request.query, labels)
        if service in simulator.DECODED_SERVICES:
            operation = simulator.operation_model(service, request.form.get("Action", ""))
            return operation.name, _parse(operation, request, request.form, {})
        if "x-amz-target" in request.headers:
            return request.headers["x-amz-target"].rpartition(".")[2], json.loads(request.body or "{}")
    except (NotFound, OperationNotFoundError) as error:
        raise AwsError("InvalidAction", f"The request names no action of {service}.") from error
    except (ValueError, SyntaxError) as error:
        raise AwsError("InvalidParameterValue", f"The request cannot be read: {error}") from error
    return request.form.get("Action", request.method.title()), {}


def _route(service: str, request: Request) -> tuple[Any, Json]:
    return get_service_router(service).match(MotoRequest(simulator.environ(request)))


def _parse(operation: Any, request: Request, values: dict[str, str], labels: Json) -> Json:
    parser: Any = PROTOCOL_PARSERS[operation.service_model.protocol](operation)
    parts = {"values": values, "headers": request.headers, "body": request.body, "url_params": labels}
    params: Json = parser.parse(parts | {"method": request.method, "url_path": request.path})
    shape = operation.input_shape
    code = "MissingParameter" if operation.service_model.protocol == "ec2" else "ValidationError"
    for name in shape.required_members if shape else []:
        if shape.members[name].type_name == "list":
            params.setdefault(name, [])
        elif shape.members[name].type_name == "structure":
            params.setdefault(name, {})
        require(name in params, code, f"The request lacks {name}.")
    return params
