"""Return against extra cost, worked out from each run's returns and turnover.

That needs no prices, so it serves run folders too. It leaves out that paying a cost makes the next
bar's positions slightly larger against equity.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qframe import stats
from qframe.arrays import Floats
from qframe.comparison.entries import Entry, across_seeds

MEASURES = {"annual_return": "Annual return", "sum_of_quarters": "Sum of quarterly returns"}
_REACHES_BPS = (10, 20, 50, 100, 200, 500, 1000)
_FURTHEST_BPS = 5000.0


def break_even_bps(entry: Entry) -> list[float]:
    """For each seed, the extra cost of a round trip that takes the total return to zero.

    It is negative for a run that loses money, and NaN if no cost or rebate would do it.
    """
    from scipy.optimize import brentq

    def growth(extra: float, net: Floats, drag: Floats) -> float:
        return float(np.log(np.maximum(1 + net - extra * drag, 1e-12)).sum())

    return [
        brentq(growth, -_FURTHEST_BPS, _FURTHEST_BPS, seed, xtol=1e-6)
        if growth(-_FURTHEST_BPS, *seed) > 0 > growth(_FURTHEST_BPS, *seed)
        else math.nan
        for seed in zip(entry.column("net").T, _drag(entry).T, strict=True)
    ]


def cost_curves(entries: Sequence[Entry], beyond_bps: float) -> pd.DataFrame:
    """Each variant's returns at 11 extra costs, from none to a round number past `beyond_bps`."""
    reach = next((reach for reach in _REACHES_BPS if not reach < beyond_bps), _REACHES_BPS[-1])
    extras = np.linspace(0, reach, 11)
    curves = []
    for entry in entries:
        net = entry.column("net")[:, None] - extras[:, None] * _drag(entry)[:, None]
        quarters = np.unique(entry.dates.to_period("Q"), return_index=True)[1]
        by_measure = {
            "annual_return": np.apply_along_axis(_annual_return, 0, net, entry.per_year),
            "sum_of_quarters": (np.multiply.reduceat((1 + net).clip(0), quarters) - 1).sum(axis=0),
        }
        curve = pd.DataFrame({"variant": entry.name, "extra_round_trip_bps": extras})
        for measure, values in by_measure.items():
            curve[measure], curve[f"{measure}_se"] = across_seeds(pd.DataFrame(values))
        curves.append(curve)
    return pd.concat(curves, ignore_index=True)


def _drag(entry: Entry) -> Floats:
    """What one more basis point a round trip takes from each bar's return."""
    return entry.column("turnover") * (1 + entry.column("gross")) / 2e4


def _annual_return(returns: Floats, per_year: int) -> float:
    return stats.performance(returns, per_year)["annual_return"]
