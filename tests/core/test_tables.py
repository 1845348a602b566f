import csv
import gzip
import io
import zipfile
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qframe
from qframe.tables import Date, FileSource, Number, Text, delimited

ROLES = {"date": Date(), "asset": Text("ticker"), "close": Number(missing="[A-E]")}
CLEAN = "date,ticker,close\n2024-01-12,NA,1234.5\n2024-01-15,000001,2\n2024-01-15,1e5,-0.25\n"
ROWS = [("2024-01-12", "NA", 1234.5), ("2024-01-15", "000001", 2), ("2024-01-15", "1e5", -0.25)]


class Source(FileSource):
    name = "source"

    def load(self):
        return self.read(ROLES)


def rows_of(table):
    dates = map(str, table.dates("date"))
    return list(zip(dates, table.text("asset"), table.numbers("close"), strict=True))


def counts(notes):
    return {note.what: note.count for note in notes}


@pytest.fixture
def load(tmp_path):
    def load(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Source(path=tmp_path / name, **options).load()

    return load


def frame_of(**columns):
    rows = len(next(iter(columns.values())))
    days = pd.bdate_range("2024-01-01", periods=rows)
    return pd.DataFrame({"date": days, "ticker": "A", "close": 1.0, **columns})


def dates_of(*cells, **options):
    return [str(day) for day in Source(path=frame_of(date=cells), **options).load().dates("date")]


def numbers_of(*cells, **options):
    return Source(path=frame_of(close=cells), **options).load().numbers("close").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("1234.5", "€1234.5").encode("cp1252"),
        CLEAN.replace("1234.5", "£1234.5"),
        CLEAN.replace("-0.25", "\u22120.25"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("close,", "close"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("000001", '="000001"'),
        CLEAN.replace("date,ticker,close", " DATE ,Ticker,Close*"),
        CLEAN.replace("date,", ","),
        CLEAN.replace(",2\n", ",2\ndate,ticker,close\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "My prices, daily\nDate,2024-02-01\n\n" + CLEAN + ",,\nTotal,,1236.25\nSource: me\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, content):
    assert rows_of(load(content)) == ROWS


@given(
    rows=st.lists(
        st.tuples(
            st.dates(date(1971, 1, 1), date(2039, 1, 1)),
            st.sampled_from(["NA", "007", "1e5", "a;b", "a,b", 'say "x" now', "Zoë"]),
            st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
        ),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from(
        [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"), (".", "'")]
    ),
    spelling=st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y", "%B %d, %Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    order=st.permutations(range(3)),
    title=st.sampled_from(["", "Prices\r\n\r\n"]),
)
def test_any_mix_of_spellings_round_trips(
    tmp_path_factory, rows, separator, marks, spelling, encoding, order, title
):
    rows = [*rows, (date(2024, 1, 31), "NA", 1.5)]
    local = str.maketrans({".": marks[0], ",": marks[1]})
    cells = [(f"{d:{spelling}}", a, f"{x:,.2f}".translate(local)) for d, a, x in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [row[at] for at in order] for row in [("date", "ticker", "close"), *cells]
    )
    path = tmp_path_factory.mktemp("mix") / "t.csv"
    path.write_bytes((title + text.getvalue()).encode(encoding))
    assert rows_of(Source(path=path).load()) == [(str(d), a, x) for d, a, x in rows]


def test_blocks_join_up_and_rows_keep_their_numbers(load, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    days = [date(2000, 1, 1) + timedelta(i) for i in range(9000)]
    lines = [f'{day},"A\nB",{"C" if i % 7 == 0 else i}' for i, day in enumerate(days)]
    table = load("\n".join(["date,ticker,close", *lines]))
    expected = [np.nan if i % 7 == 0 else i for i in range(9000)]
    np.testing.assert_array_equal(table.numbers("close"), expected)
    assert counts(table.notes) == {"Cells marked as missing": 1286}
    with pytest.raises(qframe.DataError, match="row 8902, column 'close': 'x8900' is not a number"):
        load("\n".join(["date,ticker,close", *lines]).replace(",8900", ",x8900"))


def test_every_container_gives_the_same_rows(load, tmp_path):
    frame = pd.DataFrame(ROWS, columns=["date", "ticker", "close"]).astype({"date": "M8[s]"})
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("inner/t.csv", CLEAN)
        archive.writestr("__MACOSX/._t.csv", b"\0\1")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    indexed = frame.set_index(["date", "ticker"])
    indexed.to_parquet(tmp_path / "indexed.parquet")
    unnamed = frame.set_index("date").rename_axis(None).tz_localize("Asia/Tokyo")
    unnamed.to_parquet(tmp_path / "unnamed.parquet")
    paths = [*tmp_path.iterdir(), frame, indexed, unnamed, frame.astype({"ticker": "category"})]
    for path in paths:
        assert rows_of(Source(path=path).load()) == ROWS
    assert rows_of(load(gzip.compress(CLEAN.encode()), "t.CSV.GZ")) == ROWS


def test_a_workbook_of_several_sheets_needs_one_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Saved on": ["2024-01-05"]}).to_excel(book, sheet_name="Remarks")
        frame_of(close=[9.0, 9.0]).to_excel(book, sheet_name="Old")
        frame_of(close=[1.234, 1.234]).to_excel(book, sheet_name="New")
    with pytest.raises(qframe.DataError, match=r"sheets: 'Old', 'New'.*sheet = "):
        Source(path=tmp_path / "t.xlsx").load()
    assert Source(path=tmp_path / "t.xlsx", sheet="New").load().numbers("close")[0] == 1.234


def test_folders_and_globs_stack_and_an_existing_path_is_literal(tmp_path):
    folder = tmp_path / "prices [2024]"
    folder.mkdir()
    header, *lines = CLEAN.splitlines()
    for number, line in enumerate(lines):
        (folder / f"[{number}].csv").write_text(f"{header}\n{line}\n")
    (folder / "README.txt").write_text("Prices")
    assert rows_of(Source(path=folder).load()) == ROWS
    assert rows_of(Source(path=folder / "*.csv").load()) == ROWS
    assert rows_of(Source(path=folder / "[1].csv").load()) == ROWS[1:2]
    assert Source(path=folder).load().where(2).endswith("[2].csv, row 2")
    with pytest.raises(qframe.DataError, match=r"no file.*Did you mean"):
        Source(path=folder / "[1].cs").load()


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        *[
            (cell, "2010-01-04")
            for cell in (
                *("20100104", "20100104.0", "04JAN2010", "4-Jan-10", "Jan 4, 2010", "2010/1/4"),
                *("40182", "2010-01-04T23:30:00-05:00", "2010-01-04 00:00:00+0900", 20100104),
            )
        ],
        *[(cell, "2020-02-29") for cell in ("2020-02", "202002", "Feb 2020", "2020M02", "2/2020")],
        *[(cell, "2020-06-30") for cell in ("2020Q2", "2020:Q2", "Q2 2020", pd.Period("2020Q2"))],
        ("2020", "2020-12-31"),
    ],
)
def test_date_spellings(cell, day):
    assert dates_of(cell) == [day]


def test_the_whole_column_settles_day_and_month():
    assert dates_of("1/2/2024", "13/2/2024") == ["2024-02-01", "2024-02-13"]
    assert dates_of("1/2/24", "1/13/24") == ["2024-01-02", "2024-01-13"]
    assert dates_of("1/2/2024", date_order="day_first") == ["2024-02-01"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1/2/2024", "1/3/2024"], 'row 2.*date_order = "day_first" .01 February 2024'),
        (["20/01/15", "20/01/16"], '"day_first".*"year_first"'),
        (["13/1/2024", "14/1/2024", "1/15/2024"], "row 4.*does not fit the order"),
        (["2024-01-02 09:30", "2024-01-02 09:31"], "intraday"),
        (["2024-01-02", "2024-02-30"], "row 3, column 'date': '2024-02-30' is not a date"),
        (["2024-01-02", None], "row 3, column 'date': a blank is not a date"),
        (["18266"], "not a date"),
    ],
)
def test_doubtful_dates_are_refused(cells, message):
    with pytest.raises(qframe.DataError, match=message):
        dates_of(*cells)


def test_number_spellings():
    cells = "$1,234.50", "(2.5)", "2.5-", "\u22123", "1E3", "12,34,567", "1,234"
    assert numbers_of(*cells) == [1234.5, -2.5, -2.5, -3, 1000, 1234567, 1234]
    assert numbers_of("1.234", "0,5") == [1234, 0.5]
    assert numbers_of("1,234", decimal=",") == [1.234]
    assert numbers_of("2.5%", "0") == [0.025, 0]
    assert numbers_of(1.234, "7") == [1.234, 7]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "5"], "row 2.*decimal = "),
        (["1.5", "2,5"], "row 3.*decimal mark"),
        (["1.5", "about 2"], "row 3, column 'close': 'about 2' is not a number"),
        (["1.5", "inf"], "not a number"),
        ([1.5, np.inf], "not a finite number"),
        (["1.5", "2%"], "in percent"),
        (["1.5", "#N/A Requesting Data..."], "not a number"),
    ],
)
def test_doubtful_numbers_are_refused(cells, message):
    with pytest.raises(qframe.DataError, match=message):
        numbers_of(*cells)


