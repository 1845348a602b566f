"""Sections as one self-contained HTML page."""

import html
import json
from collections.abc import Sequence

from qframe.report.metrics import metrics_of
from qframe.sections import Section


def render(title: str, banners: Sequence[str], sections: Sequence[Section]) -> str:
    """The page."""
    text = "\n".join([title, *banners, json.dumps(metrics_of(sections), indent=1)])
    return f"<!doctype html><meta charset=utf-8><pre>{html.escape(text)}</pre>"
