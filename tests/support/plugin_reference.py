"""Writes docs/reference.md from the plugins' own documentation and the roles' argument specs."""

import ast
import re
from pathlib import Path

import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
PAGE = REPOSITORY / "docs/reference.md"
INTRODUCTION = """\
# Reference

`python tests/support/plugin_reference.py` generates this page. `ansible-doc slipway.cluster.NAME` has each plugin's
nested options and examples. [variables.md](variables.md) has the variables, and [fields.md](fields.md) the
manifest's fields.
"""


def constants(file: Path) -> dict:
    assigned = (node for node in ast.parse(file.read_text()).body if isinstance(node, ast.Assign))
    wanted = (node for node in assigned if getattr(node.targets[0], "id", "") in ("DOCUMENTATION", "RETURN"))
    return {node.targets[0].id: yaml.safe_load(node.value.value) or {} for node in wanted}


def first_line(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else description[0]
    return re.sub(r"\b[CIOVM]\(([^)]*)\)", r"`\1`", " ".join(text.split())).replace("|", "\\|")


def section(title: str, summary: str, options: dict, returned: dict) -> list[str]:
    rows = [
        f"| `{name}` | {'required' if one.get('required') else kind} | {one.get('type', 'str')} | "
        f"{first_line(one['description'])} |"
        for kind, entries in (("option", options), ("returned", returned))
        for name, one in entries.items()
    ]
    table = ["| name | is | type | meaning |", "|---|---|---|---|", *rows, ""]
    return [f"## {title}", "", f"{summary.rstrip('.')}.", "", *(table if rows else [])]


def page() -> str:
    lines = [INTRODUCTION]
    for folder, kind in (("modules", "Module"), ("inventory", "Inventory plugin")):
        for file in sorted((REPOSITORY / "plugins" / folder).glob("*.py")):
            found = constants(file)
            said = found["DOCUMENTATION"]
            lines += section(
                f"{kind} `{file.stem}`", said["short_description"], said.get("options", {}), found.get("RETURN", {})
            )
    for file in sorted(REPOSITORY.glob("roles/*/meta/argument_specs.yml")):
        spec = yaml.safe_load(file.read_text())["argument_specs"]["main"]
        lines += section(f"Role `{file.parents[1].name}`", spec["short_description"], spec["options"], {})
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
