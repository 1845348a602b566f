"""Tests whose standard errors allow for autocorrelation, by Newey and West's (1987) estimator."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qframe.arrays import Floats, ReadOnly

FEWEST = 4
"""The fewest observations on which a mean is tested."""


@dataclass(frozen=True, eq=False)
class Regression(ReadOnly):
    """Least squares with Newey-West errors. The constant comes first."""

    coefficients: Floats
    t: Floats
    lags: int


@dataclass(frozen=True)
class Significance:
    """A test statistic with its two-sided p-value, and the lags that its error allows for."""

    statistic: float
    p_value: float
    lags: int


@dataclass(frozen=True)
class MeanError:
    """The standard error of a mean, and the law of the mean over that error under the null.

    An error estimated from many lags is noisy and biased low, so the ratio is not normal. It is
    close to `scale` times Student's t with `freedom` degrees: the fixed-b approximation.
    """

    error: float
    lags: int
    scale: float
    freedom: float


def newey_west(y: ArrayLike, x: ArrayLike | None = None, lags: int | None = None) -> Regression:
    """Regress `y` on a constant and the columns of `x`, with t robust to autocorrelation.

    Rows are in time order, and those with a NaN are skipped. Without `x` it tests the mean. `lags`
    defaults to floor(4 (n / 100)^(2/9)); for a label that spans h rows give at least 2 h.
    """
    y = np.asarray(y, float)
    design = np.column_stack([np.ones(len(y)), *([] if x is None else [np.asarray(x, float)])])
    known = np.isfinite(y) & np.isfinite(design).all(axis=1)
    y, design = y[known], design[known]
    size, width = design.shape
    lags = int(4 * (size / 100) ** (2 / 9)) if lags is None else lags
    undefined = np.full(width, np.nan)
    if size <= width or np.linalg.matrix_rank(design) < width:
        return Regression(undefined, undefined, lags)
    weights = np.linalg.pinv(design)
    coefficients = weights @ y
    residuals = y - design @ coefficients
    if np.abs(residuals).max() <= 1e-12 * np.abs(y).max():
        return Regression(coefficients, undefined, lags)
    errors = np.sqrt([_variance_of_sum(row * residuals, lags) for row in weights])
    return Regression(coefficients, coefficients / errors, lags)


def diebold_mariano(loss_a: ArrayLike, loss_b: ArrayLike, lags: int | None = None) -> Significance:
    """Test whether two forecasts have the same expected loss (Diebold and Mariano, 1995).

    Give one loss for each date, in time order; dates where either is NaN are skipped. The statistic
    is the mean of `loss_a - loss_b` over its Newey-West error, so it is positive when a's loss is
    higher. By default `lags` grows with the persistence of the difference, which covers labels
    that overlap.
    """
    from scipy.special import stdtr

    gap = np.asarray(loss_a, float) - np.asarray(loss_b, float)
    gap = gap[np.isfinite(gap)]
    mean = mean_error(gap, lags)
    statistic = float(gap.sum()) / max(len(gap), 1) / mean.error
    p_value = 2 * float(stdtr(mean.freedom, -abs(statistic) / mean.scale))
    return Significance(statistic, p_value, mean.lags)


def mean_error(series: Floats, lags: int | None = None) -> MeanError:
    """How uncertain the mean of a series is. NaN if it is constant or too short."""
    size = len(series)
    if size < FEWEST or not varies(series):
        return MeanError(math.nan, lags or 0, math.nan, math.nan)
    centred = series - series.mean()
    lags = _enough_lags(centred) if lags is None else min(lags, size - 1)
    share = (lags + 1) / size
    return MeanError(
        error=math.sqrt(_variance_of_sum(centred, lags)) / size,
        lags=lags,
        scale=(1 - share + share**2 / 3) ** -0.5,
        freedom=1.5 / share,
    )


def varies(series: Floats) -> bool:
    """Whether a series changes by more than rounding."""
    return len(series) > 1 and bool(np.ptp(series) > 1e-12 * np.abs(series).max())


def _enough_lags(centred: Floats) -> int:
    """1.3 sqrt(n), or twice the lags that best estimate the variance of an AR(1), if more.

    A test needs more lags than an estimate does, because bias costs it more than noise.
    """
    size = len(centred)
    rho = min(max(float(centred[1:] @ centred[:-1] / (centred @ centred)), 0.0), 0.99)
    for_estimates = 1.1447 * (size * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    return int(min(max(1.3 * math.sqrt(size), 2 * for_estimates), size / 2))


def _variance_of_sum(centred: Floats, lags: int) -> float:
    """Autocovariances under Bartlett's weights, which are the squares of moving sums."""
    if lags < 0:
        raise ValueError(f"lags must be 0 or more, not {lags}")
    sums = np.convolve(centred, np.ones(lags + 1))
    return float(sums @ sums) / (lags + 1)
