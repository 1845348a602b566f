import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy import stats as scipy_stats

from qframe import stats

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def overlapping(rng, size, horizon):
    return np.convolve(rng.normal(size=size + horizon - 1), np.ones(horizon), "valid")


def hac(y, x, lags):
    return sm.OLS(y, x).fit(cov_type="HAC", cov_kwds={"maxlags": lags})


@pytest.mark.parametrize(("per_year", "risk_free"), [(252, 0.0), (252, 0.03), (12, 0.05)])
def test_performance_equals_quantstats(rng, per_year, risk_free):
    from quantstats import stats as reference

    returns = pd.Series(rng.normal(0.001, 0.02, 400), pd.bdate_range("2020-01-01", periods=400))
    returns[:20] = 0
    expected = {
        "sharpe": reference.sharpe(returns, risk_free, per_year),
        "annual_return": reference.cagr(returns, periods=per_year),
        "annual_volatility": reference.volatility(returns, per_year),
        "max_drawdown": reference.max_drawdown(returns),
        "total_return": reference.comp(returns),
    }
    found = stats.performance(returns, per_year, risk_free)
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-10)


def test_performance_by_hand():
    found = stats.performance([-0.5, 0.0, 0.5, np.nan], per_year=6)
    assert found == pytest.approx(
        {
            "sharpe": 0,
            "annual_return": 0.75**2 - 1,
            "annual_volatility": 0.5 * 6**0.5,
            "max_drawdown": -0.5,
            "total_return": -0.25,
            "mean": 0,
            "deviation": 0.5,
            "value_at_risk": -0.45,
        }
    )


def test_large_gains_are_not_taken_for_prices():
    found = stats.performance([0.0, 1.5, 0.2], 12)
    assert (found["total_return"], found["max_drawdown"]) == (pytest.approx(2.0), 0)


def test_ruin_is_a_total_loss():
    found = stats.performance([0.1, -1.2, 0.3], 252)
    assert found["total_return"] == found["annual_return"] == found["max_drawdown"] == -1


@pytest.mark.parametrize("flat", [[], [0.01], [0.0] * 50, [0.1 + 0.2, 0.3] * 25])
def test_what_is_undefined_is_nan(flat):
    undefined = [
        stats.performance(flat, 252, 0.03)["sharpe"],
        *stats.sharpe_interval(flat, 252),
        *stats.newey_west(flat).t,
        *stats.sharpe_difference_interval(flat, flat, 252),
        stats.diebold_mariano(flat, np.zeros(len(flat))).p_value,
        stats.deflated_sharpe(flat, 252, 0.0),
        stats.overfitting_probability([flat]),
    ]
    assert np.isnan(undefined).all()


def test_sharpe_interval_has_the_textbook_width_on_normal_returns(rng):
    returns = rng.normal(0.005, 0.01, 400_000)
    low, high = stats.sharpe_interval(returns, 12)
    assert (low + high) / 2 == pytest.approx(stats.sharpe(returns, 12))
    error = math.sqrt(12 * (1 + 0.5**2 / 2) / len(returns))
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.08)


@pytest.mark.parametrize("rho", [0.0, 0.5])
def test_sharpe_interval_covers_the_truth(rng, rho):
    noise = signal.lfilter([math.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(1000, 750)))
    bounds = np.array([stats.sharpe_interval(0.001 + 0.01 * row, 252) for row in noise])
    truth = 0.1 * math.sqrt(252)
    assert 0.93 < np.mean((bounds[:, 0] < truth) & (truth < bounds[:, 1])) < 0.97


@pytest.mark.parametrize(("width", "lags"), [(0, 0), (0, None), (1, 3), (3, 12)])
def test_newey_west_equals_statsmodels(rng, width, lags):
    x = rng.normal(size=(300, width))
    y = 0.2 + x.sum(axis=1) + overlapping(rng, 300, 4)
    y[7] = np.nan
    found = stats.newey_west(y, x if width else None, lags)
    expected = hac(np.delete(y, 7), np.c_[np.ones(299), np.delete(x, 7, axis=0)], found.lags)
    assert found.lags == (5 if lags is None else lags)
    assert found.coefficients == pytest.approx(expected.params)
    assert found.t == pytest.approx(expected.tvalues)


def test_collinear_regressors_have_no_estimate(rng):
    assert np.isnan(stats.newey_west(rng.normal(size=30), np.ones(30)).coefficients).all()


@pytest.mark.parametrize("lags", [None, 0, 9])
def test_diebold_mariano_equals_statsmodels(rng, lags):
    a, b = overlapping(rng, 500, 5) ** 2 + 2, overlapping(rng, 500, 5) ** 2
    found, swapped = stats.diebold_mariano(a, b, lags), stats.diebold_mariano(b, a, lags)
    assert found.statistic == pytest.approx(hac(a - b, np.ones(500), found.lags).tvalues[0])
    assert found.statistic == -swapped.statistic > 0
    assert found.p_value == swapped.p_value < 0.05


def test_diebold_mariano_without_lags_is_close_to_a_paired_t_test(rng):
    a, b = rng.normal(size=(2, 200)) + np.array([[0.2], [0]])
    expected = scipy_stats.ttest_rel(a, b).pvalue
    assert stats.diebold_mariano(a, b, 0).p_value == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(("size", "horizon"), [(60, 1), (750, 1), (250, 5), (750, 5), (1500, 21)])
def test_diebold_mariano_rejects_one_time_in_twenty_on_noise(rng, size, horizon):
    def p_value():
        label, a, b = (overlapping(rng, size, horizon) for _ in range(3))
        return stats.diebold_mariano((label - a) ** 2, (label - b) ** 2).p_value

    assert 0.03 < np.mean([p_value() < 0.05 for _ in range(2000)]) < 0.07