def test_missing_markers_are_counted():
    table = Source(path=frame_of(close=["1", "", "NaN", "null", "#N/A N/A", "C", "C"])).load()
    assert np.isnan(table.numbers("close")[1:]).all()
    assert counts(table.notes) == {"Cells marked as missing": 5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("date,ticker,close\n", "no rows"),
        (CLEAN.replace("close", "clse"), "no column 'close'.*columns = .*Did you mean 'clse'"),
        (CLEAN + "2024-01-16,NA", "row 5: the row has 2 cells"),
        (CLEAN.replace("1234.5", "1,234.5"), "row 2: the row has 4 cells"),
        (CLEAN.replace(",2\n", ",2\nSubtotal,,3\n"), "row 4.*'Subtotal' is not a date"),
        ("date,ticker,close,close\n2024-01-02,A,1,2\n", "2 columns are called 'close'"),
        ("date;ticker;close\n2024-01-02;A;1.234\n", "decimal = "),
        ('date,ticker,close,note\n2024-01-02,A,1,"a\n2024-01-03,A,2,b\n', "quote is not closed"),
        (bytes(range(256)) * 4, "encoding"),
    ],
)
def test_bad_files_are_refused_by_name(load, content, message):
    with pytest.raises(qframe.DataError, match=message) as error:
        load(content)
    assert "t.csv" in str(error.value)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.xlsx", "t.parquet"])
