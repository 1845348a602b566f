"""The best variant, and how much of its lead could be luck."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qframe import stats
from qframe.comparison.entries import Entry


@dataclass(frozen=True, kw_only=True)
class Luck:
    """The statistics of selection. Oracles take no part in them."""

    best: Entry | None
    """The tradable variant with the highest Sharpe ratio that was not ruined."""
    trials: int
    luckiest: float
    """The Sharpe ratio that the best of `trials` variants would reach with no skill."""
    overfitting: float


def judge(entries: Sequence[Entry], trials: int | None) -> Luck:
    """Pick the best, and allow for `trials` tries: by default, one for each tradable variant.

    The trials' Sharpe ratios are taken to differ as much as these do, and at least as much as
    sampling alone makes them, so that one variant or a few alike are deflated too.
    """
    tradable = [entry for entry in entries if entry.tradable]
    ranked = [entry for entry in tradable if not math.isnan(entry.sharpe)]
    trials = trials or len(tradable)
    spread = math.sqrt(entries[0].per_year / len(entries[0].dates))
    if len(ranked) > 1:
        spread = max(spread, float(np.std([entry.sharpe for entry in ranked], ddof=1)))
    return Luck(
        best=max((e for e in ranked if not e.ruined), key=lambda e: e.sharpe, default=None),
        trials=trials,
        luckiest=stats.luckiest_sharpe(trials, spread) if trials else math.nan,
        overfitting=stats.overfitting_probability([entry.excess for entry in ranked]),
    )
