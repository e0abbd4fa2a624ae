"""Cuts any list into pages, as botocore's paginators expect them."""

from dataclasses import replace
from functools import cache

from botocore.exceptions import DataNotFoundError
from moto.core.utils import get_pagination_model

from .calls import Call, Rule
from .errors import require
from .messages import Json

_DEFAULT_SIZES = {"autoscaling": 50, "elb": 400, "elbv2": 400, "iam": 100, "route53": 100}
_EVERYTHING = 1_000_000
_TOKEN_PREFIX = "from-"


@cache
def _paginator(service: str, action: str) -> Json | None:
    try:
        paginator: Json = get_pagination_model(service).get(action, {})
    except DataNotFoundError:
        return None
    simple = all(isinstance(paginator.get(key), str) for key in ("input_token", "output_token", "result_key"))
    return paginator if simple else None


def answer_in_pages(call: Call, answer: Rule) -> Json:
    paginator = _paginator(call.service, call.action)
    if paginator is None:
        return answer(call)
    params = dict(call.params)
    token = params.pop(paginator["input_token"], "") or f"{_TOKEN_PREFIX}0"
    offset = token.removeprefix(_TOKEN_PREFIX)
    require(offset.isdigit(), "InvalidNextToken", f"The token {token} was not issued here.")
    asked = None
    if "limit_key" in paginator:
        asked, params[paginator["limit_key"]] = params.get(paginator["limit_key"]), _EVERYTHING
    size = min(int(asked or _DEFAULT_SIZES.get(call.service, _EVERYTHING)), call.page_cap or _EVERYTHING)
    if call.service == "ec2" and any(name.endswith("Ids") for name in params):
        require(not asked, "InvalidParameterCombination", "MaxResults cannot be used with a list of ids.")
        size = _EVERYTHING

    result = answer(replace(call, params=params))
    items = result.get(paginator["result_key"], [])
    start, end = int(offset), int(offset) + size
    more = end < len(items)
    result = result | {
        paginator["result_key"]: items[start:end],
        paginator["output_token"]: f"{_TOKEN_PREFIX}{end}" if more else None,
        "MaxItems": size,
    }
    if "more_results" in paginator:
        result[paginator["more_results"]] = more
    return result
