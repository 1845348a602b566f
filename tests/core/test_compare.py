import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import qframe
from qframe import stats
from qframe.comparison.forecasts import ForecastStore
from qframe.comparison.variants import parse_grid
from support import cli

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SIGNAL = """
features = [{ use = "return" }]
label = { use = "forward_return" }
model = { use = "passthrough", negate = true }
portfolio = { use = "median_rank", k = 3 }
trading = { at = "same_close" }
costs = [{ use = "bps", round_trip = 10 }]
data.prices = { use = "ohlcv", path = "prices.csv" }
"""
FITTED = """
extends = "signal.toml"
model = { use = "resampled" }
schedule = { train = "100 days" }
"""
PLUGIN = """
from typing import ClassVar

import numpy as np
import qframe
from qframe.sections import Figure, Section
from toy_models import Ridge, Weights


class Resampled(Ridge):
    name = "resampled"

    def report(self, outcome):
        return [Section("own", "My <own>", [Figure("seed", "The seed", outcome.strategy.seed)])]


class Tilt(qframe.Model):
    name = "tilt"
    slope: float = -0.05

    def fit(self, data, seed):
        return Weights(np.array([self.slope]), 0.5)


class Tomorrow(qframe.Feature):
    name = "tomorrow"
    oracle: ClassVar[bool] = True

    def compute(self, market, rows):
        level = market.total_return
        return {"tomorrow": rows.at(1 - np.roll(level, -1, axis=0) / level)}


@qframe.hookimpl
def register_models():
    return [Resampled, Tilt]


@qframe.hookimpl
def register_features():
    return [Tomorrow]
"""


