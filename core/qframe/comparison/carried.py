"""Figures carried over from each run's own report: on its forecasts, and from its components."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qframe.outcome import Outcome
from qframe.report import OWN_KEYS, added_sections, metrics_of
from qframe.report.forecast import Predicted, forecast_section
from qframe.sections import Chart, Section

Key = tuple[str, ...]
"""A section's key, a block's, and for a table the row and the column."""


@dataclass(frozen=True, eq=False)
class Carried:
    """Numbers over a run's own period, with the words that go with them."""

    values: dict[Key, float]
    sections: Sequence[Section] = ()
    """Their labels and formats. A run folder's `metrics.json` has none."""


def carried_from_outcome(outcome: Outcome) -> Carried:
    """The figures of a run that has just finished."""
    whole = [forecast_section(outcome, Predicted.of(outcome), brief=True), *added_sections(outcome)]
    sections = [
        replace(section, blocks=[b for b in section.blocks if not isinstance(b, Chart)])
        for section in whole
    ]
    return replace(carried_from_metrics(metrics_of(sections)), sections=sections)


def carried_from_metrics(metrics: Mapping[str, Any]) -> Carried:
    """The figures of a run folder."""
    forecast = {k: v for k, v in metrics["forecast"].items() if not isinstance(v, dict)}
    added = {k: v for k, v in metrics.items() if k not in OWN_KEYS and isinstance(v, dict)}
    return Carried(dict(_numbers({"forecast": forecast, **added}, ())))


def _numbers(value: Any, key: Key) -> Iterator[tuple[Key, float]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _numbers(item, (*key, name))
    elif not isinstance(value, str | bool):
        yield key, math.nan if value is None else value