cells = st.sampled_from([-1.0, 0.0, 0.5, 2.0, 7.0, np.inf, np.nan])


@given(st.lists(st.tuples(cells, cells, st.integers(-1, 1)), max_size=40))
def test_rank_correlation_equals_scipy(rows):
    frame = pd.DataFrame(rows, columns=["a", "b", "group"], dtype=float)
    parts = [part.dropna() for _, part in frame.groupby("group")]
    expected = [
        scipy_stats.spearmanr(p.a, p.b)[0] if p.a.nunique() > 1 < p.b.nunique() else np.nan
        for p in parts
    ]
    found = stats.rank_correlation_by(frame.a, frame.b, frame.group)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_rank_correlation_by_date():
    dates = np.array(["2020-01-03"] * 3 + ["2020-01-02"] * 3, "datetime64[D]")
    found = stats.rank_correlation_by([1, 2, 3, 1, 2, 3], [1, 3, 2, 9, 8, 7], dates)
    assert found.tolist() == [-1, 0.5]


def test_bootstrap_of_single_bars_equals_scipy(rng):
    a = rng.normal(0.001, 0.01, 400)
    b = 0.8 * a + rng.normal(0, 0.006, 400)

    def gap(a, b, axis):
        return (a.mean(axis) / a.std(axis, ddof=1) - b.mean(axis) / b.std(axis, ddof=1)) * 252**0.5

    expected = scipy_stats.bootstrap((a, b), gap, paired=True, method="percentile", rng=rng)
    found = stats.sharpe_difference_interval(a, b, 252, block=1, draws=10_000)
    assert found == pytest.approx(expected.confidence_interval, abs=0.05)


def test_bootstrap_covers_no_difference_under_autocorrelation(rng):
    def covered():
        common, *own = signal.lfilter([0.01], [1, -0.3], rng.normal(size=(3, 750)))
        low, high = stats.sharpe_difference_interval(*(common + own), 252, draws=400)
        return low < 0 < high

    assert 0.91 < np.mean([covered() for _ in range(500)]) < 0.98


def test_bootstrap_is_paired_and_averages_seeds(rng):
    a = rng.normal(0.001, 0.01, 300)
    interval = stats.sharpe_difference_interval(np.c_[a, 2 * a], a, 252)
    assert interval == pytest.approx((0, 0), abs=1e-9)


def test_deflated_sharpe_reproduces_the_published_example():
    """Bailey and López de Prado (2014): the best of 100 trials, with skew -3 and kurtosis 10."""
    values = np.repeat([0.0, 1.0], [105, 1145])  # only a series of two values has those moments
    assert scipy_stats.skew(values) == pytest.approx(-3, abs=0.001)
    assert scipy_stats.kurtosis(values, fisher=False) == pytest.approx(10, abs=0.01)
    returns = scipy_stats.zscore(values, ddof=1) + 2.5 / math.sqrt(250)
    luckiest = stats.luckiest_sharpe(100, math.sqrt(0.5))
    assert luckiest / math.sqrt(250) == pytest.approx(0.1132, abs=5e-5)
    assert stats.deflated_sharpe(returns, 250, luckiest) == pytest.approx(0.9004, abs=1e-4)


def test_the_best_of_fifty_noises_is_not_significant_once_deflated(rng):
    plain, deflated = [], []
    for variants in rng.normal(0, 0.01, (100, 50, 750)):
        ratios = [stats.sharpe(variant, 252) for variant in variants]
        best, luckiest = variants[np.argmax(ratios)], stats.luckiest_sharpe(50, np.std(ratios))
        plain.append(stats.deflated_sharpe(best, 252, stats.luckiest_sharpe(1, 1.0)))
        deflated.append(stats.deflated_sharpe(best, 252, luckiest))
    assert np.mean(np.array(plain) > 0.95) > 0.8
    assert np.mean(np.array(deflated) > 0.95) <= 0.05


def test_overfitting_equals_the_definition_by_logits(rng):
    returns = rng.normal(np.linspace(0, 0.002, 6), 0.01, (240, 6))
    periods = np.split(returns, 8)
    logits = []
    for chosen in combinations(range(8), 4):
        inside = np.vstack([periods[i] for i in chosen])
        outside = np.vstack([periods[i] for i in range(8) if i not in chosen])
        winner = np.argmax(inside.mean(0) / inside.std(0))
        rank = scipy_stats.rankdata(outside.mean(0) / outside.std(0))[winner] / 7
        logits.append(math.log(rank / (1 - rank)))
    found = stats.overfitting_probability(list(returns.T), parts=8)
    assert 0 < found == pytest.approx(np.mean(np.array(logits) <= 0))


@pytest.mark.parametrize("count", [3, 10])
def test_overfitting_is_a_coin_toss_on_noise_and_nil_with_skill(rng, count):
    noises = rng.normal(0, 0.01, (300, count, 200))
    mean = np.mean([stats.overfitting_probability(list(noise), parts=8) for noise in noises])
    assert mean == pytest.approx(0.5, abs=0.05)
    assert stats.overfitting_probability([*noises[0], noises[1, 0] + 0.01]) == 0


def test_rank_correlation_across_batches_equals_pandas(rng):
    group = np.repeat(np.arange(60), rng.permutation([*rng.integers(5, 900, 59), 40_000]))
    a, b = rng.normal(size=(2, len(group)))
    frame = pd.DataFrame({"a": a.round(1), "b": np.where(b > 2, np.nan, b + a)})
    expected = [part.corr("spearman").iloc[0, 1] for _, part in frame.groupby(group)]
    assert stats.rank_correlation_by(frame.a, frame.b, group) == pytest.approx(expected)
