"""The engine owns time. Each of the eight promises in docs/conventions.md is held here."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe import Schedule, Trading
from qframe.fitting.blocks import Scaler, gather
from qframe.fitting.fitter import member_seeds
from qframe.folds import Fold
from qframe_plugins.features.earnings import Surprise
from qframe_plugins.features.prices import Momentum, Return
from qframe_plugins.labels.returns import ForwardReturn
from qframe_plugins.models.passthrough import Passthrough
from studies import earnings_strategy, planned
from support import outcome, quotes, random_earnings, random_quotes, strategy
from toy_models import Peeker, Ridge, Spy

PRICES = random_quotes()
WALK = Schedule(train="100 days", test="60 days")


def fitted(prices=PRICES, **parts):
    defaults = {"model": Ridge(lookback=3, members=2), "schedule": WALK}
    return strategy(prices, features=[Return(), Momentum()], **defaults | parts)


def changed_from(prices, bar, change):
    """The quotes with every panel changed from a bar on."""
    panels = {name: getattr(prices, name).copy() for name in ("open", "close", "volume")}
    for panel in panels.values():
        panel[bar:] = change(panel[bar:])
    return replace(prices, **panels)


def scrambled(panel):
    return panel * np.random.default_rng(1).uniform(0.8, 1.25, panel.shape)


@pytest.mark.parametrize(("at", "delay"), [("same_close", 0), ("next_close", 1)])
@pytest.mark.parametrize("horizon", [1, 5])
def test_1_the_purge_follows_from_the_label(at, delay, horizon):
    samples, plan = planned(fitted(label=ForwardReturn(horizon=horizon), trading=Trading(at=at)))
    for fold in plan.folds:
        split, bar = plan.splitter.split(fold, 0.2), samples.rows.bar
        gap = delay + horizon + 1
        assert bar[split.test].min() - bar[split.validation].max() == gap
        assert bar[split.validation].min() - bar[split.train].max() == gap


def test_1_an_announcement_on_a_quarters_eve_does_not_train_the_next():
    prices = random_quotes(500, 4, gaps=0)
    events = random_earnings(prices).events
    for asset, day, session in [("A00", "2021-03-31", "after"), ("A01", "2021-04-01", "before")]:
        row = (events["asset"] == asset) & (events["period_end"] == "2020-12-31")
        events.loc[row, ["announced", "session"]] = pd.Timestamp(day), session
    samples, plan = planned(earnings_strategy(prices, qframe.Earnings(events=events)))
    split = plan.splitter.split(next(f for f in plan.folds if f.start == date(2021, 4, 1)))
    assert samples.labels.known[split.train].max() < samples.rows.decided[split.test].min()
    assert len(split.train) == 3 * 4 - 2


@pytest.mark.parametrize(
    ("at", "expected"), [("same_close", 0.1), ("next_open", 0.25), ("next_close", 0.5)]
)
def test_1_a_return_label_starts_at_the_trade(at, expected):
    prices = quotes([[10], [11], [16.5]], open=np.array([[9.0], [12], [15]]))
    samples, _ = planned(strategy(prices, trading=Trading(at=at)))
    assert samples.labels.values[0] == pytest.approx(expected)


@pytest.mark.parametrize("scale", ["standard", "rank"])
def test_2_scalers_and_vocabularies_come_from_training_rows(scale):
    class Era(qframe.Feature):
        name = "era"

        def compute(self, market, rows):
            return {"bar": rows.bar, "era": np.where(rows.bar < 100, "early", "late")}

    samples, plan = planned(
        strategy(PRICES, features=[Era(scale=scale)], model=Ridge(), schedule=WALK)
    )
    split = plan.splitter.split(plan.folds[0])
    blocks = gather(samples.features, 1, split.train, split.test)
    train, test = Scaler.fit(blocks[0], samples.features.scales).apply(*blocks)
    assert train.windows().mean() == pytest.approx(0, abs=0.01)
    assert train.windows().std() == pytest.approx(1, abs=0.01)
    assert test.windows().min() > 1.7
    assert train.vocabulary_sizes == (2,)
    assert not test.codes[test.rows].any()


def test_2_test_period_data_does_not_change_the_tuned_options():
    tune = qframe.Tune(grid={"penalty": (0.0, 1e2, 1e5), "lookback": (1, 4)}, development="30 days")
    plain, other = (
        outcome(fitted(prices, tune=tune, label=ForwardReturn(horizon=5))).forecast.tuning
        for prices in (PRICES, changed_from(PRICES, 100, scrambled))
    )
    assert len(set(plain.losses)) == 6
    assert (plain.losses, plain.model) == (other.losses, other.model)
    assert plain.losses[plain.best] == min(plain.losses)


def test_3_a_model_gets_no_test_label_and_predicts_unlabelled_rows():
    class Stamped(qframe.Label):
        """Each label is its own bar, and the last bars have none."""

        name = "stamped"

        def compute(self, market, rows):
            return qframe.Labels(np.where(rows.bar < 280, rows.bar, np.nan), rows.traded + 2)

    result = outcome(fitted(model=Spy(), label=Stamped()))
    first_bar_of_fold = 100 + 60 * result.predicted_folds
    assert (result.predictions["prediction"] == first_bar_of_fold - 2).all()
    assert len(result.predictions) == np.isfinite(PRICES.close[100:]).sum()
    assert result.predictions["label"].isna().sum() == np.isfinite(PRICES.close[280:]).sum()


def test_3_a_model_that_reads_later_test_rows_is_refused():
    with pytest.raises(qframe.LookAheadError, match="later test rows"):
        outcome(fitted(model=Peeker()))


def test_4_profit_comes_from_prices_and_never_from_a_label():
    class Absurd(qframe.Label):
        name = "absurd"

        def compute(self, market, rows):
            return qframe.Labels(np.full(len(rows), 9.0), rows.traded + 2)

    prices = random_quotes(gaps=0)
    result = outcome(strategy(prices, label=Absurd(), trading=Trading()))
    returns = result.market.frame(prices.close).pct_change()
    held = result.weights.pivot(index="date", columns="asset", values="weight")
    expected = (held.reindex_like(returns).shift() * returns).sum(axis=1)
    np.testing.assert_allclose(result.returns["gross"], expected[result.returns.index], atol=1e-12)


def assert_same_until(whole, cut, last):
    for name in ("predictions", "weights", "returns"):
        frames = [
            getattr(o, name).reset_index().loc[lambda f: f["date"] <= last] for o in (whole, cut)
        ]
        frames = [frame.drop(columns=["label", "index"], errors="ignore") for frame in frames]
        assert len(frames[0]) > 10
        pd.testing.assert_frame_equal(*frames, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("change", [scrambled, lambda panel: np.nan])
def test_5_later_prices_change_nothing_earlier(change):
    parts = {"trading": Trading(at="next_open"), "label": ForwardReturn(horizon=3)}
    whole, cut = (outcome(fitted(p, **parts)) for p in (PRICES, changed_from(PRICES, 191, change)))
    assert_same_until(whole, cut, pd.Timestamp(PRICES.dates[190]))


def test_5_later_announcements_change_nothing_earlier():
    prices = random_quotes(700, 30)
    events = random_earnings(prices)
    last = pd.Timestamp("2022-01-20")
    frame = events.events.copy()
    frame.loc[frame["announced"] > last, ["actual", "revenue"]] = np.nan
    kept = prices.dates <= last
    shorter = qframe.Quotes(
        dates=prices.dates[kept], assets=prices.assets, close=prices.close[kept]
    )
    whole = outcome(earnings_strategy(prices, events))
    assert_same_until(
        whole, outcome(earnings_strategy(shorter, replace(events, events=frame))), last
    )


def test_6_an_unpriced_asset_is_not_traded():
    close = [[10, 10], [9, 11], [np.nan, 11], [18, 11], [18, 11]]
    result = outcome(strategy(quotes(close), trading=Trading(at="next_close")))
    assert result.weights.iloc[0].tolist()[1:] == ["A00", 0.5]
    assert result.returns["gross"].iloc[2] == 0  # the doubling is missed
    assert result.ledger.incidents["blocked_entries"] == 1


def test_7_jobs_and_the_cache_change_no_number(tmp_path, monkeypatch):
    runs = []
    for cache, jobs in [("a", 1), ("b", 2), ("b", 1)]:
        monkeypatch.setenv("QFRAME_CACHE_DIR", str(tmp_path / cache))
        runs.append(outcome(fitted(), jobs))
    assert [run.forecast.trained for run in runs] == [4, 4, 0]
    for run in runs[1:]:
        pd.testing.assert_frame_equal(run.predictions, runs[0].predictions, check_exact=True)
        pd.testing.assert_frame_equal(run.returns, runs[0].returns, check_exact=True)
    assert not runs[0].predictions["member_1"].equals(runs[0].predictions["member_2"])


def test_7_seeds_derive_from_the_seed_the_folds_start_and_the_member():
    early, late = (Fold(day, day, day) for day in PRICES.dates[:2])
    seeds = [*member_seeds(0, early, 3), *member_seeds(1, early, 3), *member_seeds(0, late, 3)]
    assert len(set(seeds)) == 9
    assert member_seeds(0, early, 2) == member_seeds(0, early, 3)[:2]


def test_7_ties_break_by_asset_name_whatever_the_files_order():
    prices = quotes([[10] * 5, [11] * 5, [12] * 5], assets=["D", "B", "E", "A", "C"])
    first = outcome(strategy(prices)).weights.iloc[:4]
    assert dict(zip(first["asset"], first["weight"], strict=True)) == {
        "A": 0.25, "B": 0.25, "D": -0.25, "E": -0.25,
    }  # fmt: skip


def test_8_every_output_of_an_oracle_says_it_is_not_tradable(tmp_path):
    prices = random_quotes(500)
    wizard = earnings_strategy(
        prices, random_earnings(prices), features=[Surprise(foresight=True)], model=Passthrough()
    )
    qframe.run(wizard, out=tmp_path / "run")
    for path in (tmp_path / "run").iterdir():
        if path.suffix == ".json":
            assert json.loads(path.read_text())["tradable"] is False
        else:
            text = pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
            assert "Not tradable" in text, path.name


def test_8_an_undeclared_oracle_is_refused():
    class Quiet(Surprise):
        oracle = property(lambda self: False)

    prices = random_quotes(500)
    with pytest.raises(qframe.LookAheadError, match=r"features\.0"):
        outcome(
            earnings_strategy(prices, random_earnings(prices), features=[Quiet(foresight=True)])
        )
