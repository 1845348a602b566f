"""Each of Bloomberg's layouts gives what the long one does."""

from datetime import date, time

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qframe
from qframe_plugins.sources.bloomberg import BloombergEps

FIELDS = ["IS_COMP_EPS_ADJUSTED", "BEST_EPS", "ANNOUNCEMENT_DT", "NET_REV"]
DESCRIPTIONS = ["Comparable EPS", "BEst EPS", "Announcement Date", "Revenue"]
BULK = "Year/Period,Announcement Date,Announcement Time,Earnings EPS,Comparable EPS,Estimate EPS"


def wide(long):
    return long.pivot(index="date", columns="ticker").swaplevel(axis=1).sort_index(axis=1)


def melted(long):
    return long.melt(["date", "ticker"], var_name="field")


def shared_dates(long):
    frame = wide(long).reindex(columns=FIELDS, level=1)
    tickers = [ticker if field == FIELDS[0] else "" for ticker, field in frame]
    head = [
        ["Start Date", "1/1/2018"],
        ["End Date"],
        [],
        ["", *tickers],
        ["", *DESCRIPTIONS * long["ticker"].nunique()],
        ["Dates", *(field for _, field in frame)],
    ]
    text = "".join(",".join(row) + "\n" for row in head)
    return text + frame.to_csv(header=False, na_rep="#N/A N/A")


def blocks(long):
    header = {"date": "Date", **dict(zip(FIELDS, FIELDS, strict=True)), "gap": ""}
    parts = [
        pd.DataFrame([{"date": ticker}, header, *rows.drop(columns="ticker").to_dict("records")])
        for ticker, rows in long.groupby("ticker")
    ]
    return pd.concat(parts, axis=1).to_csv(header=False, index=False)


def data_license(long):
    lines = ["START-OF-FILE", "PROGRAMNAME=gethistory", "START-OF-FIELDS", *FIELDS]
    lines += ["END-OF-FIELDS", "", "START-OF-DATA"]
    for (ticker, field), rows in melted(long).fillna("N.A.").groupby(["ticker", "field"]):
        lines += [f"START SECURITY|{ticker}|{field}|"]
        lines += [f"{ticker}|{row.date}|{row.value}|" for row in rows.itertuples()]
        lines += [f"END SECURITY|{ticker}|{field}|0|"]
    return "\n".join([*lines, "END-OF-DATA", "END-OF-FILE", ""])


LAYOUTS = {
    "shared dates": lambda long: [shared_dates(long)],
    "blocks": lambda long: [blocks(long)],
    "xbbg": lambda long: [wide(long).rename_axis(index=None, columns=[None, None]).to_csv()],
    "pdblp": lambda long: [wide(long).rename_axis(columns=["ticker", "field"]).to_csv()],
    "fields first": lambda long: [long.pivot(index="date", columns="ticker").to_csv()],
    "field and value": lambda long: [melted(long).to_csv()],
    "data license": lambda long: [data_license(long)],
    "a file a field": lambda long: [long[["ticker", "date", f]].to_csv() for f in FIELDS],
    "a grid a field": lambda long: [
        long.pivot(index="date", columns="ticker", values=f).to_csv(index_label=f) for f in FIELDS
    ],
}


