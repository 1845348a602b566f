"""Alpha and loadings, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import qframe
import support
from qframe.report import metrics_of
from qframe.report.factors import factor_sections
from qframe_plugins.rules.median_rank import MedianRank
from report_runs import run

PRICES = support.random_quotes(bars=800, assets=8, gaps=0)


def factors_on(dates):
    rng = np.random.default_rng(5)
    returns = pd.DataFrame(rng.normal(0, 0.01, (len(dates), 2)), dates, ["Mkt-RF", "SMB"])
    return qframe.Factors(returns=returns, risk_free=pd.Series(rng.random(len(dates)) / 500, dates))


def section(outcome):
    (found,) = factor_sections(outcome)
    return metrics_of([found])["factors"], " ".join(b for b in found.blocks if isinstance(b, str))


def agrees(ours, returns, factors, per_year):
    lags = int(4 * (len(returns) / 100) ** (2 / 9))
    design = sm.add_constant(factors.loc[returns.index])
    fit = sm.OLS(returns, design).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    assert ours["periods"] == len(returns)
    assert (ours["alpha"] / per_year, ours["alpha_t"]) == approx(
        (fit.params["const"], fit.tvalues["const"])
    )
    for name in factors:
        assert ours["loadings"][name] == approx(
            {"loading": fit.params[name], "t": fit.tvalues[name]}
        )


def test_a_long_portfolio_pays_the_rate_once_it_is_invested():
    factors = factors_on(pd.DatetimeIndex(PRICES.dates))
    outcome = run(PRICES, {"factors": factors}, portfolio=MedianRank(k=2, side="long"))
    returns = outcome.returns["net"].copy()
    returns.iloc[1:] -= factors.risk_free[returns.index[1:]]
    agrees(section(outcome)[0], returns, factors.returns, 252)


def test_a_balanced_portfolio_pays_no_rate_and_its_interest_is_no_alpha():
    factors = factors_on(pd.DatetimeIndex(PRICES.dates))
    plain = run(PRICES, {"factors": factors})
    agrees(section(plain)[0], plain.returns["net"], factors.returns, 252)
    paid = run(PRICES, {"factors": factors}, trading=qframe.Trading(at="same_close", risk_free=0.1))
    assert section(paid)[0]["alpha"] == approx(section(plain)[0]["alpha"])


def test_days_are_compounded_into_whole_months_only():
    months = pd.date_range("2019", "2024", freq="ME").drop("2021-06-30")
    factors = factors_on(months)
    outcome = run(PRICES, {"factors": factors})
    monthly = ((1 + outcome.returns["net"]).resample("ME").prod() - 1).iloc[1:-1]
    # July goes too: with June's row missing, nothing says when its period began.
    monthly = monthly.drop(pd.to_datetime(["2021-06-30", "2021-07-31"]))
    agrees(section(outcome)[0], monthly, factors.returns, 12)


def test_daily_factors_are_compounded_to_monthly_bars():
    dates = pd.date_range("2010", periods=60, freq="BME")
    prices = qframe.Quotes(
        dates=dates.to_numpy("datetime64[D]"), assets=PRICES.assets, close=PRICES.close[:60]
    )
    factors = factors_on(pd.bdate_range("2009", "2016"))
    outcome = run(prices, {"factors": factors})
    monthly = (1 + factors.returns).resample("BME").prod() - 1
    agrees(section(outcome)[0], outcome.returns["net"], monthly, 12)


@pytest.mark.parametrize(("end", "periods"), [("2020-12-31", 11), ("2019-12-31", 0)])
def test_short_coverage_is_stated(end, periods):
    factors = factors_on(pd.date_range("2015", end, freq="ME"))
    ours, text = section(run(PRICES, {"factors": factors}))
    assert ours["periods"] == periods
    assert "Coverage is short" in text and "too few months" in text
    assert (ours["alpha"] is None) == (periods == 0)
