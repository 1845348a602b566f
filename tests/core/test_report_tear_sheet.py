"""The tear sheet, and each way in which quantstats could make it wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import qframe
import support
from qframe.report import metrics_of
from qframe.report.summary import summary_section
from qframe.report.tear_sheet import load_quantstats, tear_sheet_section
from report_runs import benchmark_for, earning, run

PRICES = support.random_quotes()
BARS = 299


@pytest.fixture(scope="module")
def outcome():
    benchmark = benchmark_for(PRICES, includes_dividends=False)
    return run(PRICES, {"benchmark": benchmark}, trading=qframe.Trading(risk_free=0.03))


def sheet(outcome):
    return metrics_of([tear_sheet_section(outcome)])["tear_sheet"]


def column(outcome, name="Strategy"):
    return {row: cells[name] for row, cells in sheet(outcome)["metrics"].items()}


def noise(bars=BARS):
    return np.random.default_rng(3).normal(0, 0.01, bars)


def test_the_headline_is_quantstats_own_and_has_one_value_on_the_page(outcome):
    stats, net = load_quantstats().stats, outcome.returns["net"]
    benchmark = pd.Series(outcome.market.benchmark).pct_change()[1:].set_axis(net.index)
    summary, table = metrics_of([summary_section(outcome)])["summary"], column(outcome)
    for key, row, theirs in [
        ("sharpe", "Sharpe", stats.sharpe(net, 0.03)),
        ("annual_return", "CAGR", stats.cagr(net)),
        ("annual_volatility", "Volatility (ann.)", stats.volatility(net)),
        ("max_drawdown", "Max Drawdown", stats.max_drawdown(net)),
        ("total_return", "Cumulative Return", stats.comp(net)),
        ("beta", "Beta", stats.greeks(net, benchmark)["beta"]),
    ]:
        assert summary[key] == table[row] == approx(theirs)
    assert table["Daily Value-at-Risk"] == approx(net.quantile(0.05))
    assert table["Expected Shortfall (cVaR)"] == approx(stats.cvar(net, method="historical"))
    assert table["Sortino"] == approx(stats.sortino(net, 0.03), abs=0.005)
    assert table["Best Day"] == approx(net.max(), abs=5e-5)
    assert "1Y" in table and "3Y (ann.)" not in table


def test_drawdowns_are_quantstats_own(outcome):
    stats = load_quantstats().stats
    theirs = stats.drawdown_details(stats.to_drawdown_series(outcome.returns["net"]))
    ours = sheet(outcome)["drawdowns"]
    assert len(ours) == min(len(theirs), 10) > 1
    for _, spell in theirs.nsmallest(10, "max drawdown").iterrows():
        depth = approx(spell["max drawdown"] / 100)
        assert ours[spell["start"]] == {
            "ended": spell["end"],
            "drawdown": depth,
            "days": spell["days"],
        }


def test_leading_flat_days_count(outcome):
    returns = np.append(np.zeros(150), noise(BARS - 150))
    table = column(earning(outcome, returns))
    excess = returns - (1.03 ** (1 / 252) - 1)
    sortino = excess.mean() / np.sqrt((excess.clip(max=0) ** 2).mean()) * np.sqrt(252)
    assert table["Start Period"] == "2020-01-02"
    assert table["Sortino"] == approx(sortino, abs=0.005)


def test_a_longer_benchmark_is_cut_to_the_run_and_labelled():
    benchmark = benchmark_for(PRICES, includes_dividends=False)
    schedule = qframe.Schedule(start=PRICES.dates[100].item(), end=PRICES.dates[200].item())
    outcome = run(PRICES, {"benchmark": benchmark}, schedule=schedule)
    years = sheet(outcome)["years"]
    assert list(years) == ["2020"]
    assert years["2020"]["Benchmark"] == approx(
        benchmark.close[200, 0] / benchmark.close[99, 0] - 1
    )
    assert "price only" in tear_sheet_section(outcome).blocks[0]


def test_the_runs_own_returns_are_left_alone(outcome):
    before = outcome.returns.copy(deep=True)
    sheet(outcome)
    pd.testing.assert_frame_equal(outcome.returns, before)


@pytest.mark.parametrize(("frequency", "per_year"), [("W-FRI", 52), ("BME", 12)])
def test_longer_bars_are_annualised_and_named_as_such(frequency, per_year):
    dates = pd.date_range("2000", periods=60, freq=frequency).to_numpy("datetime64[D]")
    prices = qframe.Quotes(dates=dates, assets=PRICES.assets, close=PRICES.close[:60])
    outcome = run(prices)
    table, net = column(outcome), outcome.ledger.net
    sortino = net.mean() / np.sqrt((net.clip(max=0) ** 2).mean()) * np.sqrt(per_year)
    assert table["Sortino"] == approx(sortino, abs=0.005)
    assert table["CAGR"] == approx(np.prod(1 + net) ** (per_year / len(net)) - 1)
    assert "Best Bar" in table and "Best Day" not in table


def test_a_run_never_above_water_has_a_drawdown(outcome):
    losses = -np.abs(noise())
    table = column(earning(outcome, losses))
    assert table["Max Drawdown"] == table["Avg. Drawdown"] == approx(np.prod(1 + losses) - 1)
    assert table["Max DD Period Start"] == table["Start Period"]


def test_a_run_never_under_water_has_none(outcome):
    table = column(earning(outcome, np.abs(noise())))
    assert (table["Max Drawdown"], table["Max DD Date"]) == (0, None)


def test_returns_that_look_like_prices_are_not_read_as_prices(outcome):
    gains = np.append(np.abs(noise(BARS - 1)), 1.5)
    table = column(earning(outcome, gains))
    assert table["Cumulative Return"] == approx(np.prod(1 + gains) - 1)
    assert table["Max Drawdown"] == 0
    assert "Sortino" not in table


def test_zero_returns_with_a_benchmark_get_a_sentence(outcome):
    (sentence,) = tear_sheet_section(earning(outcome, np.zeros(BARS))).blocks
    assert "never vary" in sentence


def test_a_negative_rate_drops_the_rows_that_would_ignore_it():
    table = column(run(PRICES, trading=qframe.Trading(risk_free=-0.01)))
    assert table["Risk-Free Rate"] == -0.01
    assert "Sharpe" in table and not {"Sortino", "Smart Sharpe", "Omega"} & set(table)


def test_interest_on_cash_is_not_time_in_the_market(outcome):
    assert column(outcome)["Time in Market"] == approx((BARS - 1) / BARS)
