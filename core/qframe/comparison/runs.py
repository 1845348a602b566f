"""Running each variant, and keeping only what the comparison needs of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from qframe.comparison.carried import Carried, carried_from_metrics, carried_from_outcome
from qframe.comparison.forecasts import ForecastStore, pick_errors
from qframe.comparison.periods import common_dates, refuse_mixture
from qframe.comparison.variants import Variant
from qframe.digest import digest
from qframe.errors import QframeError, StrategyError
from qframe.fitting.fitter import Compute
from qframe.loading import Loaded, load_market
from qframe.outcome import Outcome
from qframe.pipeline import execute
from qframe.progress import Progress
from qframe.result import Result, load_run, make_record
from qframe.strategy import Strategy


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One seed of one variant. Nothing in it grows with the number of assets."""

    record: Mapping[str, Any]
    returns: pd.DataFrame
    carried: Carried
    forecast: str | None
    """Its name in the `ForecastStore`, if it can be scored against its label."""
    pick_errors: pd.DataFrame | None
    trained: int = 0
    reused: int = 0


def run_all(
    variants: Sequence[Variant], trials: int | None, compute: Compute, store: ForecastStore
) -> dict[Variant, list[Run]]:
    """Each variant's runs. All data is read, and checked to be comparable, before the first fit."""
    runs: dict[Variant, list[Run]] = {variant: [] for variant in variants}
    by_data: dict[str, list[Variant]] = {}
    for variant in variants:
        if variant.strategies:
            by_data.setdefault(_data_key(variant.strategies[0]), []).append(variant)
        else:
            result = load_run(variant.source)
            runs[variant] = [
                _keep(result, result.record, carried_from_metrics(result.metrics), store)
            ]
    known = {
        v.name: (seeds[0].record, seeds[0].returns.index) for v, seeds in runs.items() if seeds
    }
    loaded = None
    compute.progress.stage("Loading data")
    for group in reversed(by_data.values()):  # so that the market left in memory is needed first
        loaded = None
        loaded = _load(group[0])
        known |= {variant.name: _expected(variant.strategies[0], loaded) for variant in group}
    records = {name: record for name, (record, _) in known.items()}
    refuse_mixture(records)
    tried = sum(record["tradable"] for record in records.values())
    if trials is not None and trials < max(tried, 1):
        raise StrategyError(
            f"--trials: {trials} is fewer than the {tried} compared here. Count every variant that "
            "you tried, these included."
        )
    if by_data:
        common_dates({name: dates for name, (_, dates) in known.items()})
    counter = _Counting(compute.progress, sum(len(variant.strategies) for variant in variants))
    for group in by_data.values():
        loaded = loaded or _load(group[0])
        for variant in group:
            for strategy in variant.strategies:
                counter.number += 1
                with _naming(variant):
                    runs[variant] += [
                        _run(strategy, loaded, replace(compute, progress=counter), store)
                    ]
        loaded = None
    return runs


def _run(strategy: Strategy, loaded: Loaded, compute: Compute, store: ForecastStore) -> Run:
    outcome = execute(strategy, compute, loaded)
    run = _keep(outcome, make_record("run", strategy, loaded), carried_from_outcome(outcome), store)
    return replace(run, trained=outcome.forecast.trained, reused=outcome.forecast.reused)


def _keep(
    result: Outcome | Result, record: Mapping[str, Any], carried: Carried, store: ForecastStore
) -> Run:
    classifies = record["task"] == "classification"
    scored = record["tradable"] and (record["fitted"] or classifies)
    return Run(
        record=record,
        returns=result.returns,
        carried=carried,
        forecast=store.add(result.predictions, record["task"]) if scored else None,
        pick_errors=pick_errors(result, record["timing"]) if classifies else None,
    )


def _data_key(strategy: Strategy) -> str:
    """Everything that loading a market reads from a strategy."""
    tables = strategy.as_tables()
    return digest(tables["data"], tables["screen"], strategy.trading.exchange)


def _load(variant: Variant) -> Loaded:
    with _naming(variant):
        return load_market(variant.strategies[0])


def _expected(strategy: Strategy, loaded: Loaded) -> tuple[Mapping[str, Any], "pd.Index[Any]"]:
    """A run's record, and the dates that it can trade at most."""
    dates = pd.DatetimeIndex(loaded.market.calendar.dates)
    start, end = strategy.schedule.start, strategy.schedule.end
    inside = dates.slice_indexer(start and pd.Timestamp(start), end and pd.Timestamp(end))
    return make_record("run", strategy, loaded), dates[inside]


@contextmanager
def _naming(variant: Variant) -> Iterator[None]:
    try:
        yield
    except QframeError as error:
        raise type(error)(f"{variant.name}: {error}") from error


class _Counting(Progress):
    """Puts the number of the run before each stage's name."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.progress, self.total, self.number = progress, total, 0

    def stage(self, name: str, total: int | None = None) -> None:
        self.progress.stage(f"Run {self.number} of {self.total}: {name}", total)

    def advance(self, done: float) -> None:
        self.progress.advance(done)

    def warn(self, message: str) -> None:
        self.progress.warn(message)
