"""One variant against another: their Sharpe ratios, their forecasts and their picks."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from qframe import stats
from qframe.comparison.entries import Entry
from qframe.comparison.forecasts import ForecastStore

MOST_PAIRS = 30
LEGS = ("all", "long", "short")
_UNFITTED = "a model that fits nothing has no forecast loss"
_COLUMNS = (
    *("a", "b", "sharpe_difference", "sharpe_difference_low", "sharpe_difference_high"),
    *(
        f"{test}_{part}"
        for test in ("forecast", *(f"{leg}_picks" for leg in LEGS))
        for part in ("dm", "p")
    ),
    "no_forecast_test",
)


def pair_table(entries: Sequence[Entry], best: Entry | None, store: ForecastStore) -> pd.DataFrame:
    """A row for each pair of tradable variants that differ in one thing.

    Where those are more than `MOST_PAIRS`, the best is paired with each of the others instead.
    """
    tradable = [entry for entry in entries if entry.tradable]
    neighbours = (pair for pair in combinations(tradable, 2) if _differences(*pair) == 1)
    pairs = list(islice(neighbours, MOST_PAIRS + 1))
    if len(pairs) > MOST_PAIRS:
        first = best or tradable[0]
        pairs = [(first, other) for other in tradable if other is not first]

    @cache
    def losses(a: tuple[str, ...], b: tuple[str, ...]) -> pd.DataFrame | str:
        return store.paired_losses(a, b, entries[0].dates)

    rows = []
    for a, b in pairs:
        names = [tuple(run.forecast for run in entry.runs if run.forecast) for entry in (a, b)]
        shared = losses(*names) if all(names) else _UNFITTED
        row = {"a": a.name, "b": b.name} | _sharpe_test(a, b) | _forecast_test(a, b, shared)
        rows.append(row if isinstance(shared, str) else row | _pick_tests(a, b))
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def _differences(a: Entry, b: Entry) -> int:
    one, other = a.variant, b.variant
    keys = one.choice.keys() & other.choice.keys()
    return (one.source != other.source) + sum(one.choice[k] != other.choice[k] for k in keys)


def _sharpe_test(a: Entry, b: Entry) -> dict[str, Any]:
    low, high = stats.sharpe_difference_interval(a.excess, b.excess, a.per_year)
    return {
        "sharpe_difference": a.sharpe - b.sharpe,
        "sharpe_difference_low": low,
        "sharpe_difference_high": high,
    }


def _forecast_test(a: Entry, b: Entry, losses: pd.DataFrame | str) -> dict[str, Any]:
    if not (a.record["fitted"] and b.record["fitted"]):
        reason = _UNFITTED
    elif isinstance(losses, str):
        reason = losses
    elif a.record["task"] != b.record["task"]:
        reason = "one is a regression and the other a classification"
    elif _same(losses["a"], losses["b"]):
        reason = "their forecasts are the same"
    else:
        return _test("forecast", losses["a"], losses["b"])
    return {"no_forecast_test": reason}


def _pick_tests(a: Entry, b: Entry) -> dict[str, Any]:
    if a.runs[0].pick_errors is None or b.runs[0].pick_errors is None:
        return {}
    first, second = (
        pd.concat([run.pick_errors for run in entry.runs]).groupby(level=0).mean().reindex(a.dates)
        for entry in (a, b)
    )
    tests = (_test(f"{leg}_picks", first[leg], second[leg]) for leg in LEGS)
    return {key: value for test in tests for key, value in test.items()}


def _test(name: str, a: "pd.Series[float]", b: "pd.Series[float]") -> dict[str, float]:
    if _same(a, b):
        return {}
    result = stats.diebold_mariano(a, b)
    return {f"{name}_dm": result.statistic, f"{name}_p": result.p_value}


def _same(a: "pd.Series[float]", b: "pd.Series[float]") -> bool:
    """Equal but for the rounding of a mean over seeds, which a test could take for a difference."""
    return np.allclose(a, b, rtol=1e-12, atol=0, equal_nan=True)
