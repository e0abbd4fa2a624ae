"""The user's own add-ons: the manifests of spec.addons, and the charts of slipway_addons."""

import json
import re
from typing import Any

from ..core.findings import Findings
from .addons_spec import Chart
from .section import Section
from .software import IMAGE, URL

VARIABLE = "slipway_addons"
LOCATION = rf"{URL}|s3://[a-z0-9.-]+/\S+|file:///\S.*"
_LABEL = r"[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?"
_TEXTS = {
    "name": (_LABEL, "up to 53 lower-case letters, digits and dashes"),
    "chart": (URL, "the HTTP or HTTPS URL of a packaged chart, with no password in it"),
    "sha256": (r"([0-9a-f]{64})?", "64 hexadecimal digits"),
    "namespace": (_LABEL, "a namespace's name"),
}
_DEFAULTS: dict[str, Any] = {"sha256": "", "namespace": "kube-system", "values": {}, "images": []}


def read_manifests(spec: Section) -> tuple[str, ...]:
    locations = []
    for entry in spec.children("addons"):
        location = entry.required("manifest", "Give the URL of a manifest or of a channel.")
        if re.fullmatch(r"[\w-]+", location):
            entry.unsupported("manifest", f"{location} names one of kOps' own add-ons, and Slipway takes only URLs.")
        else:
            locations.append(entry.matching("manifest", LOCATION, "an https://, s3:// or file:/// URL"))
    return tuple(dict.fromkeys(filter(None, locations)))


def read_charts(entries: list[dict[str, Any]], findings: Findings) -> tuple[Chart, ...]:
    charts = []
    for index, given in enumerate(entries):
        entry = {**_DEFAULTS, **given}
        problems = _problems(entry)
        for key, problem in problems.items():
            findings.error("value", f"{VARIABLE}[{index}].{key}", problem)
        if not problems:
            # Ansible's own types, and dates, become plain ones.
            entry = json.loads(json.dumps(entry, default=str))
            charts.append(Chart(url=entry.pop("chart"), images=tuple(entry.pop("images")), **entry))
    return tuple(charts)


def _problems(entry: dict[str, Any]) -> dict[str, str]:
    known = dict.fromkeys([*_TEXTS, *_DEFAULTS])
    problems = {str(key): f"There is no such key. Use {', '.join(known)}." for key in entry if key not in known}
    for key, (pattern, expected) in _TEXTS.items():
        if not _is(entry.get(key), pattern):
            problems[key] = f"This must be {expected}."
    if not isinstance(entry["values"], dict):
        problems["values"] = "This must be a mapping, as in the chart's values.yaml."
    if not isinstance(entry["images"], list) or not all(_is(image, IMAGE) for image in entry["images"]):
        problems["images"] = "This must be a list of images, each as the chart names it."
    return problems


def _is(value: object, pattern: str) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) is not None
