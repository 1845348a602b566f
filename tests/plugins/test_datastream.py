from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import qframe
import support
from qframe.loading import load_market
from qframe_plugins.sources.datastream import DatastreamRi

NAN = np.nan
PREAMBLE = ["Start;13-1-2010;;", "End;15-1-2010;;", "Frequency;D;;"]
NAME = "Name;ACME - TOT RETURN IND;#ERROR;OLDCO DEAD - DELIST.14/01/10 - TOT RETURN IND"
CODE = "Code;U:ACM(RI);;DPL#(000123(RI),6)"
CURRENCY = "CURRENCY;U$;;\N{POUND SIGN}"
ROWS = [
    "13-1-2010;NA;$$ER: 4540,NO DATA VALUES FOUND;3.21",
    "14-1-2010;100.00;;3.15",
    "15-1-2010;101.37;;3.15",
]


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (path := tmp_path / "ri.csv").write_text("\n".join(lines) + "\n", "cp1252")
        return DatastreamRi(path=path, **options).load()

    return load


def counts(quotes):
    return {note.what: note.count for note in quotes.notes}


@pytest.mark.parametrize(
    ("header", "assets"),
    [
        ([*PREAMBLE, NAME, CODE, CURRENCY], ("U:ACM", "000123")),
        ([NAME, CODE], ("U:ACM", "000123")),
        ([NAME], ("ACME", "OLDCO")),
        ([NAME.replace("Name", "#NAME?"), CURRENCY], ("ACME", "OLDCO")),
        (["My request", "", NAME], ("ACME", "OLDCO")),
    ],
)
def test_any_header_rows(load, header, assets):
    quotes = load(*header, *ROWS)
    assert quotes.assets == assets
    assert quotes.dates.tolist() == [date(2010, 1, day) for day in (13, 14, 15)]
    assert_allclose(quotes.adjusted, [[NAN, 3.21], [100, 3.15], [101.37, NAN]])
    assert quotes.delistings == {assets[1]: qframe.Delisting(date(2010, 1, 14))}
    assert quotes.includes_dividends
    assert counts(quotes)["Series that Datastream failed to deliver"] == 1


def test_a_transposed_sheet(load):
    quotes = load(
        "Name,Code,CURRENCY,2010-01-13,2010-01-14,2010-01-15",
        "ACME - TOT RETURN IND,200112(RI),U$,10,11,12",
        "BETA - TOT RETURN IND,U:BET(RI),U$,20,21,22",
    )
    assert quotes.assets == ("200112", "U:BET")
    assert_allclose(quotes.adjusted, [[10, 20], [11, 21], [12, 22]])


@pytest.mark.parametrize(
    "header",
    [
        "Code,A(P),A(RI),A(MV),B(P),B(RI)~U$",
        "Name,A,A - TOT RETURN IND,A - MARKET VALUE,B,B - TOT RETURN IND (~U$)",
    ],
)
def test_interleaved_datatypes(load, header):
    quotes = load(header, "2010-01-04,1,2,3,4,5", "2010-01-05,6,7,8,9,10")
    assert quotes.assets == ("A", "B")
    assert_allclose(quotes.adjusted, [[2, 5], [7, 10]])


def test_plain_names_stay_text_and_say_nothing_of_dividends(load):
    quotes = load(",Date,NA,000001,DEAD", "0,2010-01-05,4,5,6", "1,2010-01-04,1,2,3")
    assert quotes.assets == ("NA", "000001", "DEAD")
    assert_allclose(quotes.adjusted, [[1, 2, 3], [4, 5, 6]])
    assert quotes.includes_dividends is None


def test_share_classes_with_one_name_are_numbered_and_a_repeat_is_dropped(load):
    quotes = load("Name" + ",A - TOT RETURN IND" * 3, "2010-01-04,1,2,1", "2010-01-05,3,4,3")
    assert quotes.assets == ("A", "A #2")
    assert_allclose(quotes.adjusted, [[1, 2], [3, 4]])


def test_files_divide_series_and_years(tmp_path):
    (tmp_path / "1.csv").write_text("Code,A(RI),B(RI)\n2010-01-04,1,5\n2010-01-05,2,6\n")
    (tmp_path / "2.csv").write_text("Code,C(RI),A(RI)\n2010-01-05,8,2\n2010-01-06,9,3\n")
    quotes = DatastreamRi(path=tmp_path).load()
    assert quotes.assets == ("A", "B", "C")
    assert_allclose(quotes.adjusted, [[1, 5, NAN], [2, 6, 8], [3, NAN, 9]])


def test_a_series_that_moves_after_its_death_is_kept(load):
    header = "Name,A DEAD - 04/01/10 - TOT RETURN IND"
    quotes = load(header, "2010-01-04,1", "2010-01-05,2", "2010-01-06,3")
    assert not quotes.delistings
    assert_allclose(quotes.adjusted[:, 0], [1, 2, 3])