def test_damaged_containers_are_refused(load, name):
    with pytest.raises(qframe.DataError, match="cannot be read"):
        load(gzip.compress(CLEAN.encode())[:30], name)


def test_columns_and_encoding_options(load):
    content = CLEAN.replace("close", "收盘").encode("gb18030")
    assert rows_of(load(content, encoding="gb18030", columns={"close": "收盘"})) == ROWS
    with pytest.raises(qframe.StrategyError, match="Did you mean 'close'"):
        load(CLEAN, columns={"clos": "x"})


def test_bytes_that_do_not_decode_are_refused_only_where_they_are_read(load):
    content = b"date,ticker,close,note\n2024-01-02,A,1,caf\xe9\n"
    assert len(load(content, encoding="utf-8")) == 1
    with pytest.raises(qframe.DataError, match="encoding = "):
        load(content, encoding="utf-8", columns={"asset": "note"})


def test_a_panel_counts_exact_repeats_and_refuses_conflicts(load):
    table = load(CLEAN + "2024-01-12,NA,1234.50\n")
    panel = table.panel()
    assert panel.assets == ("000001", "1e5", "NA")
    expected = [[np.nan, np.nan, 1234.5], [2, -0.25, np.nan]]
    np.testing.assert_array_equal(panel.spread(table.numbers("close")), expected)
    assert counts(panel.notes) == {"Duplicate rows dropped": 1}
    assert rows_of(table.distinct("date", "asset")) == ROWS
    with pytest.raises(qframe.DataError, match=r"row 5.*conflicting.*'NA', 2024-01-12.*row 2"):
        load(CLEAN + "2024-01-12,NA,7\n").panel()


def test_one_name_spelled_two_ways_is_refused(load):
    with pytest.raises(qframe.DataError, match="'na' looks like 'NA'"):
        load(CLEAN + "2024-01-15,na,7\n").panel()
    assert len(load(CLEAN + "2024-01-12,na,7\n").panel().assets) == 4


def test_a_panel_past_the_limit_is_refused_before_it_is_made():
    names = [f"A{i}" for i in range(23_000)]
    with pytest.raises(qframe.DataError, match="past the limit"):
        Source(path=frame_of(ticker=names)).load().panel()


def test_percent_returns_are_refused():
    table = Source(path=frame_of(close=[1.2, -0.8, 0.4, 2.0, -1.1])).load()
    with pytest.raises(qframe.DataError, match=r"in percent\. Divide"):
        table.refuse_percent("close", "Divide by 100.")


def test_cells_can_be_rearranged_and_read_by_position(tmp_path):
    (tmp_path / "t.csv").write_text("Name,2024-01-02,2024-01-03\nACME,1.5\n")
    [sheet] = Source(path=tmp_path / "t.csv").sheets()
    assert sheet.grid().tolist() == [["Name", "2024-01-02", "2024-01-03"], ["ACME", "1.5", ""]]
    table = sheet.with_rows(sheet.grid().T).read({"date": Date(at=0), "x": Number(at=1)}, start=1)
    assert rows_of(table.lengthen({"ACME": {"close": "x"}})) == [("2024-01-02", "ACME", 1.5)]


def test_a_dataframe_is_described_and_left_unchanged():
    frame = frame_of(close=[1.0, 2.0])
    source = Source(path=frame)
    source.load().numbers("close")[:] = 0
    assert frame["close"].tolist() == [1, 2]
    assert source.as_table()["path"] == "<DataFrame, 2 x 3>"
