"""Vendors' files through the real engine, against numbers worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import qframe
import support
from qframe.loading import load_market
from qframe_plugins.sources.bloomberg import BloombergEps
from qframe_plugins.sources.crsp import Crsp
from qframe_plugins.sources.datastream import DatastreamRi
from qframe_plugins.sources.index_members import IndexMembers
from qframe_plugins.sources.ohlcv import Ohlcv


class Hold(qframe.PortfolioRule):
    """A fixed weight in one asset, for as long as it is eligible."""

    name = "hold"
    asset: str
    weight: float

    def weights(self, signals, market):
        return self.weight * (signals.rows.asset == market.assets.index(self.asset))


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


def earned(prices, asset, weight, data=None):
    """By day of the month, from the second bar: the first with a return to rank by."""
    strategy = support.strategy(prices, data, portfolio=Hold(asset=asset, weight=weight))
    net = support.outcome(strategy).returns["net"]
    return {day.day: pytest.approx(value, abs=1e-12) for day, value in net.items() if value}


def crsp(write, layout, code="574", final="-0.4"):
    """Stock 1 gains 10% on the 6th, loses 20% on the 7th, and is delisted. Stock 2 lives on."""
    if layout == "legacy":
        header, alive = "PERMNO,date,PRC,RET,DLSTCD,DLRET", ","
        end = [f"1,20100107,8.8,-0.2,{code},{final}"]
    else:
        header, alive = "PERMNO,DlyCalDt,DlyPrc,DlyRet,DlyDelFlg,DelRet", "N,"
        end = ["1,20100107,8.8,-0.2,N,", f"1,20100108,,{final},Y,{final}"]
    rows = ["1,20100104,10,", "1,20100105,10,0", "1,20100106,11,0.1"]
    rows += [f"2,201001{day:02},20,0.01" for day in (4, 5, 6, 7, 8, 11, 12)]
    return Crsp(path=write("crsp.csv", header, *(f"{row},{alive}" for row in rows), *end))


@pytest.mark.parametrize("weight", [0.5, -0.5], ids=["long", "short"])
def test_a_legacy_delisting_compounds_with_the_last_days_return(write, weight):
    expected = {6: 0.1 * weight, 7: (0.8 * 0.6 - 1) * weight}
    assert earned(crsp(write, "legacy"), "1", weight) == expected


@pytest.mark.parametrize("weight", [0.5, -0.5], ids=["long", "short"])
def test_a_ciz_delisting_is_earned_once_on_its_own_row(write, weight):
    expected = {6: 0.1 * weight, 7: -0.2 * weight, 8: -0.4 * weight}
    assert earned(crsp(write, "ciz"), "1", weight) == expected


def test_a_failure_with_no_recorded_return_loses_thirty_percent(write):
    assert earned(crsp(write, "legacy", final="S"), "1", 1) == {6: 0.1, 7: 0.8 * 0.7 - 1}


def test_a_stock_that_leaves_the_index_is_sold_at_the_next_close(write):
    path = write("members.csv", "permno,start,ending", "1,2000-01-03,", "2,2010-01-06,2010-01-07")
    members = {"members": IndexMembers(path=path)}
    assert earned(crsp(write, "legacy"), "2", 1, members) == {7: 0.01, 8: 0.01}


def test_a_ciz_delisting_row_counts_after_membership_has_ended(write):
    path = write("members.csv", "permno,start,ending", "1,2000-01-03,2010-01-07", "2,2000-01-03,")
    members = {"members": IndexMembers(path=path)}
    assert earned(crsp(write, "ciz"), "1", 1, members) == {6: 0.1, 7: -0.2, 8: -0.4}


def test_a_datastream_holiday_is_no_bar_and_a_dead_stock_becomes_cash(write):
    path = write(
        "ri.csv",
        "Name,LIVE - TOT RETURN IND,GONE DEAD - DELIST.19/01/10 - TOT RETURN IND",
        "13/01/2010,100,50",
        "14/01/2010,101,40",
        "15/01/2010,102,44",
        "18/01/2010,102,44",
        "19/01/2010,103,33",
        "20/01/2010,104,33",
        "21/01/2010,105,33",
    )
    prices = DatastreamRi(path=path)
    assert earned(prices, "GONE", 1) == {15: 0.1, 19: -0.25}
    outcome = support.outcome(support.strategy(prices, portfolio=Hold(asset="GONE", weight=1)))
    assert outcome.returns.index.day.tolist()[-4:] == [15, 19, 20, 21]
    assert outcome.weights["date"].dt.day.tolist() == [14, 15]
    assert outcome.ledger.incidents["delistings"] == 1


@pytest.fixture(scope="module")
def simulated():
    def market(prices, members, link=None, **data):
        data["members"] = IndexMembers(path=f"sample:{members}", link=link)
        return load_market(support.strategy(prices, data)).market

    eps = BloombergEps(path="sample:eps.csv")
    return {
        "crsp": market(Crsp(path="sample:crsp.csv"), "dsp500list.csv"),
        "ciz": market(Crsp(path="sample:crsp_ciz.csv"), "dsp500list.csv"),
        "ohlcv": market(Ohlcv(path="sample:ohlcv.csv"), "members.csv", earnings=eps),
        "datastream": market(
            DatastreamRi(path="sample:datastream.csv"), "dsp500list.csv", "sample:link.csv"
        ),
    }


@pytest.mark.parametrize(("name", "misprints"), [("ciz", 0), ("ohlcv", 6), ("datastream", 6)])
def test_the_simulated_files_agree(simulated, name, misprints):
    ours, theirs = simulated["crsp"], simulated[name]
    assert_array_equal(ours.calendar.dates, theirs.calendar.dates)
    assert_array_equal(ours.members, theirs.members)
    unpriced = np.isnan(theirs.total_return)
    assert (ours.tradable & unpriced).sum() == misprints
    both = ours.tradable & ~unpriced
    value = [np.where(both, market.total_return, np.nan) for market in (ours, theirs)]
    growth = [level / qframe.lag(qframe.fill_forward(level)) for level in value]
    assert_allclose(*growth, atol=2e-6, rtol=0)  # returns are printed to six decimals


def test_both_simulated_crsp_files_end_with_the_same_wealth(simulated):
    final = [qframe.fill_forward(simulated[name].total_return)[-1] for name in ("crsp", "ciz")]
    assert_allclose(*final, rtol=1e-12)


def test_every_simulated_company_meets_its_announcements(simulated):
    assert len(np.unique(simulated["ohlcv"].earnings.asset)) == 240
