"""`predict` gives what the backtest chose, and turns it into orders."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe import Schedule, Trading
from qframe_plugins.features.earnings import Surprise
from qframe_plugins.features.prices import Return
from qframe_plugins.labels.returns import AboveMedian, ForwardReturn
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.rules.median_rank import MedianRank
from qframe_plugins.rules.quantile import Quantile
from qframe_plugins.rules.surprise_threshold import SurpriseThreshold
from studies import earnings_strategy
from support import STRATEGIES, cli, outcome, quotes, random_earnings, random_quotes, strategy
from toy_models import Ridge

PRICES = random_quotes(520, 40)
EVENTS = random_earnings(PRICES)
STUDIES = {
    "rolling classifier": strategy(
        PRICES,
        label=AboveMedian(),
        model=Ridge(lookback=20),
        schedule=Schedule(train="150 days", test="100 days", history="20 days"),
    ),
    "one split in tranches": strategy(
        PRICES,
        features=[Return(cross_section=("rank",))],
        label=ForwardReturn(horizon=5),
        model=Ridge(lookback=5),
        schedule=Schedule(train="80%"),
        portfolio=Quantile(hold=5, weighting="inverse_volatility"),
        trading=Trading(at="next_open"),
    ),
    "before announcements": earnings_strategy(PRICES, EVENTS),
    "after announcements": earnings_strategy(
        PRICES,
        EVENTS,
        features=[Surprise()],
        model=Passthrough(),
        portfolio=SurpriseThreshold(threshold="fixed", top=0.4),
        trading=Trading(announcement="after"),
    ),
}


def held(frame):
    return dict(zip(frame["asset"].astype(str), frame["weight"], strict=True))


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_as_of_gives_the_weights_that_the_backtest_chose(study):
    chosen = outcome(study).weights
    days = chosen["date"].unique()
    for day in days[[0, len(days) // 3, len(days) // 2, -2]]:
        as_of = day - pd.offsets.BDay(study.timing == "next_open")
        trade = qframe.predict(study, as_of=as_of.date(), jobs=1)
        assert (trade.as_of, trade.trade_date, trade.trained) == (as_of.date(), day.date(), 0)
        assert held(trade.weights) == pytest.approx(held(chosen[chosen["date"] == day]))


def test_only_the_current_fold_is_fitted(tmp_path, monkeypatch):
    monkeypatch.setenv("QFRAME_CACHE_DIR", str(tmp_path))
    trade = qframe.predict(STUDIES["rolling classifier"])
    assert (trade.trained, trade.reused) == (1, 0)


def test_scheduled_announcements_are_traded_at_the_next_session():
    tomorrow = pd.Timestamp(PRICES.dates[-1]) + pd.offsets.BDay()
    frame = EVENTS.events
    scheduled = (
        frame.groupby("asset")
        .tail(1)
        .assign(
            period_end=tomorrow - pd.Timedelta(days=5),
            announced=tomorrow,
            session="after",
            actual=np.nan,
        )
    )
    events = replace(EVENTS, events=pd.concat([frame, scheduled]))
    trade = qframe.predict(earnings_strategy(PRICES, events))
    assert (trade.trade_date, trade.trade_at) == (tomorrow.date(), "close")
    assert 1 < len(trade.weights) < 40
    assert trade.weights["weight"].sum() == pytest.approx(1)


@pytest.mark.parametrize(("exchange", "day"), [(None, 3), ("XNYS", 6)])
def test_future_sessions_come_from_the_exchange_or_are_weekdays(exchange, day):
    prices = quotes(random_quotes(24, gaps=0).close, start="2020-06-01")  # to Thursday 2 July
    trade = qframe.predict(strategy(prices, trading=Trading(exchange=exchange)))
    assert (trade.trade_date, trade.trade_at) == (date(2020, 7, day), "close")


def test_between_rebalances_the_last_weights_stand():
    monthly = strategy(PRICES, portfolio=MedianRank(rebalance="1 month"))
    trade = qframe.predict(monthly, as_of="2020-06-10")
    assert (trade.trade_date, trade.next_decision) == (date(2020, 5, 29), date(2020, 6, 30))


def test_orders_in_whole_lots_with_names_kept_as_text(tmp_path):
    prices = quotes([[10, 10, 10, 7], [8, 12.5, 10.1, 7.1]], assets=["=1+1", "B", "C", "D"])
    chosen = strategy(prices, portfolio=MedianRank(k=1))
    holdings = tmp_path / "holdings.csv"
    holdings.write_text("Ticker;Quantity\nB;100\nC;30\nC;20\n")
    qframe.predict(chosen, holdings=holdings, capital=10_500, lot=100, out=tmp_path / "out")
    orders = pd.read_csv(tmp_path / "out" / "orders.csv")
    assert dict(zip(orders["asset"], orders["shares"], strict=True)) == {
        "'=1+1": 600, "B": -500, "C": -50,
    }  # fmt: skip
    with pytest.raises(qframe.DataError, match="Z, which the price data lacks"):
        qframe.predict(chosen, holdings=pd.DataFrame({"asset": ["Z"], "shares": [1]}), capital=1)
    with pytest.raises(qframe.StrategyError, match="--capital"):
        qframe.predict(chosen, holdings=holdings)


def test_the_command_writes_weights_with_their_dates(tmp_path):
    path = STRATEGIES / "reversal.toml"
    assert cli("predict", path, "--as-of", "2015-03-07", "--out", tmp_path).exit_code == 0
    weights = pd.read_csv(tmp_path / "weights.csv")
    assert weights["weight"].abs().tolist() == [0.05] * 20
    assert weights.iloc[0, 2:].tolist() == ["2015-03-06", "2015-03-06", "close"]
    assert "outside the prices" in cli("predict", path, "--as-of", "2031-01-01").stderr


@pytest.mark.parametrize(
    ("holdings", "held"),
    [
        ("asset,shares\n", {}),
        ("asset,shares\n'=1+1,5\nb,7\n", {"=1+1": 5, "B": 7}),
        ({"B": 7}, {"B": 7}),
    ],
    ids=["all cash", "as qframe or a person writes names", "a dict"],
)
def test_holdings_as_people_give_them(holdings, held, tmp_path):
    prices = quotes([[10, 10, 10], [8, 12.5, 10.1]], assets=["=1+1", "B", "C"])
    if isinstance(holdings, str):
        (tmp_path / "held.csv").write_text(holdings)
        holdings = tmp_path / "held.csv"
    orders = qframe.predict(strategy(prices), holdings=holdings, capital=1000).orders
    assert orders.set_index("asset")["held"].to_dict() == {"=1+1": 0, "B": 0} | held


def test_incomplete_and_outdated_data_is_named():
    closes = random_quotes(60, 10, gaps=0).close.copy()
    assert qframe.predict(strategy(quotes(closes))).notices == ()
    closes[-1, :5] = np.nan
    prices = quotes(closes)
    values = pd.DataFrame({"date": prices.dates[:5], "rate": np.arange(5.0)})
    incomplete, outdated = qframe.predict(
        strategy(prices, {"macro": qframe.Observations(values=values)})
    ).notices
    assert incomplete.startswith(f"5 of 10 assets have no price on {prices.dates[-1]}")
    assert outdated.startswith(f"macro.rate has had no new value since {prices.dates[4]}")


def test_an_ambiguous_date_is_refused():
    with pytest.raises(qframe.StrategyError, match="2024-01-31"):
        qframe.predict(strategy(PRICES), as_of="01/06/2020")
