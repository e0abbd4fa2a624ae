"""Counters and gauges in Prometheus' text format."""

import threading
from collections import Counter

PREFIX = "slipway_controller_"
MEANINGS = {
    "requests_total": "Requests, by route and status.",
    "certificates_issued_total": "Certificates signed, by name.",
    "instance_lookups_total": "Calls of DescribeInstances, by result.",
    "connections_cut_total": "Connections closed for being slow or too many.",
    "connections": "Connections that are open now.",
}


class Metrics:
    def __init__(self) -> None:
        self._values: dict[str, Counter[str]] = {name: Counter() for name in MEANINGS}
        self._lock = threading.Lock()

    def count(self, metric: str, by: int = 1, /, **labels: str) -> None:
        """Add to a metric. Label values are not escaped, so they must never come from a caller."""
        selector = ",".join(f'{label}="{value}"' for label, value in sorted(labels.items()))
        with self._lock:
            self._values[metric][f"{{{selector}}}" if selector else ""] += by

    def text(self) -> str:
        lines = []
        with self._lock:
            for name, meaning in MEANINGS.items():
                kind = "counter" if name.endswith("_total") else "gauge"
                lines += [f"# HELP {PREFIX}{name} {meaning}", f"# TYPE {PREFIX}{name} {kind}"]
                lines += [f"{PREFIX}{name}{labels} {value}" for labels, value in sorted(self._values[name].items())]
        return "\n".join(lines) + "\n"
