"""Write the plan file and the report page."""

import json
from pathlib import Path
from typing import Any

from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.files import ensure_file
from ..core.settings import Settings
from .page import render_page


def write_outputs(document: dict[str, Any], settings: Settings, name: str) -> tuple[Path, Path]:
    """Write the plan file and the page, called `name` unless the variables say otherwise. Return their paths."""
    named = not any(f["field"] == "metadata.name" and f["severity"] == "error" for f in document["findings"])
    default = settings.work_folder(document["cluster"] if named else "") / name
    plan_file = Path(settings.plan_file or default.with_suffix(".json")).expanduser().absolute()
    page = Path(settings.report_file or default.with_suffix(".html")).expanduser().absolute()
    _write(plan_file, json.dumps(document, indent=2) + "\n", "the plan", "slipway_plan_file")
    _write(page, render_page(document), "the report", "slipway_report_file")
    return plan_file, page


def _write(path: Path, text: str, title: str, variable: str) -> None:
    try:
        ensure_file(path, text.encode(errors="replace"), 0o644)
    except OSError as error:
        raise SlipwayError(f"Cannot write {title} to {path}: {error.strerror}. Set {variable}.") from None
