"""Write docs/fields.md from the status tables: `.venv/bin/python tests/support/field_reference.py`."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(REPOSITORY / "collections"))

from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import CLOUDS, model_named  # noqa: E402
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest import schema  # noqa: E402
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.support import status  # noqa: E402

PAGE = REPOSITORY / "docs/fields.md"
INTRODUCTION = """\
# Manifest fields

What Slipway does with each field that kOps 1.19 to 1.37 knows. [manifests.md](manifests.md) explains the statuses.
Paths start below `spec`, and `name.*` is everything inside a section. This page is generated: after a change to the
tables in `plugins/plugin_utils/manifest/support/`, run `.venv/bin/python tests/support/field_reference.py`.
"""
# Sections whose fields are listed once, under the first.
ALIKE = {
    ("Cluster", "masterKubelet"): "kubelet",
    ("InstanceGroup", "kubelet"): "kubelet",
    ("InstanceGroup", "containerd"): "containerd",
}

Verdict = tuple[str, str]


def verdicts(kind: str, fields: schema.Fields, path: str) -> dict[str, Verdict]:
    found = {}
    for name, type_ in schema.walk(fields):
        if isinstance(type_, str):
            verdict, note = status.status(kind, f"{path}.{name}")
            if accepted := status.accepted_values(kind, f"{path}.{name}"):
                note += f" Accepted as {' or '.join(f'`{json.dumps(value)}`' for value in accepted)}."
            found[name] = verdict, note
    return found


def collapsed(kind: str, fields: schema.Fields, path: str) -> Iterator[tuple[str, Verdict]]:
    for name, inside in fields.items():
        distinct = set(verdicts(kind, {name: inside}, path).values())
        if len(distinct) == 1:
            yield (f"{name}.*" if isinstance(inside, dict) else name), distinct.pop()
        else:
            yield from ((f"{name}.{inner}", verdict) for inner, verdict in collapsed(kind, inside, f"{path}.{name}"))


def table(entries: list[tuple[str, Verdict]]) -> list[str]:
    rows: dict[Verdict, list[str]] = {}
    for name, verdict in sorted(entries, key=lambda entry: entry[1][0]):
        rows.setdefault(verdict, []).append(f"`{name}`")
    lines = [f"| {verdict} | {', '.join(names)} | {note} |" for (verdict, note), names in rows.items()]
    return ["| status | fields | note |", "|---|---|---|", *(line.replace("<", "&lt;") for line in lines), ""]


def describe(kind: str) -> list[str]:
    spec = schema.known_fields()[kind]["spec"]
    counts = Counter(verdict for verdict, _ in verdicts(kind, spec, "spec").values())
    plain, sections = [], []
    for name, inside in spec.items():
        entries = list(collapsed(kind, {name: inside}, "spec"))
        model = ALIKE.get((kind, name))
        if len(entries) == 1:
            plain += entries
        elif model and verdicts(kind, inside, f"spec.{name}") == verdicts("Cluster", inside, f"spec.{model}"):
            sections += [f"### {kind} `{name}`", "", f"As the Cluster's `{model}`.", ""]
        else:
            sections += [f"### {kind} `{name}`", "", *table(list(collapsed(kind, inside, f"spec.{name}")))]
    summary = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    return [f"## {kind}", "", f"Fields: {summary}.", "", *table(plain), *sections]


def on_one_cloud() -> list[str]:
    lines = ["## On one cloud only", "", "These are honoured on the other cloud.", ""]
    for cloud in CLOUDS:
        dialect = model_named(cloud).dialect
        for kind in schema.known_fields():
            entries = [
                (path, (verdict, note))
                for verdict, notes in (
                    (status.OBSOLETE, dialect.without_effect),
                    (status.UNSUPPORTED, dialect.unsupported),
                )
                for path, note in notes.get(kind, {}).items()
            ]
            lines += [f"### {kind}, with `cloudProvider: {cloud}`", "", *table(entries)] if entries else []
    return lines


def page() -> str:
    kinds = (line for kind in schema.known_fields() for line in describe(kind))
    return "\n".join([INTRODUCTION, *kinds, *on_one_cloud()])


if __name__ == "__main__":
    PAGE.write_text(page())
