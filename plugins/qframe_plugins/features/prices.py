"""Features from one asset's own prices and volumes."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

import qframe
from qframe import Floats, lag

_BLOCK_CELLS = 250_000
"""Assets are worked on a few at a time, so that temporary arrays stay in the processor's cache."""


class _PriceFeature(qframe.Feature):
    """One column, named after the feature, in which an undefined value is missing."""

    @abstractmethod
    def formula(self, quoted: Floats) -> Floats:
        """The feature as bars x assets, from the same part of `source`."""

    def source(self, market: qframe.Market) -> Floats:
        """The bars x assets array that the feature reads."""
        return market.total_return

    def compute(self, market: qframe.Market, rows: qframe.Rows) -> dict[str, Floats]:
        panel = self.source(market)
        width = max(_BLOCK_CELLS // len(panel), 8)
        column = np.empty(len(rows), np.float32)
        firsts = np.arange(0, panel.shape[1] + width, width, dtype=rows.asset.dtype)
        bounds = np.searchsorted(rows.asset, firsts)
        for first, start, stop in zip(firsts, bounds, bounds[1:], strict=False):
            part = rows.take(slice(start, stop))
            with np.errstate(all="ignore"):
                block = self.formula(np.asfortranarray(panel[:, first : first + width], float))
                column[start:stop] = replace(part, asset=part.asset - first, axes=None).at(block)
        column[np.isinf(column)] = np.nan
        return {self.name: column}


class Return(_PriceFeature):
    """The total return of the decision's bar, as a fraction, since the last priced close."""

    name = "return"

    missing_as_zero: bool = True
    """Whether an unpriced bar after the asset's first price is a return of zero, not missing."""

    def formula(self, quoted: Floats) -> Floats:
        prices = _filled(quoted)
        return (prices if self.missing_as_zero else quoted) / lag(prices) - 1


class Momentum(_PriceFeature):
    """The total return from `window` bars before the decision to `skip` bars before it.

    P[t - skip] / P[t - window] - 1, where P is the total-return index with gaps filled forward.
    It is missing until the asset has been listed for `window` bars. Jegadeesh and Titman's
    twelve-month momentum without the last month is `window = 252` and `skip = 21` on daily bars.
    """

    name = "momentum"

    window: int = Field(10, ge=1)
    """How many bars back the return starts."""
    skip: int = Field(0, ge=0)
    """How many of the window's latest bars are left out."""

    @model_validator(mode="after")
    def _something_is_left(self) -> Self:
        if self.skip >= self.window:
            raise ValueError(f"skip = {self.skip} leaves nothing of window = {self.window}")
        return self

    def formula(self, quoted: Floats) -> Floats:
        prices = _filled(quoted)
        return lag(prices, self.skip) / lag(prices, self.window) - 1


class Volatility(_PriceFeature):
    """The sample deviation of the last `window` total returns, per bar and not annualised.

    An unpriced bar is a return of zero. It is missing until the asset has `window` returns.
    """

    name = "volatility"

    window: int = Field(10, ge=2)
    """How many returns, the decision's bar included."""

    def formula(self, quoted: Floats) -> Floats:
        prices = _filled(quoted)
        returns = prices / lag(prices) - 1
        variance = _mean(returns**2, self.window) - _mean(returns, self.window) ** 2
        deviation: Floats = np.sqrt(np.maximum(variance, 0) * (self.window / (self.window - 1)))
        return deviation


class Rsi(_PriceFeature):
    """Wilder's relative strength index of the total-return index, from 0 to 100.

    100 G / (G + L), where G and L are the average rise and fall per bar. Each starts as the mean
    of the asset's first `window` changes, then moves 1 / `window` of the way to each new one. An
    unpriced bar is no change, and a price that has never moved gives 50.
    """

    name = "rsi"

    window: int = Field(14, ge=1)
    """The length of Wilder's average, in bars."""

    def formula(self, quoted: Floats) -> Floats:
        from qframe_plugins.features._wilder import relative_strength

        index: Floats = relative_strength(_filled(quoted), self.window)
        return index


class SmaRatio(_PriceFeature):
    """The total-return index over its mean in the last `window` bars; 1 for a flat price.

    Gaps fill forward. It is missing until the asset has been listed for `window` bars.
    """

    name = "sma_ratio"

    window: int = Field(10, ge=2)
    """How many bars the mean covers, the decision's included."""

    def formula(self, quoted: Floats) -> Floats:
        prices = _filled(quoted)
        return prices / _mean(prices, self.window)


class VolumeChange(_PriceFeature):
    """The bar's volume over the mean of the `window` bars before it, less 1.

    Volume is in shares, as the file has it, with gaps filled forward. The change is missing where
    nothing was traded in those earlier bars.
    """

    name = "volume_change"

    window: int = Field(1, ge=1)
    """How many earlier bars the volume is compared with."""

    def source(self, market: qframe.Market) -> Floats:
        return market["volume"]

    def formula(self, quoted: Floats) -> Floats:
        volume = _filled(quoted)
        return volume / lag(_mean(volume, self.window)) - 1


def _filled(panel: Floats) -> Floats:
    """Gaps filled forward. On a narrow block this is faster than `qframe.fill_forward`."""
    return pd.DataFrame(panel, copy=False).ffill().to_numpy()


def _mean(panel: Floats, window: int) -> Floats:
    """The mean of the last `window` bars.

    Sums are built by doubling. Unlike a running total, they keep no rounding error from a value
    that has left the window.
    """
    total, length = panel, 1
    for digit in f"{window:b}"[1:]:
        total, length = total + lag(total, length), 2 * length
        if digit == "1":
            total, length = total + lag(panel, length), length + 1
    return total / window


@qframe.hookimpl
def register_features() -> list[type[qframe.Feature]]:
    return [Return, Momentum, Volatility, Rsi, SmaRatio, VolumeChange]
