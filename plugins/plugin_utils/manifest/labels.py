"""Node labels and taints."""

import re

from .section import Section
from .software_spec import Taint

_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"([a-z0-9.-]{{1,253}}/)?{_NAME}"
_TAINT = re.compile(rf"(?P<key>{_KEY})(=(?P<value>{_NAME})?)?:(?P<effect>(Prefer)?NoSchedule|NoExecute)", re.ASCII)


def read_labels(section: Section) -> dict[str, str]:
    labels = section.text_map("nodeLabels")
    for key, value in labels.items():
        if not re.fullmatch(_KEY, key, re.ASCII) or not re.fullmatch(f"({_NAME})?", value, re.ASCII):
            message = f"Kubernetes refuses the label {key}={value}. Use up to 63 letters, digits and inner . _ or -."
            section.error("nodeLabels", "value", message)
    return labels


def read_taints(section: Section) -> tuple[Taint, ...]:
    taints = []
    for text in section.texts("taints"):
        if match := _TAINT.fullmatch(text):
            taints.append(Taint(match["key"], match["value"] or "", match["effect"]))
        else:
            section.error("taints", "value", f"{text!r} is not a taint. Write it like key=value:NoSchedule.")
    return tuple(taints)
