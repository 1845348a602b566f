"""Rank correlation within groups, such as the forecasts of each date."""

import math

import numpy as np
from numpy.typing import ArrayLike

from qframe.arrays import Array, Floats, run_starts


def rank_correlation_by(a: ArrayLike, b: ArrayLike, group: ArrayLike) -> Floats:
    """Spearman's correlation of `a` and `b` within each distinct `group`, in ascending order.

    Ties share their mean rank, and pairs with a NaN are skipped. A group in which either side is
    constant gives NaN. Rows that are already sorted by group are not copied.
    """
    a, b, group = np.asarray(a), np.asarray(b), np.asarray(group)
    if not a.shape == b.shape == group.shape:
        raise ValueError(f"a, b and group differ in shape: {a.shape}, {b.shape}, {group.shape}")
    if (group[1:] < group[:-1]).any():
        order = np.argsort(group, kind="stable")
        a, b, group = a[order], b[order], group[order]
    edges = np.append(run_starts(group), len(group))
    return np.array([_spearman(a[part], b[part]) for part in map(slice, edges, edges[1:])], float)


def _spearman(a: Array, b: Array) -> float:
    missing = np.isnan(a) | np.isnan(b)
    if missing.any():
        a, b = a[~missing], b[~missing]
    x, y = _centred_ranks(a), _centred_ranks(b)
    scale = math.sqrt((x @ x) * (y @ y))
    return float(x @ y) / scale if scale else math.nan


def _centred_ranks(values: Array) -> Floats:
    size = len(values)
    order = np.argsort(values)
    starts = run_starts(values[order])
    ranks = np.empty(size)
    if len(starts) == size:
        ranks[order] = starts - (size - 1) / 2
    else:
        counts = np.diff(starts, append=size)
        ranks[order] = np.repeat(starts + (counts - size) / 2, counts)
    return ranks
