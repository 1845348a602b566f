"""Each variant's seeds side by side, on the dates that all variants share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from qframe import stats
from qframe.arrays import Floats
from qframe.comparison.periods import common_dates, period_of
from qframe.comparison.runs import Run
from qframe.comparison.variants import Variant


@dataclass(frozen=True, eq=False)
class Entry:
    """A variant with its runs. Arrays are common dates x seeds."""

    variant: Variant
    runs: Sequence[Run]
    dates: pd.DatetimeIndex

    @property
    def record(self) -> Mapping[str, Any]:
        """The first seed's `run.json`."""
        return self.runs[0].record

    @property
    def tradable(self) -> bool:
        """False for an oracle."""
        return bool(self.record["tradable"])

    @property
    def name(self) -> str:
        """The variant's name. An oracle's says so, wherever it is printed."""
        return self.variant.name + ("" if self.tradable else " (not tradable)")

    @property
    def per_year(self) -> int:
        """Bars in a year."""
        return int(self.record["bars_per_year"])

    @property
    def risk_free(self) -> float:
        """The annual rate that its Sharpe ratio deducts."""
        return float(self.record["strategy"]["trading"]["risk_free"])

    @property
    def own_period(self) -> str:
        """The dates that it traded, which may be more than the common ones."""
        return period_of(max((run.returns.index for run in self.runs), key=len))

    @property
    def ruined(self) -> bool:
        """Whether any seed lost everything."""
        return any(map(_is_ruined, self.runs))

    def column(self, name: str) -> Floats:
        """`gross`, `net` or `turnover`; zero once a run is ruined."""
        series = [run.returns[name].reindex(self.dates, fill_value=0.0) for run in self.runs]
        return np.column_stack(series)

    @cached_property
    def excess(self) -> Floats:
        """Net returns less the risk-free rate."""
        return stats.excess(self.column("net"), self.per_year, self.risk_free)

    @cached_property
    def sharpe(self) -> float:
        """The mean of the seeds' Sharpe ratios, after costs."""
        return float(np.mean([stats.sharpe(seed, self.per_year) for seed in self.excess.T]))


def align(runs: Mapping[Variant, Sequence[Run]]) -> list[Entry]:
    """Put the variants on their common dates. One that is ruined does not cut the others short."""
    everyone = [(variant, run) for variant, seeds in runs.items() for run in seeds]
    every_date = reduce(pd.Index.union, (run.returns.index for _, run in everyone))
    covered: dict[str, pd.Index[Any]] = {}
    for variant, run in everyone:
        own = run.returns.index
        dates = own.union(every_date[every_date > own[-1]]) if _is_ruined(run) else own
        covered[variant.name] = covered.get(variant.name, dates).intersection(dates)
    common = common_dates(covered)
    return [Entry(variant, seeds, common) for variant, seeds in runs.items()]


def across_seeds(values: pd.DataFrame) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """The mean and standard error of each row of figures x seeds. One missing seed gives NaN."""
    return values.mean(axis=1, skipna=False), values.sem(axis=1, skipna=False)


def _is_ruined(run: Run) -> bool:
    return bool(run.returns["net"].iloc[-1] <= -1)