@st.composite
def histories(draw):
    """Companies with different fiscal years, numbers of quarters and missing cells."""
    tickers = st.sampled_from(["NA US Equity", "000001 CH Equity", "BRK/B US Equity"])
    number = st.integers(-300, 300).map(lambda cents: f"{cents / 100:.2f}")
    rows = []
    for ticker in draw(st.lists(tickers, min_size=1, unique=True)):
        first = f"2018-{draw(st.integers(1, 6)):02}"
        for end in pd.date_range(first, periods=draw(st.integers(1, 3)), freq="3ME"):
            announced = f"{end + pd.Timedelta(days=draw(st.integers(1, 90))):%Y%m%d}"
            cells = draw(number), draw(number), announced, draw(st.none() | number)
            rows.append([ticker, f"{end:%m/%d/%Y}", *cells])
    rows[0][-1] = "1.50"
    return pd.DataFrame(rows, columns=["ticker", "date", *FIELDS])


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(long=histories())
def test_layouts_agree(tmp_path_factory, layout, long):
    folder = tmp_path_factory.mktemp("eps")
    for number, text in enumerate(LAYOUTS[layout](long)):
        (folder / f"{number}.csv").write_text(text)
    events = BloombergEps(path=folder).load().events
    expected = BloombergEps(path=long).load().events
    assert len(expected) == len(long)
    pd.testing.assert_frame_equal(events, expected)


@given(long=histories())
@settings(max_examples=5)
def test_a_frame_with_two_levels_of_columns(long):
    frame = wide(long).rename_axis(columns=["ticker", "field"])
    found, expected = (BloombergEps(path=path).load().events for path in (frame, long))
    pd.testing.assert_frame_equal(found, expected)


def test_a_workbook_keeps_its_dates_times_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([None, "A US Equity"])
    book.active.append(["Dates", *FIELDS[:3], "ANNOUNCEMENT_TIME"])
    book.active.append([date(2019, 3, 31), 1.234, 1, 20190426, time(16, 5)])
    book.save(tmp_path / "eps.xlsx")
    events = BloombergEps(path=tmp_path / "eps.xlsx").load().events
    assert events.astype(str).to_numpy().tolist() == [
        ["A US Equity", "2019-03-31", "2019-04-26", "after", "1.234", "1.0"]
    ]


