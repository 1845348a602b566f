"""The simulated market holds what its page says, and without its signals holds nothing to find."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe_plugins.simulated import sample_path
from qframe_plugins.simulated._market import simulate


@pytest.fixture(scope="module")
def markets():
    return {planted: simulate(planted) for planted in (True, False)}


def t_statistic(signal, outcome):
    """Of the mean, over rows, of the rank correlation across companies."""
    signal, outcome = signal.where(outcome.notna()), outcome.where(signal.notna())
    correlations = signal.rank(axis=1).corrwith(outcome.rank(axis=1), axis=1).dropna()
    return correlations.mean() / correlations.sem()


def by_quarter(market):
    table = market.earnings.assign(
        quarter=lambda rows: rows["date"].dt.to_period("Q"),
        surprise=lambda rows: np.tanh(
            (rows["IS_COMP_EPS_ADJUSTED"] - rows["BEST_EPS"]) / rows["BEST_EPS"].abs()
        ),
    )
    return table.set_index(["quarter", "ticker"]).select_dtypes("float").unstack().iloc[:-1]


def planted_signals(market):
    quarters = by_quarter(market)
    surprise, size = quarters["surprise"], quarters["BEST_EPS"].abs()
    cash = (quarters["CF_CASH_FROM_OPER"] - quarters["NET_INCOME"]) / quarters["GROSS_PROFIT"]
    daily = pd.DataFrame(market.returns)
    level = pd.DataFrame(np.where(market.alive, market.total_return, np.nan)[market.month_ends])
    next_month = (level.shift(-1) / level - 1).iloc[:-1]
    return {
        "past surprises": t_statistic(surprise.shift().rolling(8, 4).mean()[4:], surprise[4:]),
        "cash flow": t_statistic(cash.shift()[1:], surprise[1:]),
        "revisions": t_statistic(quarters["BEST_EPS_4WK_CHG"] / size, surprise),
        "reversal": t_statistic(-daily.shift()[2:], daily[2:]),
        "momentum": t_statistic((level.shift() / level.shift(12))[12:-1], next_month[12:]),
        "signal": t_statistic(pd.DataFrame(market.signal[:-1]), next_month),
    }


def test_every_planted_signal_is_there(markets):
    found = planted_signals(markets[True])
    assert min(found.values()) > 3, found


def test_no_signal_is_left_when_they_are_off(markets):
    found = planted_signals(markets[False])
    assert max(map(abs, found.values())) < 3, found


def test_nothing_known_before_a_surprise_foretells_it_when_signals_are_off(markets):
    quarters = by_quarter(markets[False])
    surprise, size = quarters["surprise"], quarters["BEST_EPS"].abs()
    for known in size, quarters["BEST_EPS"], quarters["BEST_EPS_STDDEV"] / size:
        assert abs(t_statistic(known, surprise)) < 3
    pooled = surprise.stack().dropna()
    assert abs(pooled.mean() / pooled.sem()) < 3
    assert abs(np.sign(pooled).mean() / np.sign(pooled).sem()) < 3


@pytest.mark.parametrize(
    ("times", "moves"),
    [(["Bef-mkt", "07:30"], 0), (["Dur-mkt", "12:15"], 1), (["Aft-mkt", "16:05"], 2)],
)
def test_the_price_reacts_at_the_mark_that_the_time_says(markets, times, moves):
    market = markets[True]
    rows = market.earnings.dropna(subset=["BEST_EPS", "IS_COMP_EPS_ADJUSTED"])
    rows = rows[rows["ANNOUNCEMENT_TIME"].isin(times)]
    rows = rows[rows["ANNOUNCEMENT_DT"].isin(market.dates[1:-1])]
    surprise = (rows["IS_COMP_EPS_ADJUSTED"] - rows["BEST_EPS"]) / rows["BEST_EPS"].abs()
    day = np.searchsorted(market.dates, rows["ANNOUNCEMENT_DT"].to_numpy("datetime64[D]"))
    company = rows["ticker"].str[3:6].astype(int) - 1
    close, open_ = market.close * market.split_factor, market.open * market.split_factor
    marks = [close[day - 1, company]]
    marks += [prices[day + later, company] for later in (0, 1) for prices in (open_, close)]
    steps = pd.DataFrame(np.diff(np.log(marks), axis=0).T, surprise.index)
    t = steps.corrwith(surprise) * np.sqrt(len(steps))
    assert t[moves] > 4
    assert t.drop(moves).abs().max() < 4


def test_it_has_the_events_that_readers_must_cope_with(markets):
    market = markets[True]
    companies = market.companies
    assert market.alive.all(axis=0).sum() == 200
    assert (companies.first > 0).sum() == 20
    assert set(companies.delisting_code) == {0, 233, 574}
    assert np.isnan(companies.delisting_return[companies.delisting_code == 574]).any()
    assert (market.members.sum(axis=1) == 205).all()
    assert (market.members[:-1] & ~market.members[1:] & market.alive[1:]).any()
    assert (market.alive & np.isnan(market.close)).any()
    assert (market.split_factor[-1] > 1).any()
    assert (market.dividend > 0).any()
    assert np.datetime64("2015-07-03") not in market.dates
    assert not (market.low > np.fmin(market.open, market.close)).any()
    assert not (market.high < np.fmax(market.open, market.close)).any()


def test_scheduled_announcements_start_at_the_next_session_and_reveal_nothing(markets):
    rows = markets[True].earnings
    scheduled = rows[rows["ANNOUNCEMENT_DT"] > "2019-12-31"]
    assert scheduled["ANNOUNCEMENT_DT"].min() == pd.Timestamp("2020-01-02")
    assert scheduled[["IS_COMP_EPS_ADJUSTED", "NET_INCOME", "NET_REV"]].isna().all(axis=None)
    assert scheduled["BEST_EPS"].notna().any()


def test_two_processes_write_the_same_file_and_nothing_else(tmp_path, monkeypatch):
    expected = sample_path("no-signal/index.csv").read_bytes()
    monkeypatch.setenv("QFRAME_CACHE_DIR", str(tmp_path))
    script = "from qframe_plugins.simulated import sample_path; sample_path('no-signal/index.csv')"
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    (written,) = qframe.cache_folder().glob("samples/*/no-signal/*")
    assert written.read_bytes() == expected


@pytest.mark.parametrize("name", ["ohclv.csv", "no-signal/ohclv.csv", "../ohlcv.csv"])
def test_an_unknown_name_gets_the_nearest_one(name):
    with pytest.raises(qframe.DataError, match=r"Did you mean 'ohlcv\.csv'"):
        sample_path(name)
