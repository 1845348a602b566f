"""Choosing among backtests: whether one beats another, and whether the best is only lucky.

These take returns in excess of the risk-free rate, one for each bar of the same dates. A variant
may be bars x seeds, and its Sharpe ratio is then the mean of the seeds' ratios.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from qframe.arrays import Floats
from qframe.stats.returns import sharpe
from qframe.stats.serial import FEWEST, varies


def sharpe_difference_interval(
    a: ArrayLike, b: ArrayLike, per_year: float, block: int | None = None, draws: int = 2000
) -> tuple[float, float]:
    """A 95% percentile interval for a's annual Sharpe ratio less b's, the same on every call.

    A circular bootstrap draws the same blocks of bars from both, which keeps their correlation and
    their autocorrelation. A block has the cube root of the number of bars, rounded up, by default.
    """
    first, second = _by_seed(a), _by_seed(b)
    size = len(first)
    if len(second) != size:
        raise ValueError(f"a has {size} bars and b has {len(second)}")
    if size < FEWEST or not all(map(varies, (*first.T, *second.T))):
        return math.nan, math.nan
    block = min(block or math.ceil(size ** (1 / 3)), size)
    lengths = np.diff(np.arange(0, size, block), append=size)
    starts = np.random.default_rng(0).integers(size, size=(draws, len(lengths)))
    stops = starts + lengths

    def resampled(series: Floats) -> Floats:
        totals = (np.cumsum(np.r_[0, power, power]) for power in (series, series**2))
        sums, squares = ((total[stops] - total[starts]).sum(axis=1) for total in totals)
        return _ratio(sums, squares, size)

    ratios = [np.mean([resampled(seed) for seed in side.T], axis=0) for side in (first, second)]
    low, high = np.quantile(ratios[0] - ratios[1], [0.025, 0.975]) * math.sqrt(per_year)
    return float(low), float(high)


def luckiest_sharpe(trials: int, spread: float) -> float:
    """The expected best Sharpe ratio of `trials` with no skill, whose deviation is `spread`."""
    from scipy.special import ndtri

    if trials == 1:
        return 0.0
    near, far = -ndtri(1 / trials), -ndtri(1 / trials / math.e)
    return spread * float((1 - np.euler_gamma) * near + np.euler_gamma * far)


def deflated_sharpe(returns: ArrayLike, per_year: float, luckiest: float) -> float:
    """The confidence, 0 to 1, that the true annual Sharpe ratio is above `luckiest`.

    With `luckiest_sharpe` it is Bailey and López de Prado's (2014) deflated Sharpe ratio:
    Φ((S - S0) sqrt(T - 1) / sqrt(1 - skew S + (kurtosis - 1) S² / 4)), S and S0 for one bar.
    """
    from scipy.special import ndtr

    values = np.asarray(returns, float)
    if len(values) < FEWEST or not varies(values):
        return math.nan
    ratio = sharpe(values, 1)
    z = (values - values.mean()) / values.std()
    variance = 1 - np.mean(z**3) * ratio + (np.mean(z**4) - 1) / 4 * ratio**2
    margin = ratio - luckiest / math.sqrt(per_year)
    return float(ndtr(margin * math.sqrt((len(values) - 1) / variance)))


def overfitting_probability(variants: Sequence[ArrayLike], parts: int = 16) -> float:
    """How often the best variant on half of the dates is below the median on the other half.

    This is the probability of backtest overfitting by combinatorially symmetric cross-validation:
    the bars are cut into `parts` periods, and every choice of half of them is tried. Landing on the
    median counts as half, so that noise gives 0.5 with an odd number of variants too.
    """
    if parts < 2 or parts % 2:
        raise ValueError(f"parts must be even and at least 2, not {parts}")
    returns = [_by_seed(variant) for variant in variants]
    if len(returns) < 2 or len(returns[0]) < 2 * parts:
        return math.nan
    size = len(returns[0])
    starts = np.arange(parts) * size // parts
    chosen = np.array(list(combinations(range(parts), parts // 2)))
    halves = np.zeros((len(chosen), parts))
    np.put_along_axis(halves, chosen, 1, axis=1)
    counts = (halves @ np.diff(starts, append=size))[:, None]

    def on_each_half(seeds: Floats) -> Floats:
        sums, squares = (halves @ np.add.reduceat(power, starts) for power in (seeds, seeds**2))
        mean: Floats = _ratio(sums, squares, counts).mean(axis=1)
        return mean

    inside = np.column_stack([on_each_half(seeds) for seeds in returns])
    outside = inside[::-1]  # in the order of `combinations`, reversing gives each complement
    winner = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], axis=1)
    lead = (outside < winner).sum(axis=1) - (outside > winner).sum(axis=1)
    return float(np.mean(1 - np.sign(lead)) / 2)


def _by_seed(returns: ArrayLike) -> Floats:
    values = np.asarray(returns, float)
    return values if values.ndim == 2 else values[:, None]


def _ratio(sums: Floats, squares: Floats, count: Floats | int) -> Floats:
    """The Sharpe ratio for one bar from sums; zero over a stretch in which nothing changed."""
    scatter = squares - sums**2 / count
    deviation = np.sqrt(np.where(scatter > 1e-10 * squares, scatter, np.inf) / (count - 1))
    ratio: Floats = sums / count / deviation
    return ratio
