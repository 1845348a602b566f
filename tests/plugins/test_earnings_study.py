"""The earnings study's timing, features, label and rule."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe.loading import load_market
from qframe.samples import build_samples
from qframe.sections import Figure
from qframe_plugins.features.earnings import Fundamentals, Surprise
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.rules.surprise_threshold import SurpriseThreshold
from studies import earnings_strategy
from support import STRATEGIES, outcome, random_quotes

PRICES = random_quotes(300, 3, gaps=0)


def announcements(*rows):
    names = ["asset", "period_end", "announced", "session", "actual", "consensus"]
    frame = pd.DataFrame(rows, columns=names)
    dates = {name: pd.to_datetime(frame[name]) for name in names[1:3]}
    return qframe.Earnings(events=frame.assign(**dates))


def sampled(events, **parts):
    chosen = earnings_strategy(PRICES, events, **parts)
    return build_samples(chosen, load_market(chosen).market)


@pytest.mark.parametrize(
    ("day", "session", "before", "after"),
    [
        (8, "before", (7, 8), (8, 9)),
        (8, "during", (7, 8), (9, 10)),
        (8, "after", (8, 9), (9, 10)),
        (8, "unknown", (7, 9), (9, 10)),
        (11, "after", (10, 13), (13, 14)),  # a Saturday
    ],
)
def test_the_marks_of_a_trade(day, session, before, after):
    events = announcements(("A00", "2019-12-31", f"2020-01-{day:02}", session, 1.2, 1.0))
    for timing, days, parity in (("before", before, 1), ("after", after, 0)):
        rows = sampled(events, trading=qframe.Trading(announcement=timing)).rows
        marks = np.array([rows.traded[0], rows.closed[0]])
        assert tuple(day.item().day for day in PRICES.dates[marks // 2]) == days
        assert (marks % 2 == parity).all()


def test_a_row_sees_its_own_consensus_and_only_earlier_results():
    events = announcements(
        ("A00", "2019-06-30", "2019-07-20", "after", 0.5, 0.0),  # before the prices begin
        ("A00", "2019-09-30", "2019-10-20", "after", -1.0, -2.0),
        ("A00", "2019-12-31", "2020-04-28", "before", 3.0, 2.5),
        ("A00", "2020-03-31", "2020-04-28", "after", 4.0, 5.0),  # the same day
        ("A00", "2020-06-30", "2020-07-20", "after", np.nan, 6.0),
    )
    samples = sampled(events, features=[Fundamentals(past_surprises=2, mean_surprise=2)])
    seen = pd.DataFrame(samples.features.values, columns=samples.features.names)
    nan, half, fifth = np.nan, np.tanh(0.5), np.tanh(0.2)
    expected = {
        "consensus": [0, -2, 2.5, 5, 6],
        "eps": [nan, 0.5, -1, -1, 4],
        "eps_present": [0, 1, 1, 1, 1],
        "eps_count": [0, 1, 2, 2, 4],
        "surprise_1": [nan, nan, half, half, -fifth],
        "surprise_2": [nan, nan, nan, nan, fifth],
        "mean_surprise": [nan, nan, half, half, 0],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(seen[name], values, atol=1e-6, err_msg=name)
    np.testing.assert_allclose(samples.labels.values, [nan, half, fifth, -fifth, nan], atol=1e-6)
    assert samples.rows.eligible.tolist() == [False, False, True, True, True]


class Table(qframe.PortfolioRule):
    """Replaces the predictions by two members' before asking the real rule."""

    name = "table"
    warmup_folds = 1
    combine: str

    def weights(self, signals, market):
        first = np.array([[0, 0], [1, 10], [2, 20]])[signals.rows.asset]
        second = np.array([[5, 11], [1.5, 0], [0, 12]])[signals.rows.asset]
        members = np.where((signals.date < signals.start)[:, None], first, second)
        rule = SurpriseThreshold(top=0.5, combine=self.combine)
        return rule.weights(replace(signals, members=members), market)


@pytest.mark.parametrize(
    ("combine", "weights"),
    [("union", [1 / 3] * 3), ("sleeves", [0.5, 0.25, 0.25]), ("mean", [0.5, 0.5])],
)
def test_each_member_has_its_own_threshold_and_a_company_trades_once(combine, weights):
    events = announcements(
        *[(asset, "2019-12-31", "2020-02-04", "after", 1.1, 1) for asset in PRICES.assets],
        *[(asset, "2020-03-31", "2020-05-05", "after", 1.1, 1) for asset in PRICES.assets],
        ("A00", "2020-04-30", "2020-05-05", "after", 1.1, 1),
    )
    result = outcome(
        earnings_strategy(
            PRICES,
            events,
            features=[Surprise(foresight=True)],
            model=Passthrough(),
            portfolio=Table(combine=combine),
            schedule=qframe.Schedule(test="1 quarter", start=date(2020, 4, 1)),
        )
    )
    assert result.weights["weight"].tolist() == pytest.approx(weights)
    assert (result.returns["turnover"] > 0).sum() == 2


def on_real_data(name, folder, **more):
    changes = {
        "data.prices.path": folder / "us_prices_2010_2021.csv.gz",
        "data.earnings.path": folder / "us_earnings.csv.gz",
        "data.benchmark.path": folder / "sp500_price_index.csv.gz",
        "schedule.start": "2018-01-01",
        "schedule.end": "2020-12-31",
    }
    chosen = qframe.load_strategy(STRATEGIES / f"{name}.toml", set=changes | more)
    result = outcome(chosen)
    (section,) = chosen.portfolio.report(result)
    return {b.key: b.value for b in section.blocks if isinstance(b, Figure)}


def test_the_wizard_and_the_benchmark_give_the_reference_values(real_data):
    wizard = on_real_data("eps_wizard", real_data)
    assert wizard["threshold"] == pytest.approx(0.1440, abs=5e-4)
    assert (wizard["trades"], wizard["days_held"]) == pytest.approx((1197, 322), rel=0.01)
    assert wizard["mean_trade"] == pytest.approx(0.0214, abs=5e-4)
    assert on_real_data("eps_benchmark", real_data)["mean_trade"] == pytest.approx(0.0011, abs=5e-4)


@pytest.mark.parametrize("signal", [True, False], ids=["planted", "switched off"])
def test_the_main_job_finds_a_signal_only_where_there_is_one(signal):
    folder = "sample:" if signal else "sample:no-signal/"
    files = {"prices": "ohlcv.csv", "earnings": "eps.csv", "benchmark": "index.csv"}
    changes = {f"data.{name}.path": folder + file for name, file in files.items()}
    result = qframe.run(STRATEGIES / "eps_attention.toml", set=changes)
    t = result.metrics["forecast"]["rank_correlation_t"]
    assert t > 4 if signal else abs(t) < 3
