"""The report: a run's sections, as one self-contained page and as `metrics.json`."""

from dataclasses import dataclass
from typing import Any

from qframe.blame import blame
from qframe.outcome import Outcome
from qframe.report.metrics import metrics_of
from qframe.report.page import render
from qframe.report.summary import banners_of, summary_section
from qframe.sections import Figure, Section

__all__ = ["Report", "build_report", "metrics_of", "render", "sections_of"]


@dataclass(frozen=True)
class Report:
    """One run's page, every figure on it, and the few that the terminal prints."""

    html: str
    metrics: dict[str, Any]
    headline: tuple[Figure, ...]


def sections_of(outcome: Outcome) -> list[Section]:
    """The engine's sections and each component's own, the summary first."""
    sections = [summary_section(outcome)]
    for key, component in outcome.strategy.components().items():
        with blame(key, component):
            sections += component.report(outcome)
    return sections


def build_report(outcome: Outcome) -> Report:
    """The whole report of a finished run."""
    strategy, sections = outcome.strategy, sections_of(outcome)
    flags = {"tradable": not strategy.oracle, "simulated": strategy.simulated}
    return Report(
        html=render(strategy.title, banners_of(outcome), sections),
        metrics=flags | metrics_of(sections),
        headline=tuple(block for block in sections[0].blocks if isinstance(block, Figure)),
    )
