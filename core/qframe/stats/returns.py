"""The figures of one series of returns. Every report and table takes them from here."""

import math

import numpy as np
from numpy.typing import ArrayLike

from qframe.arrays import Floats
from qframe.stats.serial import mean_error, varies

_FIGURES = (
    "sharpe",
    "annual_return",
    "annual_volatility",
    "max_drawdown",
    "total_return",
    "mean",
    "deviation",
    "value_at_risk",
)


def performance(returns: ArrayLike, per_year: float, risk_free: float = 0.0) -> dict[str, float]:
    """The headline figures of simple returns, one for each bar. NaN bars are skipped.

    `total_return` is compounded, and `annual_return` spreads it over bars / `per_year` years.
    `max_drawdown` counts from the starting equity and is zero or negative. `mean`, `deviation` and
    `value_at_risk`, the 5% quantile (negative for a loss), are for one bar. Equity stops at zero.
    """
    values = _known(returns)
    if not len(values):
        return dict.fromkeys(_FIGURES, math.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        equity = np.cumprod(np.append(1.0, np.maximum(1 + values, 0)))
        annual = equity[-1] ** (per_year / len(values)) - 1
        drawdown = (equity / np.maximum.accumulate(equity)).min() - 1
    deviation = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    return {
        "sharpe": sharpe(values, per_year, risk_free),
        "annual_return": float(annual),
        "annual_volatility": deviation * math.sqrt(per_year),
        "max_drawdown": float(drawdown),
        "total_return": float(equity[-1] - 1),
        "mean": float(values.mean()),
        "deviation": deviation,
        "value_at_risk": float(np.quantile(values, 0.05)),
    }


def sharpe(returns: ArrayLike, per_year: float, risk_free: float = 0.0) -> float:
    """Mean excess return over its sample deviation, times sqrt(`per_year`).

    `risk_free` is annual. Returns that never change have no Sharpe ratio.
    """
    values = _known(returns)
    if not varies(values):
        return math.nan
    gain = excess(values, per_year, risk_free).mean()
    return float(gain / values.std(ddof=1)) * math.sqrt(per_year)


def sharpe_interval(
    returns: ArrayLike, per_year: float, risk_free: float = 0.0
) -> tuple[float, float]:
    """A 95% interval for `sharpe` that allows for autocorrelation, skew and fat tails.

    It is the delta method with a Newey-West error. To first order, a bar whose return is z
    deviations from the mean moves the ratio S for one bar by z - S (z² - 1) / 2.
    """
    from scipy.special import stdtrit

    values = _known(returns)
    ratio = sharpe(values, per_year, risk_free)
    if math.isnan(ratio):
        return math.nan, math.nan
    z = (values - values.mean()) / values.std()
    mean = mean_error(z * math.sqrt(per_year) - ratio * (z**2 - 1) / 2)
    reach = float(stdtrit(mean.freedom, 0.975)) * mean.scale * mean.error
    return ratio - reach, ratio + reach


def excess(returns: ArrayLike, per_year: float, risk_free: float) -> Floats:
    """Returns less the rate for one bar that compounds to the annual `risk_free`."""
    return np.asarray(np.subtract(returns, math.expm1(math.log1p(risk_free) / per_year)), float)


def _known(returns: ArrayLike) -> Floats:
    values = np.asarray(returns, float)
    known: Floats = values[~np.isnan(values)]
    return known