def write_prices(path, dates, returns):
    close = pd.DataFrame(50 * np.cumprod(1 + returns, axis=0), pd.Index(dates, name="date"))
    close.columns = pd.Index([f"A{i:02}" for i in close], name="ticker")
    close.stack().rename("close").to_csv(path)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Twelve assets whose moves partly reverse, and strategies on them."""
    folder = tmp_path_factory.mktemp("compare")
    noise = np.random.default_rng(0).normal(0, 0.02, (301, 12))
    returns = noise[1:] - 0.15 * noise[:-1]
    dates = pd.bdate_range("2020-01-01", periods=300)
    write_prices(folder / "prices.csv", dates, returns)
    write_prices(folder / "weekly.csv", dates[::5], returns[::5])
    returns[150] = np.where(returns[149] > 0, 2.5, 0)  # every short position explodes
    write_prices(folder / "squeeze.csv", dates, returns)
    (folder / "signal.toml").write_text(SIGNAL)
    (folder / "fitted.toml").write_text(FITTED)
    (folder / "oracle.toml").write_text('extends = "signal.toml"\n[[features]]\nuse = "tomorrow"')
    (folder / "mine.py").write_text(PLUGIN)
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def compare(*sources, **options):
    quiet = {"plugin_files": ["mine.py"], "jobs": 1, "progress": qframe.Progress()}
    return qframe.compare(*sources, **quiet | options)


def run(source, changes=None, **options):
    quiet = {"plugin_files": ["mine.py"], "jobs": 1, "progress": qframe.Progress()}
    return qframe.run(source, set=changes, **quiet | options)


@pytest.fixture(scope="module")
def mixed(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        return compare("oracle.toml", "signal.toml", "fitted.toml", seeds=2, out="mixed")


@pytest.fixture(scope="module")
def seeds(home, mixed):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        return [run("fitted.toml", {"seed": seed}, out=f"seed{seed}") for seed in (0, 1)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("5,10", [5, 10]),
        ("18 quarters, 3 years", ["18 quarters", "3 years"]),
        ("[32, 16],[8],[]", [[32, 16], [8], []]),
        ('{ use = "bps", round_trip = 5 },', [{"use": "bps", "round_trip": 5}, None]),
        ("\"a,[b\",'c,d',true", ["a,[b", "c,d", True]),
        ("Ann's.csv,Bob's.csv", ["Ann's.csv", "Bob's.csv"]),
    ],
)
def test_vary_splits_on_commas_outside_values(text, values):
    assert parse_grid([f"key={text}"]) == {"key": values}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vary portfolio.k", "write key=a,b"),
        ("--vary model.sizes=[1,2", "brackets do not match"),
        ("--vary portfolio.k=2 --vary portfolio.k=3", "given twice"),
        ("--vary portfolio.k=2,2", "2 is listed twice"),
        ("--vary portfolio.k=2,3 --set portfolio.k=4", "both --set and --vary"),
        ("--vary portfolio.k=2,-1,many", "(?s)fitted.toml: --vary portfolio.k: -1 .*'many'"),
        ("--vary seed=1,2 --seeds 2", "Keep only --seeds"),
        ("--seeds 1001", "1,001 runs; the limit is 1,000"),
        ("--vary portfolio.k=2,3 --trials 1", "1 is fewer than the 2 compared"),
        ("fitted.toml", "named twice"),
        ("absent.toml", "Cannot read absent.toml"),
        ("--vary data.prices.path=prices.csv,absent.csv", "path=absent.csv: .*absent.csv"),
        ("--vary data.prices.path=prices.csv,weekly.csv", "differ in frequency.*one a week"),
        ("--vary schedule.end=2020-12-01,2019-06-01", "fewer than two dates in common"),
        ("--out signal.toml", "is a file"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(arguments, message, monkeypatch):
    monkeypatch.setattr("qframe.comparison.runs.execute", lambda *_: pytest.fail("it ran"))
    result = cli("compare", "fitted.toml", "--plugin-file", "mine.py", *arguments.split())
    assert result.exit_code == 2
    assert re.search(message, result.output)


def test_a_vast_grid_is_refused_without_being_laid_out():
    with pytest.raises(qframe.StrategyError, match="the limit is 1,000"):
        compare("signal.toml", vary={"portfolio.k": range(10**12), "seed": range(10**12)})


def test_figures_are_means_and_errors_of_the_runs_own(mixed, seeds):
    row = mixed.table.loc["fitted"]
    for column, path in {
        "sharpe": ("summary", "sharpe"),
        "annual_return": ("summary", "annual_return"),
        "forecast.rmse": ("forecast", "rmse"),
        "forecast.r2": ("forecast", "r2"),
        "own.seed": ("own", "seed"),
    }.items():
        a, b = (result.metrics[path[0]][path[1]] for result in seeds)
        assert row[column] == pytest.approx((a + b) / 2)
        assert row[f"{column}_se"] == pytest.approx(abs(a - b) / 2)
    legs = [result.metrics["picks"]["legs"]["Long"]["accuracy"] for result in seeds]
    assert row["picks.legs.Long.accuracy"] == pytest.approx(np.mean(legs))
    assert row["forecast.rmse_se"] > 0
    assert "My &lt;own&gt;" in mixed.report


def test_a_model_that_fits_nothing_runs_once(mixed):
    assert mixed.table["seeds"].tolist() == [1, 1, 2]
    assert math.isnan(mixed.table.loc["signal", "sharpe_se"])
    assert mixed.trained + mixed.reused == 2
    assert "fits nothing" in mixed.pairs["no_forecast_test"].item()


def test_returns_are_cut_to_the_common_dates_and_other_figures_say_they_are_not(mixed, seeds):
    common = run("signal.toml").returns["net"][seeds[0].returns.index]
    row = mixed.table.loc["signal"]
    assert row["sharpe"] == pytest.approx(common.mean() / common.std() * 252**0.5)
    assert (row["start"], row["end"]) == (common.index[0], common.index[-1])
    assert row["own_period"].startswith("2020-01-02")
    assert "own period, not the common dates" in mixed.report


def test_an_oracle_is_marked_and_takes_no_part_in_selection(mixed):
    table = pd.read_csv("mixed/table.csv", index_col="variant")
    oracle = table.loc["oracle (not tradable)"]
    assert oracle["sharpe"] == table["sharpe"].max()
    assert not oracle["tradable"]
    assert not oracle["best"]
    assert "Not tradable" in oracle["note"]
    assert math.isnan(oracle["deflated_sharpe"])
    assert "Not tradable: oracle." in mixed.report
    without = compare("signal.toml", "fitted.toml", seeds=2)
    pd.testing.assert_frame_equal(mixed.table.iloc[1:], without.table, check_dtype=False)
    pd.testing.assert_frame_equal(mixed.pairs, without.pairs)


def test_oracles_alone_have_no_best():
    result = cli("compare", "oracle.toml", "--plugin-file", "mine.py", "--out", "alone")
    assert "oracle (not tradable)" in result.output
    assert "Best" not in result.output


def test_varying_rules_and_costs_trains_nothing_and_reads_the_data_once(mixed, monkeypatch):
    from qframe.comparison import runs

    loads, load = [], runs.load_market
    monkeypatch.setattr(runs, "load_market", lambda strategy: loads.append(1) or load(strategy))
    grid = "--vary", "portfolio.k=2,4", "--vary", "costs.round_trip=0,20"
    result = cli("compare", "fitted.toml", *grid, "--plugin-file", "mine.py", "--out", "grid")
    assert "Fits: 0 trained, 4 reused" in result.output
    assert loads == [1]
    table, pairs = pd.read_csv("grid/table.csv"), pd.read_csv("grid/pairs.csv")
    assert table["variant"][1] == "k=2, round_trip=20"
    assert table["portfolio.k"].tolist() == [2, 2, 4, 4]
    assert pairs["no_forecast_test"].tolist() == ["their forecasts are the same"] * 4


def test_folders_give_what_their_strategies_give(seeds):
    folders = compare("seed0", "seed1")
    files = compare("fitted.toml", vary={"seed": [0, 1]})
    numbers = folders.table.select_dtypes("number").reset_index(drop=True)
    pd.testing.assert_frame_equal(
        numbers, files.table.select_dtypes("number").reset_index(drop=True)
    )
    pd.testing.assert_frame_equal(folders.pairs.iloc[:, 2:], files.pairs.iloc[:, 2:])
    both = compare("seed0", "fitted.toml", seeds=2, set={"portfolio.k": 2})
    assert both.table["seeds"].to_dict() == {"seed0": 1, "fitted": 2}
    with pytest.raises(qframe.StrategyError, match="these are finished runs"):
        compare("seed0", set={"portfolio.k": 2})
    with pytest.raises(qframe.DataError, match="output of `qframe compare`"):
        compare("mixed")


def test_forecast_losses_are_tested_by_date(seeds):
    losses = [
        ((rows["prediction"] - rows["label"]).astype(float) ** 2).groupby(rows["date"]).mean()
        for rows in (result.predictions for result in seeds)
    ]
    expected, pair = stats.diebold_mariano(*losses), compare("seed0", "seed1").pairs.iloc[0]
    assert pair["forecast_dm"] == pytest.approx(expected.statistic, rel=1e-3)
    assert pair["forecast_p"] == pytest.approx(expected.p_value, abs=1e-3)


def test_losses_are_paired_on_common_rows_only(tmp_path):
    def rows(*lines):
        frame = pd.DataFrame(lines, columns=["date", "asset", "prediction", "label"])
        return store.add(frame.assign(date=pd.to_datetime(frame["date"])), "regression")

    store, day, next_day = ForecastStore(tmp_path), "2020-01-02", "2020-01-03"
    twice = (next_day, "A", 1.0, 0.0), (next_day, "A", 1.0, 4.0)
    a = rows((day, "A", 9.0, 0.0), (day, "B", 1.0, 3.0), (day, "C", 1.0, np.nan), *twice)
    b = rows(*twice, (day, "C", 5.0, np.nan), (day, "B", 2.0, 3.0))
    dates = pd.to_datetime([day, next_day])
    assert store.paired_losses([a], [b], dates).to_dict("list") == {"a": [4, 5], "b": [1, 5]}
    assert "no rows in common" in store.paired_losses([a], [rows((day, "Z", 0.0, 0.0))], dates)
    assert "different labels" in store.paired_losses([a], [rows((day, "B", 1.0, 2.0))], dates)


@pytest.mark.parametrize(("at", "delay"), [("same_close", 0), ("next_close", 1)])
def test_classifiers_picks_are_tested_on_their_error_rates(at, delay):
    changes = {"label.use": "above_median", "model.use": "tilt", "trading.at": at}
    result = compare("fitted.toml", set=changes, vary={"model.slope": [-0.05, 0.05]})
    close = pd.read_csv("prices.csv").pivot(index="date", columns="ticker", values="close")
    returns = close.pct_change()
    later = returns.shift(-1 - delay)
    won = later.gt(later.median(axis=1), axis=0).iloc[100 : -1 - delay]
    rank = returns.rank(axis=1).loc[won.index]
    losers, winners = (won[side].astype(float).mean(axis=1) for side in (rank <= 3, rank > 9))
    pair = result.pairs.iloc[0]
    for leg, errors in {"long": (1 - losers, 1 - winners), "short": (winners, losers)}.items():
        assert pair[f"{leg}_picks_dm"] == pytest.approx(stats.diebold_mariano(*errors).statistic)
    assert "picks&#39; error rates" in result.report
    assert {"forecast.accuracy", "forecast.base_rate"} <= set(result.table)


def test_the_cost_curve_agrees_with_runs_that_pay_the_cost():
    cheap = compare("signal.toml")
    point = cheap.cost_curves.iloc[5]
    extra = point["extra_round_trip_bps"]
    paid = run("signal.toml", {"costs.round_trip": 10 + extra}).returns
    leverage = extra / 2e4 * paid["turnover"].max()  # what the curve leaves out
    slack = leverage * paid["gross"].sum()
    assert 0 < slack < 0.005
    quarters = (1 + paid["net"]).resample("QE").prod() - 1
    assert point["sum_of_quarters"] == pytest.approx(quarters.sum(), abs=slack)
    annual = stats.performance(paid["net"], 252)["annual_return"]
    assert point["annual_return"] == pytest.approx(annual, abs=slack)
    even = 10 + cheap.table["break_even_extra_bps"].item()
    for shift in (-0.1, 0.1):
        table = compare("signal.toml", set={"costs.round_trip": even + shift}).table
        assert table["total_return"].item() * shift < 0


def test_a_single_variant_is_deflated_by_the_trials_given():
    once, often = (compare("signal.toml", trials=n).table.iloc[0] for n in (None, 100))
    score = once["sharpe"] * math.sqrt(298 / 252)
    assert once["deflated_sharpe"] == pytest.approx(ndtr(score), abs=0.01)
    assert often["deflated_sharpe"] == pytest.approx(ndtr(score - 2.53), abs=0.02)
    assert math.isnan(once["overfitting_probability"])


def test_many_variants_are_paired_with_the_best():
    result = compare("signal.toml", vary={"costs.round_trip": range(9, -1, -1)})
    assert result.best == "round_trip=0"
    assert result.pairs["a"].tolist() == [result.best] * 9
    assert (result.pairs["sharpe_difference_low"] > 0).all()
    assert (result.table["overfitting_probability"] == 0).all()


def test_a_ruined_variant_is_named_and_does_not_cut_the_others_short():
    result = compare("signal.toml", vary={"data.prices.path": ["prices.csv", "squeeze.csv"]})
    whole, ruined = (row for _, row in result.table.iterrows())
    assert whole["sharpe"] == compare("signal.toml").table["sharpe"].item()
    assert ruined["total_return"] == -1
    assert "Ruined" in ruined["note"]
    assert "Ruined" in result.notices[0]


def test_users_text_stays_text():
    result = cli("compare", "signal.toml", "--vary", "title==1+1,<script>", "--out", "text")
    assert result.exit_code == 0
    assert pd.read_csv("text/table.csv")["title"].tolist() == ["'=1+1", "<script>"]
    assert "<script>" not in Path("text/report.html").read_text("utf-8")


def test_simulated_data_is_bannered_and_not_mixed_with_real():
    period = {"schedule.start": "2019-10-01"}
    result = compare("signal.toml", set={"data.prices.path": "sample:ohlcv.csv", **period})
    assert "uses simulated data" in result.report
    assert result.table["note"].item() == "Simulated data."
    with pytest.raises(qframe.DataError, match="cannot be compared with real"):
        compare("signal.toml", vary={"data.prices.path": ["sample:ohlcv.csv", "prices.csv"]})
