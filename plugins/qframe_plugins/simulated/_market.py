"""The simulated market's prices and index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from qframe import Bools, Dates, Floats, Ints, fill_forward, lag, run_starts
from qframe_plugins.simulated._companies import (
    COUNT,
    SECTORS,
    UNRECORDED_LOSS,
    Companies,
    draw_companies,
    persistent,
    shocks,
    stream,
    trading_days,
)
from qframe_plugins.simulated._earnings import draw_results

DRIFT = 0.0004
"""Every company's expected daily return, whatever its risk."""
REVERSAL = 0.05
"""The share of a day's company-specific move given back the next day. It halves each day after."""
MOMENTUM = 0.15
"""The share of the mean company-specific move, from 12 months to 1 month ago, that repeats."""
SIGNAL = 0.003
"""Next month's extra return for one standard deviation of the researcher's signal."""
OVERNIGHT_VARIANCE = 0.3
SPLIT_ABOVE = 160
INDEX_SIZE = 205


@dataclass(frozen=True)
class SimulatedMarket:
    """The truth that every file tells. Panels are days x companies, NaN where nothing traded."""

    dates: Dates
    companies: Companies
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    split_factor: Floats
    """Shares held today for each one held at the start."""
    dividend: Floats
    """Cash for each of today's shares, on the day that they go ex-dividend."""
    earnings: pd.DataFrame
    month_ends: Ints
    signal: Floats
    """Month ends x companies."""
    styles: Floats
    """Days x 2: the returns of the size and value factors."""

    @cached_property
    def returns(self) -> Floats:
        """Total return since the last close, from the prices as printed."""
        before = lag(fill_forward(self.close * self.split_factor))
        return np.asarray((self.close + self.dividend) * self.split_factor / before - 1)

    @cached_property
    def total_return(self) -> Floats:
        """The value of 1 invested at the first price. It repeats where nothing traded."""
        return np.cumprod(1 + np.nan_to_num(self.returns), axis=0)

    @cached_property
    def alive(self) -> Bools:
        return self.companies.alive(len(self.dates))

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.companies.first_shares * self.split_factor)

    @cached_property
    def members(self) -> Bools:
        """The largest companies at the last quarterly review that are still listed."""
        reviews = self.month_ends[2::3]
        review = np.append(0, reviews)[np.searchsorted(reviews, np.arange(len(self.dates)))]
        size = np.where(self.alive, self._capitalisation[review], np.nan)
        return np.asarray(np.argsort(np.argsort(-size, axis=1), axis=1) < INDEX_SIZE) & (size > 0)

    @cached_property
    def index_returns(self) -> Floats:
        """The members' total return, weighted by capitalisation, with delisting returns."""
        returns, companies = np.nan_to_num(self.returns), self.companies
        left = np.flatnonzero(companies.delisting_code)
        final = np.nan_to_num(companies.delisting_return[left], nan=UNRECORDED_LOSS)
        returns[companies.last[left], left] += final * (1 + returns[companies.last[left], left])
        weights = np.nan_to_num(lag(self._capitalisation)[1:]) * self.members[1:]
        return np.append(0, np.average(returns[1:], axis=1, weights=weights))

    @cached_property
    def _capitalisation(self) -> Floats:
        return fill_forward(self.close * self.shares)


