"""Planted leaks, each of which both `check` and the quick audit of `run` must catch."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe.audit import QUICK, THOROUGH, audit
from qframe.loading import load_market
from qframe_plugins.costs.fees import Borrow, BuySell, HalfSpread
from qframe_plugins.costs.liquidity import SquareRootImpact
from qframe_plugins.features.column import Column
from qframe_plugins.features.prices import Momentum
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.rules.quantile import Quantile
from studies import earnings_strategy
from support import STRATEGIES, cli, outcome, random_earnings, random_quotes, strategy

PRICES = random_quotes(400, 20, gaps=0)


class FromCloses(qframe.Feature):
    name = "from_closes"
    formula: Callable

    def compute(self, market, rows):
        return {"x": rows.at(self.formula(market.frame(market.total_return)))}


class FromEvents(qframe.Feature):
    name = "from_events"
    formula: Callable

    def compute(self, market, rows):
        return {"x": self.formula(market.earnings, rows)}


class Early(qframe.Label):
    name = "early"

    def compute(self, market, rows):
        returns = market.return_between(rows.asset, rows.traded, rows.traded + 10)
        return qframe.Labels(returns, rows.traded + 8)


class Rule(qframe.PortfolioRule):
    name = "rule"
    formula: Callable

    def weights(self, signals, market):
        return signals.equal_weights(self.formula(signals, market))


class FullSampleCost(qframe.CostModel):
    name = "full_sample"

    def rates(self, market):
        return qframe.Rates(buy=np.nanstd(market.returns, axis=0))


class Centred(qframe.Signal):
    name = "centred"

    def predict(self, features):
        return features["return"] - np.nanmean(features["return"])


def feature(formula):
    return strategy(PRICES, features=[FromCloses(formula=formula)])


def event_feature(formula):
    features = [FromEvents(formula=formula)]
    return earnings_strategy(PRICES, random_earnings(PRICES), features=features)


def rule(formula):
    return strategy(PRICES, portfolio=Rule(formula=formula))


def last_of(period, close):
    return close.groupby(close.index.to_period(period)).transform("last")


def filled_backward(events, rows):
    revenue = pd.Series(events.reported["revenue"]).groupby(events.asset).bfill().to_numpy()
    return revenue[events.latest(rows.asset, rows.decided)]


LEAKS = {
    "negative shift": (feature(lambda close: close.shift(-1)), "features.0"),
    "centred window": (feature(lambda close: close.rolling(5, center=True).mean()), "features.0"),
    "full-sample scaling": (feature(lambda close: close / close.std()), "features.0"),
    "the week's last close": (feature(lambda close: last_of("W", close)), "features.0"),
    "the month's last close": (feature(lambda close: last_of("M", close)), "features.0"),
    "scaled by the first months": (feature(lambda close: close / close[:99].mean()), "features.0"),
    "backward fill": (feature(lambda close: close.bfill()), "features.0"),
    "interpolation": (feature(lambda close: close.interpolate()), "features.0"),
    "survivors only": (feature(lambda close: close * close.iloc[-1].notna()), "features.0"),
    "this quarter's EPS": (event_feature(lambda e, rows: e.actual[rows.event]), "features.0"),
    "backward fill of a field": (event_feature(filled_backward), "features.0"),
    "label known early": (strategy(PRICES, label=Early()), "label"),
    "signal scaled on all rows": (strategy(PRICES, model=Centred()), "model"),
    "next return": (rule(lambda s, m: s.rows.at(np.roll(m.returns, -1, 0)) > 0), "portfolio"),
    "survival": (rule(lambda s, m: m.tradable[-1][s.rows.asset]), "portfolio"),
    "future labels": (rule(lambda s, m: s.labels_known_by(qframe.NEVER) > 0), "portfolio"),
    "all predictions": (rule(lambda s, m: s.prediction > np.median(s.prediction)), "portfolio"),
    "cost": (strategy(PRICES, costs=[FullSampleCost()]), "costs.0"),
}


@pytest.mark.parametrize("shares", [QUICK, THOROUGH], ids=["quick", "thorough"])
@pytest.mark.parametrize(("leaky", "key"), LEAKS.values(), ids=LEAKS)
def test_a_planted_leak_is_caught(leaky, key, shares):
    assert [leak.key for leak in audit(leaky, load_market(leaky).market, shares)] == [key]


def test_the_first_changed_date_is_named_and_a_run_is_refused():
    leaky = feature(lambda close: close.shift(-3))
    (leak,) = qframe.check(leaky).leaks
    assert np.busday_count(leak.first_date, leak.cut_date) == 2
    with pytest.raises(qframe.LookAheadError, match=r"features\.0 \(from_closes\) looks ahead"):
        outcome(leaky)


def test_check_exits_with_1_on_a_third_partys_leak(tmp_path):
    plugin = tmp_path / "peek.py"
    plugin.write_text(
        "import qframe\n"
        "class Peek(qframe.Feature):\n"
        "    name = 'peek'\n"
        "    def compute(self, market, rows):\n"
        "        return {'x': rows.at(market.frame(market.returns).shift(-1))}\n"
        "@qframe.hookimpl\n"
        "def register_features():\n"
        "    return [Peek]\n"
    )
    arguments = (
        STRATEGIES / "reversal.toml",
        "--plugin-file",
        plugin,
        "--set",
        "features.0.use=peek",
    )
    checked, ran = cli("check", *arguments), cli("run", *arguments, "--out", tmp_path / "run")
    assert (checked.exit_code, ran.exit_code) == (1, 1)
    assert "LEAK: features.0 (peek)" in checked.output
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("weighting", ["capitalisation", "inverse_volatility"])
def test_columns_filters_controls_and_costs_raise_no_alarm(weighting):
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([PRICES.dates[::7], PRICES.assets], names=["date", "asset"])
    table = table.to_frame(index=False).assign(
        score=rng.random(len(table)), sector=rng.choice(["a", "b"], len(table))
    )
    steps = ("winsorise", "demean", "zscore", "rank")
    honest = strategy(
        random_quotes(400, 20),
        {"mine": qframe.Observations(values=table, lag=qframe.Span(2, "day"))},
        features=[Column(column="score", cross_section=steps, group="sector"), Momentum()],
        model=Passthrough(feature="score"),
        portfolio=Quantile(group="sector", weighting=weighting, max_weight=0.1, rebalance="1 week"),
        universe=qframe.Universe(min_price=30, min_traded_value=1e6, largest=15),
        costs=[
            BuySell(sell=10),
            HalfSpread(spread_bps=5, column="score"),
            Borrow(annual_bps=50),
            SquareRootImpact(capital=1e7),
        ],
    )
    assert qframe.check(honest).leaks == []
