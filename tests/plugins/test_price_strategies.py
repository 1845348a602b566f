"""Return labels by hand, and the strategies that fit nothing against plain pandas."""

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe.loading import load_market
from qframe.samples import build_samples
from qframe.sections import Figure
from qframe_plugins.labels.returns import AboveMedian, ForwardReturn
from qframe_plugins.rules.median_rank import MedianRank
from support import STRATEGIES, cli, outcome, quotes, random_quotes, strategy

NAN = np.nan


def labels(prices, label):
    chosen = strategy(prices, label=label)
    values = build_samples(chosen, load_market(chosen).market).labels.values
    return values.reshape(len(prices.assets), -1).T


@pytest.mark.parametrize(("overlapping", "shift"), [(False, -5), (True, -1)])
def test_the_forward_label_and_the_overlapping_one(overlapping, shift):
    prices = random_quotes(30, 3, gaps=0)
    expected = pd.DataFrame(prices.close).pct_change().rolling(5).mean().shift(shift)
    found = labels(prices, ForwardReturn(horizon=5, overlapping=overlapping))
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_label_spans_a_gap_and_earns_a_delisting_return():
    ended = {"A00": qframe.Delisting(pd.Timestamp("2020-01-06").date(), -0.5)}
    prices = quotes([[10], [NAN], [12], [NAN], [NAN]], delistings=ended)
    np.testing.assert_allclose(
        labels(prices, ForwardReturn(horizon=2))[:, 0], [0.1, NAN, -0.25, NAN]
    )


def test_a_return_at_the_median_is_not_above_it():
    prices = quotes([[10, 30, 70, 10, 10], [11, 33, 77, 9, 12], [12, 33, NAN, 9, 11]])
    np.testing.assert_equal(labels(prices, AboveMedian())[:2], [[0, 0, 0, 0, 1], [1, 0, NAN, 0, 0]])


def test_the_picks_section_by_hand():
    close = [[10, 10, 10, 10], [9, 10, 10.1, 11], [9.9, 10.1, 10, 11.55], [9.9, 11, 11, 11.55]]
    chosen = strategy(quotes(close), label=AboveMedian(), portfolio=MedianRank(k=1))
    (section,) = chosen.portfolio.report(outcome(chosen))
    legs = section.blocks[0].frame
    assert legs["accuracy"].tolist() == [1, 0.5, 0.75, 0.75]
    assert legs["base_rate"].tolist() == [0.5] * 4
    assert legs["mean"].tolist() == pytest.approx([0.2 / 3, -0.05 / 3, 0.075 / 3, 0.15 / 3])


def test_the_overlap_section_says_how_much_was_known():
    chosen = strategy(random_quotes(gaps=0), label=ForwardReturn(horizon=5, overlapping=True))
    (section,) = chosen.label.report(outcome(chosen))
    figures = {block.key: block.value for block in section.blocks if isinstance(block, Figure)}
    assert figures == pytest.approx({"known_share": 0.8, "known_r2": 0.8}, abs=0.02)


def test_a_users_signal_gives_a_tear_sheet_only_with_its_timing_stated(tmp_path):
    path = STRATEGIES / "own_signal.toml"
    assert cli("run", path, "--out", tmp_path / "run").exit_code == 0
    assert qframe.load_run(tmp_path / "run").metrics["forecast"]["rank_correlation"] > 0
    refused = cli("run", path, "--set", "data.signals.lag=")
    assert refused.exit_code == 2
    assert "available" in refused.stderr


def test_momentum_matches_pandas_and_crashes_in_spring_2009(real_data):
    path = real_data / "us_total_return_wide_1990_2019.csv.gz"
    changes = {"data.prices.path": path, "costs": None, "schedule.start": "2003-01-31"}
    result = outcome(qframe.load_strategy(STRATEGIES / "momentum.toml", set=changes))
    # The screen has its own tests, so the independent calculation starts from screened prices.
    prices = result.market.frame(result.market.total_return)
    filled = prices.ffill()
    signal = (filled.shift(21) / filled.shift(252) - 1).where(prices.notna())
    ends = prices.index.to_series().groupby(prices.index.to_period("M")).max()["2003-01":"2012-12"]
    trades = [prices.index[prices.index.get_loc(end) + 1] for end in ends]
    weights = result.weights.astype({"asset": str}).set_index(["date", "asset"])["weight"]
    tradable, before, compared = result.market.frame(result.market.tradable), [], 0
    for end, first, last in zip(ends, trades, trades[1:], strict=False):
        ranks = signal.loc[end].dropna().astype("float32").rank()
        share = (ranks - 1) / (len(ranks) - 1)
        top, bottom = share > 0.9 + 1e-12, share < 0.1 - 1e-12
        expected = (top / top.sum() - bottom / bottom.sum())[top | bottom] / 2
        assert weights[first].to_dict() == pytest.approx(expected.to_dict())
        if tradable.loc[first, [*before, *expected.index]].all():  # no blocked trade this month
            growth = filled.loc[first:last, expected.index] / filled.loc[first, expected.index]
            equity = 1 + (growth - 1) @ expected
            daily = result.returns.loc[first:last, "net"].iloc[1:]
            np.testing.assert_allclose(daily, equity.pct_change().iloc[1:], atol=1e-10)
            compared += 1
        before = expected.index
    assert compared > 60
    assert (1 + result.returns.loc["2009-03-09":"2009-05-31", "net"]).prod() < 0.7


@pytest.mark.parametrize(("overlapping", "r2"), [(True, 0.788), (False, -0.013)])
def test_linear_regression_fits_only_the_label_that_overlaps(real_data, overlapping, r2):
    changes = {
        "data.prices.path": real_data / "kaggle_all_stocks_5yr.csv.gz",
        "label.overlapping": overlapping,
    }
    result = outcome(qframe.load_strategy(STRATEGIES / "lifa_linear.toml", set=changes))
    rows = result.predictions.dropna()
    error = ((rows["prediction"] - rows["label"]) ** 2).mean()
    assert 1 - error / rows["label"].var() == pytest.approx(r2, abs=0.01)