def simulate(planted: bool) -> SimulatedMarket:
    """The market, from the same random draws with its planted signals on or off."""
    dates = trading_days()
    companies = draw_companies(len(dates))
    results = draw_results(companies, dates, planted)
    month_ends = np.append(run_starts(dates.astype("datetime64[M]"))[1:], len(dates)) - 1
    signal = persistent(stream("signal"), 0.5, len(month_ends), COUNT).round(4)

    common, own, styles = _surprises(companies, len(dates))
    expected = DRIFT + planted * _planted(own.sum(axis=0), signal, month_ends)
    night, day = 1 + common + own + expected / 2 + np.stack([results.overnight, results.intraday])
    traded = companies.alive(len(dates)) & ~_halts(companies, len(dates))
    payout = _payouts(len(dates)) * traded

    growth = np.cumprod(night * day * (1 - payout), axis=0)
    unsplit = companies.first_price * growth / growth[companies.first, np.arange(COUNT)]
    peak = np.fmax.accumulate(lag(np.where(traded, unsplit, np.nan)), axis=0)
    split_factor = 2 ** np.fmax(np.ceil(np.log2(peak / SPLIT_ABOVE)), 0)
    close = np.where(traded, unsplit / split_factor, np.nan)
    open_ = close / day

    rng = stream("trading")
    reach = 1 + np.abs(rng.normal(0, 0.006, (2, *close.shape)))
    turnover = rng.lognormal(np.log(0.006), 0.35, close.shape) * (1 + 25 * np.abs(night * day - 1))
    return SimulatedMarket(
        dates=dates,
        companies=companies,
        open=open_.round(2),
        high=(np.maximum(open_, close) * reach[0]).round(2),
        low=(np.minimum(open_, close) / reach[1]).round(2),
        close=close.round(2),
        volume=np.where(traded, turnover * companies.first_shares * split_factor, np.nan).round(-2),
        split_factor=split_factor,
        dividend=(close * payout / (1 - payout)).round(3),
        earnings=results.table,
        month_ends=month_ends,
        signal=signal,
        styles=styles,
    )


def _surprises(companies: Companies, days: int) -> tuple[Floats, Floats, Floats]:
    """Common and company-specific moves, as (night, day) x days x companies; the style factors."""
    rng = stream("returns")
    turbulence = np.exp(0.25 * persistent(rng, 0.98, days, 1))
    share = np.sqrt([OVERNIGHT_VARIANCE, 1 - OVERNIGHT_VARIANCE])[:, None, None] * turbulence
    market = 0.008 * share * shocks(rng, 2, days, 1)
    styles = 0.004 * share * shocks(rng, 2, days, 2)
    sectors = 0.004 * share * shocks(rng, 2, days, len(SECTORS))
    size = np.log(companies.first_price * companies.first_shares)
    loadings = 0.5 * np.stack([(size.mean() - size) / size.std(), rng.standard_normal(COUNT)])
    common = market * rng.uniform(0.6, 1.4, COUNT) + sectors[..., companies.sector]
    common += (styles[..., None] * loadings).sum(axis=2)
    own = rng.uniform(0.009, 0.017, COUNT) * share * shocks(rng, 2, days, COUNT)
    return common, own, styles.sum(axis=0)


def _planted(own: Floats, signal: Floats, month_ends: Ints) -> Floats:
    """The part of each day's return that could be known the evening before."""
    reversal = sum(np.nan_to_num(lag(own, ago)) / 2 ** (ago - 1) for ago in range(1, 6))
    total = np.cumsum(own, axis=0)
    momentum = (np.nan_to_num(lag(total, 22)) - np.nan_to_num(lag(total, 253))) / 231
    latest = np.nan_to_num(lag(signal))[np.searchsorted(month_ends, np.arange(len(own)))]
    return np.asarray(MOMENTUM * momentum - REVERSAL * reversal + SIGNAL / 21 * latest)


def _halts(companies: Companies, days: int) -> Bools:
    """Single missing days, and suspensions short enough for CRSP to give the return across them."""
    rng = stream("halts")
    halted = rng.random((days, COUNT)) < 1e-4
    for company in rng.choice(COUNT, 15, replace=False):
        start = rng.integers(companies.first[company], companies.last[company])
        halted[start : start + rng.integers(3, 9), company] = True
    halted[[companies.first, companies.last], np.arange(COUNT)] = False
    return halted


def _payouts(days: int) -> Floats:
    """Quarterly dividends as a share of the price. A quarter of the companies pay none."""
    rng = stream("dividends")
    quarterly = rng.uniform(0.002, 0.01, COUNT) * (rng.random(COUNT) < 0.75)
    return np.asarray(quarterly * (np.arange(days)[:, None] % 63 == rng.integers(63, size=COUNT)))
