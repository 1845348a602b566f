import threading
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest

import qframe
import qframe_plugins as bundled
from qframe.registry import Registry
from qframe.testing import ContractError, Given, check_component, made_up_data, made_up_market
from toy_models import Peeker, Ridge, Weights

DATA = made_up_data()
ANNOUNCEMENTS = {"trading": qframe.Trading(announcement="before")}
OPTIONS = {
    "column": {"column": ("signal", "sector")},
    "bps": {"round_trip": 5},
    "buy_sell": {"buy": 1, "sell": 10},
    "half_spread": {"spread_bps": 5, "column": "signal"},
    "borrow": {"annual_bps": 30, "column": "signal"},
    "impact": {"capital": 1e7},
    "least_squares": {"lookback": 3, "members": 2},
}
PARTS = {"surprise_threshold": ANNOUNCEMENTS}
LIGHT = [
    cls
    for kind, offers in Registry.discover().offers.items()
    for claims in offers.values()
    for cls in claims
    if kind != "data source" and getattr(cls, "framework", "numpy") == "numpy"
]


@pytest.mark.parametrize("cls", LIGHT, ids=lambda cls: cls.name)
def test_bundled_components_keep_their_contracts(cls):
    component = cls(**OPTIONS.get(cls.name, {}))
    check_component(component, **PARTS.get(cls.name, {}))
    if isinstance(component, qframe.Feature):
        check_component(component, **ANNOUNCEMENTS)


@pytest.mark.parametrize(
    "source",
    [
        bundled.Ohlcv(path="sample:index.csv"),
        bundled.BloombergEps(path="sample:eps.csv"),
        bundled.IndexMembers(path="sample:members.csv"),
        bundled.FrenchFactors(path="sample:factors.csv"),
        bundled.UserTable(path="sample:sectors.csv", lag="1 day"),
    ],
    ids=lambda source: source.name,
)
def test_bundled_sources_keep_their_contracts(source):
    check_component(source)


def test_a_declared_oracle_passes():
    check_component(bundled.Surprise(foresight=True), **ANNOUNCEMENTS)


def test_the_made_up_market_has_what_it_promises():
    market = made_up_market()
    assert market.total_return.shape == (520, 20) and len(market.fields) == 6
    assert not market.tradable[:100, 0].any() and market.delisted[1] == 400
    assert market.members[450, 3] and not market.members[451, 3]
    assert list(market.columns) == ["signals.signal", "signals.sector"]


def made(base, method, function, **attributes):
    body = {"__doc__": "Broken.", "__module__": "__main__", "name": "broken", method: function}
    return type("Broken", (base,), body | attributes)()


def feature(panel_of):
    return made(qframe.Feature, "compute", lambda _, m, rows: {"x": rows.at(panel_of(prices(m)))})


def prices(market):
    return market.frame(market.total_return)


def label(labels_of):
    def compute(self, market, rows):
        returns = market.return_between(rows.asset, rows.traded, rows.traded + 10)
        return qframe.Labels(*labels_of(returns, rows.traded + 10))

    return made(qframe.Label, "compute", compute)


def rule(weights_of):
    return made(qframe.PortfolioRule, "weights", lambda _, signals, market: weights_of(signals))


def cost(rate_of):
    return made(qframe.CostModel, "rates", lambda _, market: qframe.Rates(buy=rate_of(market)))


def model(predict, keeps=lambda: None):
    def fit(self, data, seed):
        return type("Fit", (qframe.Fitted,), {"predict": predict, "kept": keeps()})()

    return made(qframe.Model, "fit", fit)


def signal(predict):
    return made(qframe.Signal, "predict", lambda _, features: predict(features["return"]))


def earnings(**columns):
    events = DATA["earnings"].events
    return Given(data=replace(DATA["earnings"], events=events.assign(**columns)))


def draw():
    return np.random.default_rng().random()