def test_a_stray_mover_does_not_make_a_holiday_a_trading_day():
    levels = np.outer([1, 2, 2, 3], np.arange(1.0, 301))
    levels[2, 0] = 2.5
    frame = pd.DataFrame(levels, pd.bdate_range("2010-01-14", periods=4)).add_prefix("S")
    assert [day.day for day in DatastreamRi(path=frame).load().dates.tolist()] == [14, 15, 19]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["Code,A(P),A(MV)", "2010-01-04,1,2"], "only MV, P. Request .* RI"),
        (["Date,A,A", "2010-01-04,1,2"], "row 2, column 'A': 2.0 conflicts"),
        (["Date,A", "2010-01-04,1", "2010-01-04,2"], "conflicting duplicate"),
        (["Date,A", "2010-01-04,0.01", "2010-01-05,-0.02"], "these are returns"),
        (["Date,A,Date,B", "2010-01-04,1,2010-01-05,2"], "2 columns are called 'Date'"),
        (["Name,A,Name,B", "20100104,1,20100105,2"], "second column of dates"),
        (["2010-01-04,1,2", "2010-01-05,3,4"], "no row of names"),
        (["Name,A", "4/1/2010,1", "5/1/2010,2"], "date_order"),
        (["Name,A", "2010-01-O4,1", "2010-01-05,2"], "row 2.*not a date"),
        (["A,B", "1.5,2.5"], "no column of dates"),
    ],
)
def test_refusals(load, lines, message):
    with pytest.raises(qframe.DataError, match=message):
        load(*lines)


levels = st.integers(1, 3).flatmap(
    lambda width: st.lists(
        st.lists(st.sampled_from([NAN, 1.5, 2.5, 3.5]), min_size=width, max_size=width),
        min_size=3,
        max_size=12,
    ).map(lambda rows: np.array([[9.5] * width, [8.5] * width, *rows]))
)


def as_frame(values):
    return pd.DataFrame(values, pd.bdate_range("2010-01-04", periods=len(values))).add_prefix("S")


@given(levels, st.integers(2, 5))
def test_later_rows_never_change_earlier_ones(values, kept):
    whole = DatastreamRi(path=as_frame(values)).load()
    cut = DatastreamRi(path=as_frame(values)[:kept]).load()
    earlier = whole.dates <= as_frame(values).index[kept - 1]
    assert_array_equal(cut.dates, whole.dates[earlier])
    assert_array_equal(cut.adjusted, whole.adjusted[earlier])


@given(
    levels,
    st.sets(st.sampled_from(["Start", "Frequency", "Name", "CURRENCY"])),
    st.booleans(),
    st.booleans(),
)
def test_an_export_reads_as_its_plain_table(tmp_path_factory, values, labels, prices, turned):
    plain = as_frame(values)
    export = plain.add_suffix("(RI)").set_axis(plain.index.strftime("%Y-%m-%d"))
    if prices:
        export = export.join((export * 7).rename(columns=lambda code: code.replace("RI", "P")))
        export = export.sort_index(axis=1)
    blank = [""] * (export.shape[1] - 1)
    header = {
        "Start": ["2010-01-04", *blank],
        "Frequency": ["D", *blank],
        "Name": [f"FIRM {code[:2]}" for code in export],
        "Code": list(export),
        "CURRENCY": ["U$"] * export.shape[1],
    }
    top = {label: row for label, row in header.items() if label in {*labels, "Code"}}
    sheet = pd.concat([pd.DataFrame(top, export.columns).T, export])
    path = tmp_path_factory.mktemp("ri") / "ri.csv"
    (sheet.T if turned else sheet).to_csv(path, header=turned, index=not turned, na_rep="NA")
    found, expected = DatastreamRi(path=path).load(), DatastreamRi(path=plain).load()
    assert found.assets == expected.assets
    assert_array_equal(found.dates, expected.dates)
    assert_array_equal(found.adjusted, expected.adjusted)


def test_a_real_export_is_monthly_and_its_dead_firms_stop_earning_zeros(real_data):
    source = DatastreamRi(path=real_data / "exports/datastream_ri_decimal_comma.csv")
    market = load_market(support.strategy(source)).market
    raw = pd.read_csv(source.path, decimal=",", index_col=0, encoding="cp1252")
    assert market.calendar.per_year == 12
    assert market.calendar.dates[1] == np.datetime64("2019-02-28")
    returns = market.frame(market.returns)
    assert_allclose(returns["SIKA"], raw["SIKA - TOT RETURN IND"].pct_change())
    dead = {name.partition(" DEAD")[0] for name in raw if " DEAD" in name}
    assert len(dead) > 50
    assert (returns[returns.columns.intersection(dead)] == 0).sum().max() <= 1


def test_a_real_plain_table(real_data):
    quotes = DatastreamRi(path=real_data / "us_total_return_wide_1990_2019.csv.gz").load()
    assert quotes.adjusted.shape == (7559, 658)
    assert counts(quotes) == {"Series with no values": 10}
    assert set(np.array(quotes.assets)[(quotes.adjusted < 0).any(axis=0)]) == {"COL", "LEN", "ROK"}
