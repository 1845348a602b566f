"""From sources to one market: the price screen, names, dated columns, benchmarks and universes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe import Span, Universe
from qframe.loading import load_market
from qframe.universe import passes_filters
from support import STRATEGIES, outcome, quotes, random_quotes, strategy, weekdays

NAN = np.nan


def market_of(prices, data=None):
    return load_market(strategy(prices, data)).market


def column(values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    ("prices", "index"),
    [
        ([10, 0, -3, 11], [1, NAN, NAN, 1.1]),
        ([10, 50, 51, 11], [1, NAN, NAN, 1.1]),
        ([10, 40, 10], [1, 4, 1]),
        ([10, 50, 51, 52, 53, 54, 55, 66], [1, *[NAN] * 5, 5.5, 6.6]),
        ([10, *range(195, 201), 220], [1, *[NAN] * 5, 1, 1.1]),
        ([1000, *range(10, 4, -1), 6], [1, *[NAN] * 5, 1, 1.2]),
        ([10] * 23 + [11], [1] * 21 + [NAN, NAN, 1.1]),
    ],
    ids=["not positive", "spike", "at the bound", "lasting", "break up", "break down", "stale"],
)
def test_the_screen(prices, index):
    np.testing.assert_allclose(market_of(quotes(column(prices))).total_return[:, 0], index)


def test_a_repeat_without_volume_is_no_price():
    market = market_of(quotes(column([10, 10, 10, 11]), volume=column([5, 0, 5, 0])))
    np.testing.assert_allclose(market.total_return[:, 0], [1, NAN, 1, 1.1])


def test_vendor_returns_are_not_screened_and_a_total_loss_ends_the_asset():
    returns = column([0.5, 9.0, NAN, -1, 0.1])
    market = market_of(qframe.Quotes(dates=weekdays(5), assets=("A",), returns=returns))
    np.testing.assert_allclose(market.total_return[:, 0], [1, 10, NAN, 0, NAN])
    assert market.tradable[:, 0].tolist() == [True, True, False, False, False]


def test_the_screen_on_the_real_wide_file(real_data):
    path = real_data / "us_total_return_wide_1990_2019.csv.gz"
    chosen = qframe.load_strategy(STRATEGIES / "momentum.toml", set={"data.prices.path": path})
    notes = {note.what: note for note in load_market(chosen).notes["prices"]}
    assert notes["Prices held back as wild jumps"].count == 67
    assert notes["Wild jumps that lasted, booked as real"].count == 10
    breaks = notes["Breaks in a series, given zero return"].examples
    assert [example.split()[0] for example in breaks] == ["FMC", "RAD"]


def test_opens_are_adjusted_like_closes_and_the_index_hides_later_adjustments():
    market = market_of(quotes(column([100, 51]), adjusted=column([5, 5.1]), open=column([98, 50])))
    assert market.total_return[:, 0] == pytest.approx([1, 1.02])
    assert market.total_return_open[:, 0] == pytest.approx([0.98, 1.0])


def test_a_cut_keeps_the_open_and_hides_the_close_and_later_delistings():
    ended = {"A00": qframe.Delisting(date(2020, 1, 3), -0.5)}
    prices = column([10, 11, 12, 13])
    market = market_of(quotes(prices, open=prices, delistings=ended))
    np.testing.assert_allclose(market.total_return[:, 0], [1, 1.1, 0.6, NAN])
    cut = market.cut(qframe.open_of(2))
    np.testing.assert_allclose(cut.total_return[:, 0], [1, 1.1, NAN, NAN])
    np.testing.assert_allclose(cut.total_return_open[:, 0], [1, 1.1, 1.2, NAN])
    assert cut.delisted[0] == qframe.NEVER


def scores(rows, columns=("date", "asset", "score"), **options):
    frame = pd.DataFrame(rows, columns=columns)
    dated = {name: pd.to_datetime(frame[name]) for name in ("date", "available") if name in frame}
    prices = quotes(
        10 + np.arange(8.0)[:, None] * [1, 1], assets=["BRK.B", "X"]
    )  # from a Wednesday
    market = market_of(
        prices, {"mine": qframe.Observations(values=frame.assign(**dated), **options)}
    )
    return market.column("Score", np.zeros(8, int), np.arange(8))


def test_a_value_is_used_from_its_lag_until_its_maximum_age():
    rows = [("2020-01-02", "brk-b", 1.0), ("2020-01-03", "BRK/B", NAN), ("2020-01-01", "X", 9.0)]
    seen = scores(rows, lag=Span(2, "day"), max_age=Span(2, "day"))
    np.testing.assert_equal(seen, [NAN, NAN, NAN, 1, 1, 1, NAN, NAN])


def test_a_late_revision_of_an_old_date_does_not_displace_a_newer_value():
    rows = [
        ("2019-11-30", "2020-01-02", 1.0),
        ("2019-12-31", "2020-01-04", 2.0),  # a Saturday
        ("2019-11-30", "2020-01-07", 3.0),
        ("2019-12-31", "2020-01-09", 4.0),
    ]
    np.testing.assert_equal(
        scores(rows, ("date", "available", "score")), [NAN, 1, 1, 2, 2, 2, 4, 4]
    )


def test_names_that_all_miss_are_refused():
    with pytest.raises(qframe.DataError, match=r"data\.mine.*None of its names \(10107\)"):
        scores([("2020-01-02", "10107", 1.0)], lag=Span(0, "day"))


def test_a_benchmark_must_cover_the_traded_period():
    prices = random_quotes(60)
    short = {"benchmark": random_quotes(55, 1)}
    with pytest.raises(qframe.DataError, match="does not cover the traded period"):
        outcome(strategy(prices, short))
    ended = strategy(prices, short, schedule=qframe.Schedule(end=prices.dates[54].item()))
    assert len(outcome(ended).returns) == 54


def test_a_source_under_the_wrong_name_is_refused():
    with pytest.raises(qframe.StrategyError, match=r"Put it under \[data.prices\] or"):
        market_of(random_quotes(), {"index": random_quotes()})


@pytest.mark.parametrize(
    ("universe", "expected"),
    [
        (Universe(min_price=5), [[0, 1, 0], [1, 1, 1], [1, 0, 1]]),
        (Universe(min_history=1), [[0, 0, 0], [1, 1, 0], [1, 1, 1]]),
        (Universe(min_traded_value=60, window=2), [[0, 1, 0], [0, 1, 1], [1, 1, 1]]),
        (Universe(largest=1), [[1, 0, 0], [1, 0, 0], [0, 0, 1]]),
        (Universe(largest=1, by="traded_value", window=1), [[0, 1, 0], [0, 0, 1], [0, 0, 1]]),
        (Universe(largest=1, min_price=5), [[0, 1, 0], [1, 0, 0], [0, 0, 1]]),
    ],
)
def test_universe_filters(universe, expected):
    close = [[4, 10, NAN], [6, 9, 20], [7, 4, 21]]
    sizes = np.array([[9.0, 5, NAN], [9, 5, 9], [9, 5, 10]])
    market = market_of(quotes(close, volume=np.full((3, 3), 10.0), capitalisation=sizes))
    assert passes_filters(market, universe).astype(int).tolist() == expected


@pytest.mark.parametrize(
    ("dates", "per_year"),
    [("B", 252), ("D", 365), ("W-FRI", 52), ("BME", 12)],
)
def test_the_calendar_finds_its_frequency_and_continues_it(dates, per_year):
    whole = pd.date_range("2015-01-01", periods=60, freq=dates).to_numpy("datetime64[D]")
    calendar = qframe.Calendar(whole[10:50])
    assert calendar.per_year == per_year
    np.testing.assert_equal(calendar.date_of(np.arange(-10, 50)), whole)


def test_one_tickers_stray_date_is_dropped_and_its_move_is_kept():
    closes = random_quotes(12, 20, gaps=0).close.copy()
    closes[6, 1:] = NAN
    loaded = load_market(strategy(quotes(closes)))
    assert loaded.market.calendar.dates.tolist() == np.delete(quotes(closes).dates, 6).tolist()
    np.testing.assert_allclose(loaded.market.returns[6], closes[7] / closes[5] - 1)
    assert [(n.what, n.count) for n in loaded.notes["prices"]] == [
        ("Dates with hardly any prices dropped", 1)
    ]
    kept = strategy(quotes(closes), screen=qframe.Screen(stray_share=0))
    assert len(load_market(kept).market.calendar) == 12
