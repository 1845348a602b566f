"""The controls that all rules share, and the options that all features share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import qframe
from qframe.signals import _highest_first
from qframe.sizing import resize
from qframe_plugins.features.prices import Return
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.rules.median_rank import MedianRank
from qframe_plugins.rules.quantile import Quantile
from studies import planned
from support import outcome, quotes, random_quotes, strategy


def sectors(prices, count):
    names = [f"s{i % count}" for i in range(len(prices.assets))]
    frame = pd.DataFrame(
        {"date": pd.Timestamp("2019-01-01"), "asset": prices.assets, "sector": names}
    )
    return {"mine": qframe.Observations(values=frame)}, dict(zip(prices.assets, names, strict=True))


def wide(result):
    weights = result.weights.astype({"asset": str})
    return weights.pivot(index="date", columns="asset", values="weight").fillna(0)


@given(
    seed=st.integers(0, 10**6),
    assets=st.integers(8, 30),
    groups=st.integers(1, 4),
    ends=st.sampled_from([(0.7, 0.3), (0.5, 0.1), (0.9, 0.45)]),
    weighting=st.sampled_from(["equal", "capitalisation", "inverse_volatility"]),
    cap=st.sampled_from([None, 0.02, 0.1, 0.3]),
    gross=st.sampled_from([0.5, 1, 2]),
)
def test_caps_group_neutrality_and_gross_exposure_hold(
    seed, assets, groups, ends, weighting, cap, gross
):
    prices = random_quotes(25, assets, seed, gaps=0.05)
    data, sector = sectors(prices, groups)
    rule = Quantile(
        long_above=ends[0],
        short_below=ends[1],
        group="sector",
        weighting=weighting,
        volatility_window=6,
        max_weight=cap,
        gross=gross,
    )
    weights = wide(outcome(strategy(prices, data, portfolio=rule)))
    assert np.abs(weights.T.groupby(sector).sum()).max(axis=None) < 1e-12
    exposure = weights.abs().sum(axis=1)
    if cap is None:
        np.testing.assert_allclose(exposure, gross)
    else:
        assert weights.abs().max(axis=None) <= cap + 1e-12
        assert (exposure <= gross + 1e-12).all()
        short_of_gross = weights[exposure < gross - 1e-9]
        np.testing.assert_allclose(short_of_gross.abs().max(axis=1), cap)


def test_the_excess_over_a_cap_goes_to_the_other_picks_in_proportion():
    sized = resize(np.full(4, 0.25), np.zeros(4, int), np.array([70.0, 20, 6, 4]), 0.35)
    assert sized == pytest.approx([0.35, 0.35, 0.18, 0.12])


@pytest.mark.parametrize("weighting", ["capitalisation", "inverse_volatility"])
def test_weights_follow_the_measure_known_at_the_decision(weighting):
    prices = random_quotes(40, 5, gaps=0)
    rule = MedianRank(k=5, side="long", weighting=weighting, volatility_window=10)
    result = outcome(strategy(prices, portfolio=rule, trading=qframe.Trading(at="next_close")))
    measure = prices.capitalisation[-2]
    if weighting == "inverse_volatility":
        measure = 1 / pd.DataFrame(prices.close).pct_change().iloc[-11:-1].std().to_numpy()
    np.testing.assert_allclose(wide(result).iloc[-1], measure / measure.sum())


@pytest.mark.parametrize(
    ("rule", "dates"),
    [
        (MedianRank(rebalance="1 month"), ["01-02", "01-31", "02-28"]),
        (MedianRank(rebalance="20 days"), ["01-02", "01-30", "02-27"]),
        (MedianRank(hold=20, tranches=1), ["01-02", "01-30", "02-27"]),
        (MedianRank(rebalance="4 weeks"), ["01-02", "01-24", "02-21"]),
    ],
)
def test_rebalancing_dates(rule, dates):
    result = outcome(strategy(random_quotes(50, gaps=0), portfolio=rule))
    assert list(wide(result).index.strftime("%m-%d")) == dates
    assert (result.returns["turnover"] > 0).sum() == len(dates)


def test_tranches_hold_the_mean_of_the_last_days_portfolios():
    prices = random_quotes(30, gaps=0)
    daily, staggered = (wide(outcome(strategy(prices, portfolio=Quantile(hold=h)))) for h in (1, 5))
    np.testing.assert_allclose(staggered, daily.rolling(5, min_periods=1).sum() / 5, atol=1e-15)


def test_quantile_legs_are_those_beyond_the_days_percentiles():
    prices = random_quotes(30, 41, gaps=0)
    weights = wide(outcome(strategy(prices, portfolio=Quantile())))
    signal = -pd.DataFrame(prices.close).pct_change().iloc[1:]
    np.testing.assert_array_equal(
        weights > 0, signal.gt(signal.quantile(0.7, axis=1) + 1e-12, axis=0)
    )
    np.testing.assert_array_equal(
        weights < 0, signal.lt(signal.quantile(0.3, axis=1) - 1e-12, axis=0)
    )


def test_a_rebalance_with_nothing_eligible_goes_to_cash():
    prices = random_quotes(20, 4, gaps=0)
    close = prices.close.copy()
    close[10:] /= 3
    universe = qframe.Universe(min_price=30)
    result = outcome(strategy(replace(prices, close=close, open=None), universe=universe))
    assert result.ledger.long[8] > 0
    assert not result.ledger.long[9:].any()


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("zscore", lambda x: stats.zscore(x, ddof=1)),
        ("rank", lambda x: (stats.rankdata(x) - 0.5) / len(x) - 0.5),
        ("demean", lambda x: x - x.mean()),
        ("winsorise", lambda x: x.clip(*np.quantile(x, [0.2, 0.8]))),
    ],
)
def test_cross_sectional_steps_work_within_each_date_and_group(step, expected):
    prices = random_quotes(5, 12, gaps=0)
    feature = Return(cross_section=(step,), group="sector", winsorise_share=0.2)
    samples, _ = planned(strategy(prices, sectors(prices, 2)[0], features=[feature]))
    last = samples.features.values[samples.rows.bar == 4, 0]
    returns = prices.close[4] / prices.close[3] - 1
    for half in (slice(0, None, 2), slice(1, None, 2)):
        np.testing.assert_allclose(last[half], expected(returns[half]), atol=1e-6)


@given(st.lists(st.floats(width=32, allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, -1.0])))
def test_ranking_equals_a_stable_sort(values):
    values = np.array(values, np.float32)
    assert _highest_first(values).tolist() == np.argsort(-values, kind="stable").tolist()


@pytest.mark.parametrize(
    ("flags", "ties", "held"),
    [
        ([0, 0, 0, 0, 0, 0, 0, 1], "together", ["A07"]),
        ([0, 0, 0, 0, 1, 1, 1, 1], "together", ["A04", "A05", "A06", "A07"]),
        ([1] * 8, "together", []),
        ([0, 0, 0, 0, 0, 0, 0, 1], "by_name", ["A00", "A01", "A07"]),
    ],
)
def test_a_quantile_holds_all_or_none_of_the_assets_that_tie(flags, ties, held):
    prices = quotes([[1] * 8, np.add(flags, 1), np.add(flags, 1)])
    rule = Quantile(side="long", ties=ties)
    weights = outcome(strategy(prices, model=Passthrough(), portfolio=rule)).weights
    assert weights["asset"][weights["date"] == prices.dates[1]].tolist() == held


def test_a_missing_size_is_refused_before_training():
    with pytest.raises(qframe.DataError, match="no capitalisation"):
        qframe.check(
            strategy(quotes(np.eye(9) + 1), portfolio=Quantile(weighting="capitalisation"))
        )
