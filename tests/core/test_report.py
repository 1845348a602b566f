"""The report's own sections, against independent calculations, and runs that are hard to report."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import accuracy_score, r2_score, root_mean_squared_error

import qframe
import support
from qframe.components.model import Losses
from qframe.report import build_report, forecast, metrics_of, sections_of
from qframe.report.costs import costs_section
from qframe.report.forecast import Predicted, forecast_section
from qframe.report.quality import SURVIVORSHIP, quality_section
from qframe.report.training import model_sections
from qframe.result import NOT_TRADABLE
from qframe.sections import Figure, Heatmap, Section
from qframe.stats import sharpe
from qframe_plugins.costs.fees import Borrow, Bps
from qframe_plugins.costs.liquidity import SquareRootImpact
from qframe_plugins.features.prices import Return
from qframe_plugins.labels.earnings import EpsSurprise
from qframe_plugins.labels.returns import AboveMedian, ForwardReturn
from qframe_plugins.rules.median_rank import MedianRank
from report_runs import Page, benchmark_for, figures, run
from toy_models import Ridge

PRICES = support.random_quotes()
SCHEDULE = qframe.Schedule(train="100 days", test="100 days")


def entries(section):
    return metrics_of([section])[section.key]


def scores(outcome):
    return entries(forecast_section(outcome, Predicted.of(outcome)))


def spearman(frame, by, other="label"):
    return frame.groupby(by).apply(lambda f: f["prediction"].corr(f[other], method="spearman"))


def page_of(outcome):
    report = build_report(outcome)
    json.dumps(report.metrics, allow_nan=False)
    page = Page(report.html)
    assert not {"nan", "inf", "NaT"} & {word.strip("-%,.") for word in page.text.split()}
    return report, page.text


@pytest.fixture(scope="module")
def fitted():
    tune = qframe.Tune(grid={"penalty": (1e6, 1.0)})
    return run(PRICES, model=Ridge(), schedule=SCHEDULE, tune=tune)


def test_a_report_is_repeatable_and_leads_with_its_headline():
    outcome = run(PRICES, {"benchmark": benchmark_for(PRICES)}, costs=[Bps(round_trip=5)])
    report, text = page_of(outcome)
    assert build_report(outcome) == report
    assert {figure.key: figure.value for figure in report.headline} == report.metrics["summary"]
    assert (report.metrics["tradable"], report.metrics["simulated"]) == (True, False)
    assert "Key Performance Metrics" in text and "not known to include dividends" in text
    assert "simulated" not in text and NOT_TRADABLE not in text


def test_the_delayed_sharpe_is_that_of_trading_at_the_next_close():
    later = run(PRICES, trading=qframe.Trading(at="next_close"))
    assert "delayed_sharpe" not in figures(later)["summary"]
    assert figures(run(PRICES))["summary"]["delayed_sharpe"] == approx(
        sharpe(later.ledger.net, 252)
    )


def test_regression_scores_overall_and_by_fold(fitted):
    ours, frame = scores(fitted), fitted.predictions.dropna()
    second = max(ours["folds"])
    for found, rows in (ours, frame), (ours["folds"][second], frame[frame["date"] >= second]):
        assert found["rank_correlation"] == approx(spearman(rows, "date").mean())
        assert found["rmse"] == approx(root_mean_squared_error(rows["label"], rows["prediction"]))
        assert found["r2"] == approx(r2_score(rows["label"], rows["prediction"]), abs=1e-6)
        assert found["rows"] == len(rows)


def test_every_accuracy_has_its_base_rate():
    outcome = run(PRICES, model=Ridge(), schedule=SCHEDULE, label=AboveMedian())
    ours, frame = scores(outcome), outcome.predictions.dropna()
    assert ours["accuracy"] == approx(accuracy_score(frame["label"], frame["prediction"] > 0.5))
    assert ours["base_rate"] == approx(frame["label"].value_counts(normalize=True).max())
    assert all({"accuracy", "base_rate"} <= set(fold) for fold in ours["folds"].values())
    assert "rmse" not in ours


def test_announcements_are_pooled_by_quarter():
    earnings = support.random_earnings(PRICES)
    outcome = run(PRICES, {"earnings": earnings}, label=EpsSurprise(), trading=qframe.Trading())
    announced = outcome.market.earnings.announced[outcome.predicted_rows.event]
    quarterly = spearman(outcome.predictions, pd.DatetimeIndex(announced).to_period("Q")).dropna()
    ours = scores(outcome)
    assert ours["rank_correlation"] == approx(quarterly.mean())
    assert ours["rank_correlation_t"] == approx(quarterly.mean() / quarterly.sem())
    assert "r2" not in ours


def test_quantiles_and_horizons_come_from_prices_after_the_trade_and_inside_the_period():
    prices = support.random_quotes(gaps=0)
    outcome = run(
        prices,
        label=ForwardReturn(horizon=5),
        trading=qframe.Trading(at="next_close"),
        schedule=qframe.Schedule(end=prices.dates[200].item()),
    )
    close = outcome.market.frame(prices.close).iloc[:201]
    later = (close.shift(-6) / close.shift(-1) - 1).stack().rename_axis(["date", "asset"])
    frame = outcome.predictions.join(later.rename("later"), on=["date", "asset"]).dropna()
    best = frame[frame.groupby("date")["prediction"].rank() > 16]
    ours = scores(outcome)
    assert ours["quantiles"]["5 (highest)"] == approx(
        {"mean_return": best["later"].mean(), "rows": len(best)}
    )
    assert ours["horizons"]["5 days"]["rank_correlation"] == approx(
        spearman(frame, "date", "later").mean()
    )


def test_a_sample_of_dates_is_declared_and_leaves_the_headline_exact(monkeypatch):
    outcome = run(support.random_quotes(bars=801, assets=10, gaps=0))
    exact = scores(outcome)
    monkeypatch.setattr(forecast, "MOST_ROWS", 4000)
    section = forecast_section(outcome, Predicted.of(outcome))
    assert "one date in 2" in section.blocks[-1].note
    assert entries(section)["rank_correlation"] == exact["rank_correlation"]
    assert entries(section)["quantiles"]["3"]["rows"] == approx(800, abs=2)


def test_losses_heat_maps_and_the_grid(fitted):
    answers = tuple(
        replace(
            answer,
            losses=[Losses((9, 5, 3), (8, 6, 7)), Losses((7,), (4,))],
            heatmaps=[Heatmap("map", "Map", pd.DataFrame({"x": [value, 1]}, ["z", "a"]))],
        )
        for answer, value in zip(fitted.forecast.answers, (2, 4), strict=True)
    )
    outcome = replace(fitted, forecast=replace(fitted.forecast, answers=answers))
    ours = entries(*model_sections(outcome, Predicted.of(outcome)))
    for start, fold in scores(outcome)["folds"].items():
        losses = {"epochs": 2, "training": 6, "validation": 5, "test": fold["rmse"] ** 2}
        assert ours["losses"][start] == approx(losses)
    assert list(ours["map"].items()) == [("z", {"x": 3}), ("a", {"x": 1})]
    winner, other = ours["tuning"].values()
    assert (winner["chosen"], other["chosen"]) == (True, False)
    assert winner["penalty"] == fitted.forecast.tuning.model.penalty
    assert "Validation loss by epoch" in page_of(outcome)[1]


@pytest.mark.parametrize("at", ["same_close", "next_open"])
def test_paying_the_break_even_cost_leaves_nothing(at):
    rng = np.random.default_rng(0)
    close = 50 + rng.normal(0, 0.2, (300, 10))
    prices, trading = support.quotes(close, open=np.roll(close, 1, 0)), qframe.Trading(at=at)
    ours = entries(costs_section(run(prices, costs=[Bps(round_trip=5)], trading=trading)))
    dearer = run(prices, costs=[Bps(round_trip=5 + ours["break_even_bps"])], trading=trading)
    assert ours["round_trip_bps"] == approx(5, abs=0.05)
    assert ours["gross_and_net"]["Net"]["total_return"] > 1
    assert np.prod(1 + dearer.ledger.net) == approx(1, abs=0.01)


def test_costs_are_split_by_model_and_capacity_is_a_run_at_that_capital():
    def costed(capital):
        return run(
            PRICES, costs=[Borrow(annual_bps=50), SquareRootImpact(capital=capital, unknown_bps=0)]
        )

    outcome = costed(1e5)
    ours = entries(costs_section(outcome))
    paid = (outcome.ledger.gross - outcome.ledger.net).mean() * 252
    assert sum(model["annual_cost"] for model in ours["by_model"].values()) == approx(paid)
    assert ours["by_model"]["borrow"]["annual_cost"] == approx(0.005 * 0.5, rel=0.03)
    assert ours["capacity"]["1,000,000"]["sharpe"] == approx(sharpe(costed(1e6).ledger.net, 252))


def test_a_held_jump_is_listed_named_as_a_contributor_and_taken_out():
    close = support.random_quotes(bars=60, assets=4, gaps=0).close.copy()
    close[30, 2] = close[29, 2]
    calm = run(support.quotes(close, open=close), portfolio=MedianRank(k=4, side="long"))
    close = close.copy()
    close[30:, 2] *= 3
    outcome = run(support.quotes(close, open=close), portfolio=MedianRank(k=4, side="long"))
    ours = figures(outcome)
    jump = {"move": 2, "weight": 0.25, "effect": 0.5}
    assert ours["data"]["held_jumps"] == {"A02 2020-02-12": approx(jump)}
    assert ours["data"]["jumps"]["Without"]["sharpe"] == approx(sharpe(calm.ledger.net, 252))
    assert next(iter(ours["trading"]["best"])) == "A02"


def test_survivorship_notes_and_coverage():
    assert SURVIVORSHIP in quality_section(run(PRICES)).blocks
    ended = {"A00": qframe.Delisting(PRICES.dates[50].item(), -0.9)}
    delisted = quality_section(run(replace(PRICES, delistings=ended)))
    assert SURVIVORSHIP not in delisted.blocks
    assert entries(delisted)["suspect_jumps_held"] == 0
    prices = support.random_quotes(assets=6, gaps=0)
    spells = pd.DataFrame({"asset": [*prices.assets, "X", "Y"], "start": pd.NaT, "end": pd.NaT})
    section = quality_section(run(prices, {"members": qframe.Membership(spells=spells)}))
    assert SURVIVORSHIP not in section.blocks
    assert entries(section)["coverage"]["2020"] == {"members": 8, "with_prices": 6, "share": 0.75}
    assert entries(section)["notes"] == {
        "members: Names with no prices": {"count": 2, "examples": "X; Y"}
    }


def test_a_skipped_fold_is_listed_with_its_reason():
    close = PRICES.close.copy()
    close[100:200] = np.nan
    parts = {"schedule": qframe.Schedule(test="100 days"), "screen": qframe.Screen(stray_share=0)}
    ours = figures(run(support.quotes(close), **parts))["run"]
    assert (ours["folds_run"], ours["folds_skipped"]) == (2, 1)
    assert ours["folds"][str(PRICES.dates[100])]["status"] == "skipped: no eligible rows to predict"


class Wizard(Return):
    @property
    def oracle(self):
        return True

    def report(self, outcome):
        return [Section("costs", "Mine", [Figure("x", "X", 1)])]


class Broken(Return):
    def report(self, outcome):
        raise qframe.DataError("no")


class Idle(qframe.PortfolioRule):
    name = "idle"

    def weights(self, signals, market):
        return np.zeros(len(signals))


class Unknowable(qframe.Label):
    name = "unknowable"

    def compute(self, market, rows):
        return qframe.Labels(np.full(len(rows), np.nan), rows.traded + 2)


def test_an_oracle_is_flagged_and_a_component_cannot_displace_a_section():
    report, text = page_of(run(PRICES, features=[Wizard()]))
    assert NOT_TRADABLE in text and report.metrics["tradable"] is False
    assert report.metrics["costs_2"] == {"x": 1} and "break_even_bps" in report.metrics["costs"]


def test_a_failing_component_is_named():
    with pytest.raises(qframe.DataError, match=r"features.0 \(return\): no"):
        sections_of(run(PRICES, features=[Broken()]))


@pytest.mark.filterwarnings("error")
class TestHardRuns:
    @pytest.mark.parametrize("rate", [0, 0.03])
    def test_no_trades(self, rate):
        data, trading = {"benchmark": benchmark_for(PRICES)}, qframe.Trading(risk_free=rate)
        report, text = page_of(run(PRICES, data, portfolio=Idle(), trading=trading))
        assert "No trades were made" in text and report.metrics["summary"]["sharpe"] is None

    def test_ruin(self):
        data = {"benchmark": benchmark_for(PRICES)}
        outcome = run(
            PRICES, data, portfolio=MedianRank(k=1, gross=10), costs=[Bps(round_trip=1500)]
        )
        report, text = page_of(outcome)
        assert f"Ruined: equity reached zero on {outcome.ledger.dates[-1]}" in text
        assert report.metrics["summary"]["total_return"] == -1

    @pytest.mark.parametrize("at", ["same_close", "next_close"])
    def test_two_bars(self, at):
        prices = support.random_quotes(bars=3, gaps=0)
        data, trading = {"benchmark": benchmark_for(prices)}, qframe.Trading(at=at)
        report, _ = page_of(run(prices, data, trading=trading, costs=[Bps(round_trip=5)]))
        assert report.metrics["run"]["bars"] == 2

    def test_a_flat_benchmark(self):
        flat = support.quotes(np.ones((300, 1)), returns=np.zeros((300, 1)))
        assert page_of(run(PRICES, {"benchmark": flat}))[0].metrics["summary"]["beta"] is None

    def test_no_labels(self):
        report, text = page_of(run(PRICES, label=Unknowable()))
        assert "none can be scored" in text
        assert report.metrics["forecast"]["rank_correlation"] is None

    @pytest.mark.parametrize(("frequency", "word"), [("W-FRI", "week"), ("BME", "month")])
    def test_longer_bars(self, frequency, word):
        dates = pd.date_range("2000", periods=40, freq=frequency).to_numpy("datetime64[D]")
        prices = qframe.Quotes(dates=dates, assets=PRICES.assets, close=PRICES.close[:40])
        assert f"39 {word}s" in page_of(run(prices, {"benchmark": benchmark_for(prices)}))[1]