BROKEN = {
    "a feature from tomorrow": (feature(lambda p: p.shift(-1)), "looks ahead: its column 'x'"),
    "a feature filled backwards": (feature(lambda p: p.bfill()), "looks ahead"),
    "a feature scaled on all dates": (feature(lambda p: p / p.std()), "looks ahead"),
    "a random feature": (feature(lambda p: p * draw()), "two answers"),
    "an empty feature": (feature(lambda p: p.shift(9999)), "no value for any row"),
    "a panel for a column": (
        made(qframe.Feature, "compute", lambda _, market, rows: {"x": market.returns}),
        r"rows.at\(panel\)",
    ),
    "a feature that reads the bar of its trade": (
        made(
            qframe.Feature,
            "compute",
            lambda _, m, rows: {
                "x": m.value_at(rows.asset, np.minimum(rows.traded, rows.decided + 1))
            },
        ),
        "looks ahead",
    ),
    "a label known too early": (label(lambda y, end: (y, end - 2)), "claims to be known before"),
    "a label never known": (label(lambda y, end: (y, end + 9999)), "No label is ever known"),
    "a random label": (label(lambda y, end: (y * draw(), end)), "two answers"),
    "a rule with hindsight": (rule(lambda s: s.prediction > s.prediction.mean()), "looks ahead"),
    "a rule that reads labels": (rule(lambda s: s.labels_known_by(10**6) > 0), "looks ahead"),
    "a rule that holds nothing": (rule(lambda s: 0 * s.prediction), "Every weight is zero"),
    "a rule with gaps": (rule(lambda s: np.nan * s.prediction), "not finite"),
    "a random rule": (rule(lambda s: s.prediction * draw()), "two answers"),
    "a cost from all dates": (cost(lambda m: np.nanstd(m.returns)), "looks ahead"),
    "a cost with gaps": (cost(lambda m: m.volatility(20)), "must be finite"),
    "a cost in basis points": (cost(lambda m: 5), "5 bps is 0.0005"),
    "a negative cost": (cost(lambda m: -0.001), "positive on either side"),
    "a random cost": (cost(lambda m: draw()), "two answers"),
    "a signal from all dates": (signal(lambda x: x - np.nanmean(x)), "looks ahead"),
    "a random signal": (signal(lambda x: x * draw()), "two answers"),
    "a model that reads the next row": (Peeker(), "later test rows"),
    "a model that reads past its lookback": (
        model(lambda _, i: i.values[i.rows - (i.depth[i.rows] > 0), 0]),
        "own `lookback` rows",
    ),
    "an unseeded model": (
        model(lambda fit, i: i.table()[:, 0] * fit.kept, lambda: np.random.default_rng().random()),
        "same data and seed differ",
    ),
    "a fit that holds a lock": (model(lambda _, i: i.table()[:, 0], threading.Lock), "pickle"),
    "a fit of another type": (made(qframe.Model, "fit", lambda *_: None), "qframe.Fitted"),
    "a frame for a source": (Given(data=pd.DataFrame()), "must return Quotes"),
    "numbers for names": (Given(data=replace(DATA["prices"], assets=tuple(range(20)))), "text"),
    "dates in reverse": (
        Given(data=replace(DATA["prices"], dates=DATA["prices"].dates[::-1])),
        "ascending dates",
    ),
    "results dated at the period's end": (
        earnings(announced=lambda events: events["period_end"]),
        "It looks ahead",
    ),
    "dates as text": (earnings(announced="2020-01-01"), "`announced` must hold dates"),
    "an unknown session": (earnings(session="AMC"), "not AMC"),
    "a period twice": (earnings(asset="A00"), "one row for each asset and period"),
    "spells with no end": (
        Given(data=qframe.Membership(spells=DATA["members"].spells.drop(columns="end"))),
        "`end` is missing",
    ),
    "values with no date": (
        Given(data=qframe.Observations(values=DATA["signals"].values.assign(available=pd.NaT))),
        "have no date",
    ),
    "factors in percent": (
        Given(data=qframe.Factors(returns=pd.DataFrame({"a": [-2.5]}, pd.to_datetime(["2020"])))),
        "not percentages",
    ),
    "a class, not an object": (bundled.Return, r"as in Mine\(\)"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_component_is_told_what_to_fix(fault):
    component, remedy = BROKEN[fault]
    with pytest.raises(ContractError, match=remedy):
        check_component(component)


def test_the_same_parts_pass_when_they_are_sound():
    for component in [
        feature(lambda p: p.ffill()),
        label(lambda y, end: (y, end)),
        rule(lambda s: s.prediction > 0),
        cost(lambda m: 0.001),
        signal(lambda x: -x),
        model(lambda _, i: i.table()[:, 0]),
        made(qframe.DataSource, "load", lambda _: DATA["earnings"]),
    ]:
        check_component(component)


def test_a_source_that_changes_is_caught():
    seeds = count()
    source = made(
        qframe.DataSource, "load", lambda _: qframe.testing.random_quotes(seed=next(seeds))
    )
    with pytest.raises(ContractError, match="Two loads"):
        check_component(source)


def test_a_classifier_must_give_probabilities():
    weights = Weights(np.ones(1))
    with pytest.raises(ContractError, match="between 0 and 1"):
        check_component(made(qframe.Model, "fit", lambda *_: weights), label=bundled.AboveMedian())


def test_missing_documentation_is_listed_together():
    with pytest.raises(ContractError, match="option penalty is not documented"):
        check_component(Ridge())

    class Bare(bundled.Return):
        table: np.ndarray

    with pytest.raises(ContractError, match=r"(?s)no docstring.*table is not.*strategy file could"):
        check_component(Bare(table=np.ones(2)))
