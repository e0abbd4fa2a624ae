"""Write the plan file and the report page."""

import json
from pathlib import Path
from typing import Any

from ...module_utils.common.files import ensure_file, failing_as
from ..core.settings import Settings
from .page import render_page


def write_outputs(document: dict[str, Any], settings: Settings, name: str) -> tuple[Path, Path]:
    """Write the plan file and the page, called `name` unless the variables say otherwise. Return their paths."""
    named = not any(f["field"] == "metadata.name" and f["severity"] == "error" for f in document["findings"])
    default = settings.work_folder(document["cluster"] if named else "") / name
    plan_file = Path(settings.plan_file or default.with_suffix(".json")).expanduser().absolute()
    page = Path(settings.report_file or default.with_suffix(".html")).expanduser().absolute()
    with failing_as(f"Cannot write the plan to {plan_file}", "Set slipway_plan_file."):
        ensure_file(plan_file, json.dumps(document, indent=2).encode() + b"\n", 0o644)
    with failing_as(f"Cannot write the report to {page}", "Set slipway_report_file."):
        ensure_file(page, render_page(document).encode(errors="replace"), 0o644)
    return plan_file, page