@pytest.fixture
def load(tmp_path):
    def load(files, **options):
        for name, lines in files.items():
            (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")
        events = BloombergEps(path=tmp_path, **options).load().events
        return events.to_csv(header=False, index=False).splitlines()

    return load


Q1 = "2019:Q1,04/26/2019,Aft-mkt,0.30,0.31,0.28"
EXPECTED = ["A US Equity,2019-03-31,2019-04-26,after,0.31,0.28"]


@pytest.mark.parametrize(
    "files",
    [
        {"A_US_Equity": [BULK, Q1]},
        {"bulk": ["A US Equity", BULK, Q1, "2018:A,01/25/2019,Aft-mkt,1.2,1.2,1.1"]},
        {"bulk": ["," + BULK.lower().replace(" ", "_"), f"A US Equity,{Q1}"]},
        {
            "bulk": [
                "ticker,field,name,value,position",
                *(
                    f"A US Equity,EARN_ANN_DT_TIME_HIST_WITH_EPS,{name},{value},0"
                    for name, value in zip(BULK.split(","), Q1.split(","), strict=True)
                ),
            ]
        },
        {
            "getdata": [
                *("START-OF-FILE", "START-OF-FIELDS", "LATEST_PERIOD_END_DT_FULL_RECORD"),
                *(*FIELDS, "ANNOUNCEMENT_TIME", "END-OF-FIELDS", "START-OF-DATA"),
                "A US Equity|0|6|03/31/2019|0.31|0.28|04/26/2019|N.D.|16:05|",
                "BAD US Equity|10|6| | | | | | |",
                "END-OF-DATA",
            ]
        },
    ],
    ids=["named by its file", "under its ticker", "xbbg", "pdblp", "getdata"],
)
def test_the_bulk_field_and_snapshots(load, files):
    assert load(files) == EXPECTED


def test_fiscal_quarters_find_their_periods_and_join_other_files(load):
    files = {
        "bulk": [
            f"ticker,{BULK}",
            "A,2019:Q1,12/20/2018,Aft-mkt,1,1.1,1.2",
            "A,2019:Q2,03/21/2019,Bef-mkt,2,2.1,2.2",
            "B,2019:Q1,01/29/2019,,3,3.1,3.2",
        ],
        "revenue": ["ticker,date,NET_REV", "A,2018-12-01,10", "A,2019-02-28,20"],
        "sectors": ["ticker,BICS_LEVEL_1_SECTOR_NAME", "B,Energy", "C,Materials"],
    }
    assert load(files) == [
        "A,2018-12-01,2018-12-20,after,1.1,1.2,10.0,",
        "A,2019-02-28,2019-03-21,before,2.1,2.2,20.0,",
        "B,2018-12-31,2019-01-29,unknown,3.1,3.2,,Energy",
    ]


def test_cumulative_fiscal_periods(load):
    lines = [BULK, Q1, "2019:Q2,08/23/2019,,9,9,9", "2019:S1,08/23/2019,,0.7,0.71,0.61"]
    rows = load({"A_US_Equity": lines}, year_to_date=("IS_COMP_EPS_ADJUSTED", "BEST_EPS"))
    assert rows == [*EXPECTED, "A US Equity,2019-06-30,2019-08-23,unknown,0.4,0.3"]


def test_ibes_surprises_with_times_from_the_actuals(load):
    files = {
        "surpsum": [
            "TICKER,OFTIC,MEASURE,FISCALP,PYEAR,PMON,anndats,actual,surpmean,surpstdev,suescore",
            "ACM1,ACME,EPS,QTR,2018,12,2019-01-25,0.21,0.22,0.01,-1",
            "ACM1,ACME,EPS,ANN,2018,12,2019-01-25,1.21,1.22,0.01,-1",
            "ACM1,ACME,EPS,QTR,2019,3,2019-04-26,0.31,0.28,0.02,1.5",
            "ACM1,ACME,SAL,QTR,2019,3,2019-04-26,120,118,2,1",
        ],
        "actuals": [
            "ticker,oftic,pends,measure,pdicity,anndats,anntims,value",
            "ACM1,ACME,2018-12-31,EPS,QTR,2019-01-25,0:00:00,0.21",
            "ACM1,ACME,2019-03-31,EPS,QTR,2019-04-26,16:05:00,0.31",
        ],
    }
    assert load(files) == [
        "ACME,2018-12-31,2019-01-25,unknown,0.21,0.22,0.01",
        "ACME,2019-03-31,2019-04-26,after,0.31,0.28,0.02",
    ]


TWO_BLOCKS = ["A US Equity,,,B US Equity,", "Date,BEST_EPS,,Date,BEST_EPS"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*TWO_BLOCKS, "3/31/2019,1,,#N/A Requesting Data...,"], "B US Equity.*unfinished"),
        ([*TWO_BLOCKS, "3/31/2019,1,,3/31/2019,x"], "B US Equity 3/31/2019, column 'BEST_EPS'"),
        ([*TWO_BLOCKS, "3/31/2019,1,,,2"], "B US Equity.*no date beside it"),
        (["A US Equity", *["Date,BEST_EPS", "3/31/2019,1", "B US Equity"] * 2], "side by side"),
        (["Period,A US Equity,B US Equity", "2019Q1,1,2"], "actuals .*announcement dates"),
        (["date,field,value", "2019-03-31,BEST_EPS,1"], "no column 'ticker'"),
        (["ticker,date,field,value", "A,2019-03-31,BEST_EPS,1,5"], "does not fit the header"),
        (["START-OF-FIELDS", "BEST_EPS", "END-OF-FIELDS", "START-OF-DATA", "A|0|1|2|"], "cut off"),
        ([f"ticker,{BULK}", f"A,{Q1.replace('Q1', 'Q5')}"], "row 2.*not a period"),
        (
            [
                "ticker,date,field,value",
                *(f"A,2019-03-31,{field},20190426" for field in FIELDS),
                "A,2019-03-31,BEST_EPS,2",
            ],
            "conflicting duplicate rows for A",
        ),
    ],
)
def test_refusals(load, lines, message):
    with pytest.raises(qframe.DataError, match=message):
        load({"eps": lines})
