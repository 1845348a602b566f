"""The report: a run's sections, as one self-contained page and as `metrics.json`."""

from dataclasses import dataclass, replace
from typing import Any

from qframe.blame import blame
from qframe.outcome import Outcome
from qframe.report.conventions import run_section
from qframe.report.costs import costs_section
from qframe.report.factors import factor_sections
from qframe.report.forecast import Predicted, forecast_section
from qframe.report.metrics import metrics_of
from qframe.report.page import render
from qframe.report.quality import quality_section
from qframe.report.series import has_traded
from qframe.report.summary import banners_of, summary_section
from qframe.report.tear_sheet import tear_sheet_section
from qframe.report.trading import trading_section
from qframe.report.training import model_sections
from qframe.report.wording import distinct
from qframe.sections import Figure, Section

__all__ = ["Report", "build_report", "metrics_of", "render", "sections_of"]

OWN_KEYS = (
    *("summary", "tear_sheet", "forecast", "model"),
    *("costs", "trading", "factors", "data", "run"),
)
"""The keys of the engine's own sections."""


@dataclass(frozen=True)
class Report:
    """One run's page, every figure on it, and the few that the terminal prints."""

    html: str
    metrics: dict[str, Any]
    headline: tuple[Figure, ...]


def sections_of(outcome: Outcome) -> list[Section]:
    """The engine's sections and each component's own, the summary first."""
    added = added_sections(outcome)
    predicted = Predicted.of(outcome)
    first = [
        summary_section(outcome),
        tear_sheet_section(outcome),
        forecast_section(outcome, predicted),
        *model_sections(outcome, predicted),
    ]
    last = [
        *([costs_section(outcome)] if has_traded(outcome) else []),
        trading_section(outcome),
        *factor_sections(outcome),
        quality_section(outcome),
        run_section(outcome),
    ]
    return [*first, *added, *last]


def added_sections(outcome: Outcome) -> list[Section]:
    """The components' own sections. One whose key is taken gets a number."""
    added: list[Section] = []
    for key, component in outcome.strategy.components().items():
        with blame(key, component):
            added += component.report(outcome)
    keys = distinct([*OWN_KEYS, *(section.key for section in added)])[len(OWN_KEYS) :]
    return [replace(section, key=key) for section, key in zip(added, keys, strict=True)]


def build_report(outcome: Outcome) -> Report:
    """The whole report of a finished run."""
    strategy, sections = outcome.strategy, sections_of(outcome)
    flags = {"tradable": not strategy.oracle, "simulated": strategy.simulated}
    return Report(
        html=render(strategy.title, banners_of(outcome), sections),
        metrics=flags | metrics_of(sections),
        headline=tuple(block for block in sections[0].blocks if isinstance(block, Figure)),
    )
