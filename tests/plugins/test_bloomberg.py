"""What bloomberg_eps makes of rows. Its other layouts are in test_bloomberg_layouts.py."""

from datetime import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError

import qframe
import support
from qframe.loading import load_market
from qframe_plugins.sources.bloomberg import BloombergEps

HEADER = "ticker,date,ANNOUNCEMENT_DT,IS_COMP_EPS_ADJUSTED,BEST_EPS"
ROW = "A US Equity,2019-03-31,2019-04-26,0.31,0.28"


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (path := tmp_path / "eps.csv").write_text("\n".join(lines) + "\n")
        return BloombergEps(path=path, **options).load()

    return load


def count(earnings, word):
    return sum(note.count for note in earnings.notes if word in note.what)


def test_only_the_papers_fields_are_taken_unless_named(load):
    lines = (
        f"{HEADER},net_rev,BEST_EPS_LO,BICS_LEVEL_1_SECTOR_CODE,EBITDA,surprise,CAPEX,BEST_SALES",
        f"{ROW},120,0.2,010,#N/A Field Not Applicable,0.03,7,118",
    )
    earnings = load(*lines)
    assert earnings.events.to_dict("records") == [
        {
            "asset": "A US Equity",
            "period_end": pd.Timestamp("2019-03-31"),
            "announced": pd.Timestamp("2019-04-26"),
            "session": "unknown",
            "actual": 0.31,
            "consensus": 0.28,
            "NET_REV": 120,
            "BEST_EPS_LO": 0.2,
            "BICS_LEVEL_1_SECTOR_NAME": "010",
        }
    ]
    more = load(*lines, reported=("CAPEX",), estimates=("BEST_SALES",))
    assert (more.reported, more.estimates) == (("NET_REV", "CAPEX"), ("BEST_EPS_LO", "BEST_SALES"))


@pytest.mark.parametrize(
    ("exchange", "said", "options", "session"),
    [
        ("US", "Bef-mkt", {}, "before"),
        ("US", "Dur-mkt", {}, "during"),
        ("US", "AFT-MKT", {}, "after"),
        ("US", "09:29", {}, "before"),
        ("US", "9:30", {}, "during"),
        ("US", "15:59:59", {}, "during"),
        ("US", "16:00", {}, "after"),
        ("US", "4:05 PM", {}, "after"),
        ("US", "00:00", {}, "unknown"),
        ("US", "#N/A N/A", {}, "unknown"),
        ("US", "", {"unknown_time": "after"}, "after"),
        ("US", "Bef-mkt", {"unknown_time": "after"}, "before"),
        ("CH", "15:00", {}, "after"),
        ("LN", "Aft-mkt", {}, "after"),
        ("LN", "16:10", {"hours": (time(8), time(16, 30))}, "during"),
    ],
)
def test_sessions(load, exchange, said, options, session):
    lines = f"{HEADER},ANNOUNCEMENT_TIME", f"{ROW.replace('US', exchange)},{said}"
    assert load(*lines, **options).events["session"].tolist() == [session]


def test_a_name_typed_two_ways_is_one_name(load):
    later = "a  us equity,2019-06-30,2019-07-26,1,1,ENERGY"
    events = load(f"{HEADER},BICS_LEVEL_1_SECTOR_NAME", f"{ROW},Energy", later).events
    assert events.iloc[:, [0, -1]].to_numpy().tolist() == [["A US Equity", "Energy"]] * 2


def test_a_time_inside_the_date(load):
    row = ROW.replace("2019-04-26", "2019-04-27T00:30:00Z")
    (event,) = load(HEADER, row, timezone="America/New_York").events.itertuples()
    assert (event.announced, event.session) == (pd.Timestamp("2019-04-26"), "after")


def test_placeholders_go_before_dates_shift_and_scheduled_announcements_stay(load):
    earnings = load(
        HEADER,
        "A,2018-09-30,#N/A N/A,1,1",
        "A,2018-12-31,2018-12-31,1,1",
        "A,2019-03-31,20190401,1,1",
        "A,2019-06-30,2019-07-26,#N/A N/A,2",
        shift_days=-1,
    )
    assert earnings.events["announced"].astype(str).tolist() == ["2019-03-31", "2019-07-25"]
    assert_allclose(earnings.events["actual"], [1, np.nan])
    assert (count(earnings, "Placeholder"), count(earnings, "no announcement date")) == (1, 1)


@pytest.mark.parametrize(
    ("ticker", "priced"),
    [
        ("AAPL US Equity", "AAPL"),
        ("BRK/B UN Equity", "BRK.B"),
        ("600999 CH Equity", "600999"),
        ("600999 CH Equity", "600999.SS"),
        ("000001 CS Equity", "000001.SZ"),
        ("000001 CH Equity", "sz000001"),
    ],
)
def test_a_ticker_meets_its_prices(load, ticker, priced):
    earnings = load(HEADER, ROW.replace("A US Equity", ticker))
    prices = support.quotes([[1, 2], [3, 4]], assets=[priced, "000001.SS"])
    market = load_market(support.strategy(prices, {"earnings": earnings})).market
    assert [market.assets[asset] for asset in market.earnings.asset] == [priced]


