"""The price features against hand-worked values and pandas."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

import qframe
from qframe_plugins.features.prices import Momentum, Return, Rsi, SmaRatio, Volatility, VolumeChange

nan = np.nan
FEATURES = [Return(), Momentum(skip=2), Volatility(), Rsi(), SmaRatio(), VolumeChange(window=3)]
every_feature = pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.name)


def market_of(panel, with_volume=True):
    """A market whose prices and volumes are both the panel."""
    panel = np.array(panel, float).reshape(len(panel), -1)
    return qframe.Market(
        calendar=qframe.Calendar(np.busday_offset("2020-01-01", np.arange(len(panel)))),
        assets=tuple(f"A{number:04}" for number in range(panel.shape[1])),
        total_return=panel,
        fields={"volume": panel} if with_volume else {},
        delisted=np.full(panel.shape[1], len(panel)),
    )


def computed(feature, market):
    """The feature as bars x assets."""
    bars, assets = market.total_return.shape
    asset, bar = np.divmod(np.arange(bars * assets), bars)
    rows = qframe.Rows(asset=asset, bar=bar, decided=bar, traded=bar, eligible=bar >= 0)
    return feature.compute(market, rows)[feature.name].reshape(assets, bars).T


def random_prices(bars, assets):
    """With gaps, late listings, and a long flat stretch."""
    random = np.random.default_rng(0)
    prices = np.exp(random.normal(0, 0.02, (bars, assets)).cumsum(axis=0))
    prices[40:70, 0] = prices[40, 0]
    prices[random.random(prices.shape) < 0.05] = nan
    prices[np.arange(bars)[:, None] < random.integers(0, 30, assets)] = nan
    return prices


@pytest.mark.parametrize(
    ("feature", "quoted", "expected"),
    [
        (Return(), [nan, 10, 11, nan, 22], [nan, nan, 0.1, 0, 1]),
        (Return(missing_as_zero=False), [nan, 10, 11, nan, 22], [nan, nan, 0.1, nan, 1]),
        (Return(), [10, 0, nan], [nan, -1, nan]),
        (Momentum(window=2), [nan, 10, 20, nan, 30], [nan, nan, nan, 1, 0.5]),
        (Momentum(window=3, skip=1), [10, 20, 15, 99, 1], [nan, nan, nan, 0.5, 3.95]),
        (Momentum(window=9), [1, 2, 3], [nan, nan, nan]),
        (Volatility(window=2), [10, 11, 11, nan], [nan, nan, 0.1 / 2**0.5, 0]),
        (SmaRatio(window=3), [1, 2, 3, nan, 3], [nan, nan, 1.5, 9 / 8, 1]),
        # Average rise and fall: 1 and 0.5, then 0.5 and 0.25, then 1.75 and 0.125.
        (Rsi(window=2), [10, 12, 11, nan, 14], [nan, nan, 200 / 3, 200 / 3, 280 / 3]),
        (Rsi(window=2), [5, 5, 5, 6], [nan, nan, 50, 100]),
        (Rsi(window=2), [nan, 7, 6, 5], [nan, nan, nan, 0]),
        (VolumeChange(), [100, 0, 0, 50, nan, 75], [nan, -1, nan, nan, 0, 0.5]),
        (VolumeChange(window=2), [100, 0, 75], [nan, nan, 0.5]),
    ],
)
def test_hand_worked_values(feature, quoted, expected):
    np.testing.assert_allclose(computed(feature, market_of(quoted))[:, 0], expected, rtol=1e-6)


def wilder(prices, window=14):
    rsi, changes = prices * nan, prices.diff().dropna()
    rise, fall = changes[:window].clip(lower=0).mean(), -changes[:window].clip(upper=0).mean()
    for number, (day, change) in enumerate(changes[window - 1 :].items()):
        if number:
            rise = (rise * (window - 1) + max(change, 0)) / window
            fall = (fall * (window - 1) + max(-change, 0)) / window
        rsi[day] = 100 - 100 / (1 + rise / fall) if fall else 100
    return rsi


@every_feature
def test_it_equals_pandas_across_blocks_of_assets(feature):
    market = market_of(random_prices(300, 900))
    prices = market.frame(market.total_return).iloc[:, ::50].ffill()
    expected = {
        "return": lambda: prices.pct_change(),
        "momentum": lambda: prices.pct_change(8).shift(2),
        "volatility": lambda: prices.pct_change().rolling(10).std(),
        "rsi": lambda: prices.apply(wilder),
        "sma_ratio": lambda: prices / prices.rolling(10).mean(),
        "volume_change": lambda: prices / prices.rolling(3).mean().shift() - 1,
    }[feature.name]()
    np.testing.assert_allclose(computed(feature, market)[:, ::50], expected, rtol=1e-6, atol=1e-8)


@every_feature
def test_cutting_later_data_changes_nothing(feature):
    market = market_of(random_prices(120, 20))
    whole = computed(feature, market)
    for bar in (5, 50, 99):
        cut = computed(feature, market.cut(qframe.close_of(bar)))
        np.testing.assert_array_equal(cut[: bar + 1], whole[: bar + 1])


@every_feature
def test_extreme_prices_give_no_infinity(feature):
    prices = np.random.default_rng(0).choice([0, 1e-200, 1, 1e200, nan], (60, 9))
    assert not np.isinf(computed(feature, market_of(prices))).any()


def test_a_spike_leaves_no_trace_once_it_is_out_of_the_window():
    prices = pd.Series([1, 1e9, *[1] * 20])
    assert computed(Volatility(), market_of(prices))[-1] == 0
    assert computed(SmaRatio(), market_of(prices))[-1] == 1


def test_mistakes_are_named():
    with pytest.raises(ValidationError, match="skip = 10 leaves nothing of window = 10"):
        Momentum(skip=10)
    with pytest.raises(qframe.DataError, match="no volume"):
        computed(VolumeChange(), market_of([1, 2], with_volume=False))
