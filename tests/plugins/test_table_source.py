import pandas as pd
import pytest
from pydantic import ValidationError

import qframe
from qframe_plugins.sources.table import UserTable


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (tmp_path / "t.csv").write_text(content)
        timing = {} if "available" in options else {"lag": "0 days"}
        return UserTable(path=tmp_path / "t.csv", **timing | options).load()

    return load


def days(table, column):
    return table.values[column].dt.strftime("%Y-%m-%d").tolist()


def test_timing_must_be_stated():
    with pytest.raises(ValidationError, match="say when each value was known"):
        UserTable(path="t.csv")


def test_columns_are_numbers_or_text(load):
    table = load(
        "Date,Ticker,Score,Region,SIC\n2024-01-02,NA,1.5,NA,0100\n2024-01-02,007,n/a,,0200\n",
        lag="2 days",
        max_age="1 month",
        text=("sic",),
    )
    assert table.values.drop(columns="date").astype(object).fillna(-1).to_dict("list") == {
        "asset": ["NA", "007"],
        "Score": [1.5, -1],
        "Region": ["NA", -1],
        "SIC": ["0100", "0200"],
    }
    assert (table.lag, table.max_age) == (qframe.Span(2, "day"), qframe.Span(1, "month"))


def test_numbers_that_start_below_the_first_rows_are_numbers():
    frame = pd.DataFrame({"x": [None] * 250 + ["1.5"] * 50}, pd.bdate_range("2020", periods=300))
    assert UserTable(path=frame, lag="0 days").load().values["x"].sum() == 75


def test_what_is_known_at_or_after_the_close_counts_from_the_next_day(load):
    text = "period,seen,x\n2023Q3,2024-01-02 15:59,1\n2023Q4,2024-01-02 16:00,2\n2024Q1,,3\n"
    table = load(text, available="seen")
    assert days(table, "date") == ["2023-09-30", "2023-12-31"]
    assert days(table, "available") == ["2024-01-02", "2024-01-03"]
    assert qframe.Note("Rows with no time of availability dropped", 1) in table.notes
    assert days(load(text, available="seen", market_close="15:00"), "available")[0] == "2024-01-03"


@pytest.mark.parametrize("options", [{}, {"available": "timestamp"}])
def test_a_time_in_the_date_column_counts_too(load, options):
    table = load("timestamp,x\n2024-01-02 09:00,1\n2024-01-03 6:00 PM,2\n", **options)
    assert days(table, "available") == ["2024-01-02", "2024-01-04"]


def test_times_in_utc_need_the_markets_zone(load):
    text = "date,seen,x\n2024-01-02,2024-01-02T08:30:00Z,1\n"
    with pytest.raises(qframe.DataError, match="timezone = "):
        load(text, available="seen")
    table = load(text, available="seen", timezone="Asia/Shanghai")
    assert days(table, "available") == ["2024-01-03"]


def test_revisions_come_in_the_order_they_were_known(load):
    text = "date,seen,x\n2023-12,2024-01-05 12:00,2\n2023-12,2024-01-05 09:00,1\n"
    assert load(text, available="seen").values["x"].tolist() == [1, 2]


def test_first_days_of_months_must_say_what_they_stand_for(load):
    text = "observation_date,GDP\n2023-01-01,1\n2023-04-01,.\n2023-07-01,3\n"
    with pytest.raises(qframe.DataError, match="period = "):
        load(text)
    assert days(load(text, period="quarter"), "date") == ["2023-03-31", "2023-06-30", "2023-09-30"]
    assert days(load(text, period="day"), "date")[0] == "2023-01-01"


def test_one_variable_with_assets_across(load):
    table = load("date,A,B\n2024-01-02,1,\n2024-01-03,2,3\n", wide="score")
    assert table.values[["asset", "score"]].to_numpy().tolist() == [["A", 1], ["A", 2], ["B", 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,x\n2024-01-02,1\n2024-01-03,high\n2024-01-04,2\n", "row 3, column 'x': 'high'"),
        ("date,firm,x\n2024-01-02,A,1\n2024-01-02,B,2\n", "asset = "),
        ("date,asset,x\n2024-01-02,A,1\n2024-01-02,A,2\n", "conflicting duplicate"),
        ("date,x\n2024-01-02 10:00,1\n2024-01-02 11:00,2\n", "intraday"),
        ("date,available,x\n2024-01-02,2024-02-02,1\n", "'available'.*give it its role"),
        ("date,x,X\n2024-01-02,1,2\n", "repeated"),
        ("date,asset\n2024-01-02,A\n", "no named column"),
    ],
)
def test_doubtful_tables_are_refused(load, text, message):
    with pytest.raises(qframe.DataError, match=message):
        load(text)


def test_true_and_false_are_numbers(load):
    table = load("date,asset,buy\n2024-01-02,A,TRUE\n2024-01-02,B,False\n2024-01-02,C,\n")
    assert table.values["buy"].fillna(-1).tolist() == [1, 0, -1]
