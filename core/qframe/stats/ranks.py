"""Rank correlation within groups, such as the forecasts of each date."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from qframe.arrays import Array, Floats, Ints, run_starts

_BATCH = 2**14
"""About how many rows are ranked together: few enough to stay in the processor's cache."""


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
    batches = np.append(run_starts(edges[:-1] // _BATCH), len(edges) - 1)
    parts = [_spearman(a, b, edges[first : stop + 1]) for first, stop in pairwise(batches)]
    return np.concatenate([np.empty(0), *parts])


def _spearman(a: Array, b: Array, edges: Ints) -> Floats:
    """The correlation within each of the neighbouring groups that `edges` bound."""
    a, b, edges = a[edges[0] : edges[-1]], b[edges[0] : edges[-1]], edges - edges[0]
    missing = np.isnan(a) | np.isnan(b)
    if missing.any():
        a, b, edges = a[~missing], b[~missing], edges - np.append(0, missing.cumsum())[edges]
    filled = np.flatnonzero(np.diff(edges))
    result = np.full(len(edges) - 1, np.nan)
    if len(filled):
        starts = edges[filled]
        x, y = _centred_ranks(a, starts), _centred_ranks(b, starts)
        xy, xx, yy = (np.add.reduceat(product, starts) for product in (x * y, x * x, y * y))
        result[filled] = xy / np.sqrt(np.where(xx * yy > 0, xx * yy, np.nan))
    return result


def _centred_ranks(values: Array, starts: Ints) -> Floats:
    edges = np.append(starts, len(values))
    sizes = np.diff(edges)
    order = np.concatenate([values[i:j].argsort() for i, j in pairwise(edges.tolist())])
    order += np.repeat(starts, sizes)
    ascending = values[order]
    rises = np.append(True, ascending[1:] != ascending[:-1])
    rises[starts] = True
    places: Floats = np.arange(len(values), dtype=float)
    if not rises.all():
        firsts = np.flatnonzero(rises)
        ties = np.diff(firsts, append=len(values))
        places = np.repeat(firsts + (ties - 1) / 2, ties)
    ranks = np.empty(len(values))
    ranks[order] = places - np.repeat(starts + (sizes - 1) / 2, sizes)
    return ranks
