"""Blocks that only the engine's own sections need."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from qframe.sections import Chart, Table


@dataclass(frozen=True)
class Plot(Chart):
    """A chart in one of the tear sheet's styles."""

    style: Literal["line", "log", "area"] = "line"
    """`log` takes cumulative returns, and draws equal growth rates as equal slopes."""
    shaded: tuple[tuple[pd.Timestamp, pd.Timestamp], ...] = ()
    """Periods to mark behind the lines."""


@dataclass(frozen=True)
class Facts(Table):
    """Text that describes the run. It holds no result, so it stays out of `metrics.json`."""


@dataclass(frozen=True)
class Estimates(Table):
    """Numbers spelled out with their errors: set across the page, under headings kept as given."""