def test_year_to_date_figures_become_quarters(load):
    earnings = load(
        f"{HEADER},NET_REV,NET_DEBT",
        "A,2018-09-30,2018-10-26,0.9,0.8,90,5",
        "A,2018-12-31,2019-04-26,1.3,1.2,130,6",
        "A,2019-03-31,2019-04-26,0.2,0.3,20,7",
        "A,2019-06-30,2019-08-23,0.5,0.6,55,8",
        "A,2019-12-31,2020-03-20,1.5,1.4,150,9",
        year_to_date=("IS_COMP_EPS_ADJUSTED", "BEST_EPS", "NET_REV"),
    )
    nothing = [np.nan] * 3
    expected = [nothing, [0.4, 0.3, 40], [0.2, 0.3, 20], [0.3, 0.4, 35], nothing]
    assert_allclose(earnings.events[["actual", "consensus", "NET_REV"]], expected)
    assert earnings.events["NET_DEBT"].tolist() == [5, 6, 7, 8, 9]


def test_a_quarter_does_not_learn_from_one_announced_with_it(load):
    earnings = load(
        HEADER,
        "A,2019-01-31,2019-02-20,0.1,0.1",
        "A,2019-04-30,2019-08-23,0.3,0.4",
        "A,2019-07-31,2019-08-23,0.5,0.6",
        year_to_date=("IS_COMP_EPS_ADJUSTED", "BEST_EPS"),
        fiscal_year_end=10,
    )
    assert_allclose(earnings.events["consensus"], [0.1, 0.3, np.nan])


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([HEADER, ROW, ROW.replace("0.28", "0.29")], {}, "conflicting.*A US Equity.*0.28.*0.29"),
        ([HEADER, ROW.replace("0.28", "#N/A Requesting Data...")], {}, "row 2.*unfinished"),
        ([f"{HEADER},time", f"{ROW},#N/A Requesting Data..."], {}, "row 2.*unfinished"),
        ([f"{HEADER},ANNOUNCEMENT_TIME", f"{ROW},25:00"], {}, "row 2.*'25:00' is not a time"),
        ([f"{HEADER},ANNOUNCEMENT_TIME", f"{ROW.replace('US', 'LN')},16:10"], {}, "hours = "),
        ([HEADER, ROW.replace("A US Equity", "")], {}, "row 2.*no ticker"),
        ([HEADER, ROW.replace("03-31", "04-26")], {}, "most announcements are dated on or before"),
        ([HEADER, ROW.replace("0.28", "#N/A Invalid Field")], {}, "no quarter has"),
        ([HEADER.replace("BEST_EPS", "mean"), ROW], {}, r"\(BEST_EPS\) are missing"),
        ([HEADER.replace("date", "quarter"), ROW], {}, "which period"),
        ([HEADER.replace("ticker", "firm"), *[ROW.replace(" US Equity", "")] * 2], {}, "'ticker'"),
        ([HEADER, ROW], {"reported": ("CAPEX",)}, "no column 'CAPEX'"),
        ([HEADER, ROW], {"columns": {"time": "When"}}, "no column 'When'"),
        ([HEADER, ROW], {"year_to_date": ("actual",), "fiscal_year_end": 1}, "fiscal_year_end"),
    ],
)
def test_refusals(load, lines, options, message):
    with pytest.raises(qframe.DataError, match=message):
        load(*lines, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimates": ("net_income",)}, "another role"),
        ({"estimates": ("IS_COMP_EPS_ADJUSTED",)}, "another role"),
        ({"year_to_date": ("BEST_EPS",)}, "needs IS_COMP_EPS_ADJUSTED"),
        ({"year_to_date": ("NET_REVS",)}, "Did you mean 'NET_REV'"),
        ({"hours": (time(16), time(9))}, "open must come before"),
        ({"timezone": "New York"}, "no zone"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValidationError, match=message):
        BloombergEps(path="eps.csv", **options)


def test_real_announcements(real_data):
    earnings = BloombergEps(path=real_data / "us_earnings.csv.gz").load()
    events = earnings.events
    assert (len(events), count(earnings, "Placeholder")) == (24_707 - 21, 21)
    assert (events["asset"].nunique(), count(earnings, "consensus of zero")) == (471, 5)
    assert round((events["session"] == "unknown").mean(), 2) == 0.36
    assert (len(earnings.reported), len(earnings.estimates)) == (17, 0)


def test_real_announcements_under_other_headers(real_data):
    columns = {"period_end": "fiscalDateEnding", "announced": "reportedDate"}
    columns |= {"actual": "reportedEPS", "consensus": "estimatedEPS"}
    path = real_data / "us_earnings_other_columns.csv.gz"
    earnings = BloombergEps(path=path, columns=columns).load()
    assert count(earnings, "Placeholder") == 462
    assert earnings.reported + earnings.estimates + earnings.categories == ()


def test_a_real_grid_of_estimates_is_refused(real_data):
    with pytest.raises(qframe.DataError, match=r"actuals .*announcement dates .*are missing"):
        BloombergEps(path=real_data / "exports/bloomberg_best_eps_grid.csv").load()
