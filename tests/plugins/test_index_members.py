import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qframe
from qframe_plugins.sources.index_members import IndexMembers


@pytest.fixture
def load(tmp_path):
    def load(*lines, link=None, **options):
        (tmp_path / "members.csv").write_text("\n".join(lines) + "\n")
        if link:
            (tmp_path / "link.csv").write_text("\n".join(link) + "\n")
            options["link"] = tmp_path / "link.csv"
        members = IndexMembers(path=tmp_path / "members.csv", **options).load()
        return members.spells.to_csv(header=False, index=False).split()

    return load


@pytest.mark.parametrize(
    "lines",
    [
        ["permno,start,ending", "90001,2001-03-12,2010-01-06"],
        ["PERMNO,INDNO,MbrStartDt,MbrEndDt,MbrFlg", "90001,1000500,2001-03-12,2010-01-06,NORM"],
        ["ticker,start_date,end_date", "90001,20010312,20100106"],
    ],
)
def test_layouts(load, lines):
    assert load(*lines) == ["90001,2001-03-12,2010-01-06"]


def test_blank_ends_are_open_and_names_are_text(load):
    rows = ["NA,2001-03-12,2002-01-07", "NA,2005-01-03,", "000001,,2002-01-07"]
    assert load("ticker,start,end", *rows) == rows


def test_those_that_carry_the_last_date_are_current(load):
    rows = ["1,2001-03-12,2019-12-31", "2,2003-03-12,2019-12-31", "3,2001-03-12,2019-12-30"]
    assert load("permno,start,ending", *rows) == ["1,2001-03-12,", "2,2003-03-12,", rows[2]]
    assert load("permno,start,ending", *rows, carry_forward=False) == rows


def test_a_link_renames_members_and_the_unlinked_keep_their_names(load):
    lines = "permno,start,ending", "1,2001-03-12,", "2,2001-03-12,2005-01-03"
    expected = ["00012A,2001-03-12,", "2,2001-03-12,2005-01-03"]
    assert (
        load(*lines, link=["dscode,PERMNO", "00012A,1.0", "#N/A,2", ",2", "77777B,3"]) == expected
    )
    named = {"member": "old", "asset": "new"}
    assert load(*lines, link=["old,isin,new", "1,X,00012A"], link_columns=named) == expected


def test_a_dated_link_cuts_a_spell(load):
    link = ["permno,ticker,linkdt,linkenddt", "1,OLD,20020101,20031231", "1,NEW,20050101,E"]
    assert load("permno,start,ending", "1,2001-03-12,2010-01-06", link=link) == [
        "1,2001-03-12,2001-12-31",
        "OLD,2002-01-01,2003-12-31",
        "1,2004-01-01,2004-12-31",
        "NEW,2005-01-01,2010-01-06",
    ]


ONE = ["permno,start,ending", "1,2001-03-12,"]


@pytest.mark.parametrize(
    ("lines", "link", "message"),
    [
        (["ticker,start,end", "A,2010-01-06,2001-03-12"], None, "row 2.*before the start"),
        (["ticker,start,end", ",2001-03-12,"], None, "row 2.*names no member"),
        (["ticker,start,end", "A,2001-03-12,", "Total,,"], None, "row 3.*neither"),
        (["ticker,start", "A,2001-03-12"], None, "no column 'ending'"),
        (
            ["permno,indno,start,end", "1,500,2001-03-12,", "2,502,2001-03-12,"],
            None,
            "second index",
        ),
        (ONE, ["permno,dscode", "1,A", "1,B"], "links 1 to both A and B"),
        (ONE, ["permno,dscode", "2,A"], "links none of the members"),
        (ONE, ["permno,dscode,isin", "1,A,B"], "link_columns"),
        (ONE, ["old,new", "1,A"], "link_columns"),
    ],
)
def test_refusals(load, lines, link, message):
    with pytest.raises(qframe.DataError, match=message):
        load(*lines, link=link)


def test_a_simulated_link_does_not_serve_real_members():
    frame = pd.DataFrame({"permno": ["900001"], "start": ["2012-01-03"], "ending": [None]})
    with pytest.raises(qframe.StrategyError, match="one is simulated"):
        IndexMembers(path=frame, link="sample:link.csv").load()


spans = st.lists(st.integers(0, 20), min_size=2, max_size=2).map(sorted)


@given(spans, st.lists(st.integers(0, 21), min_size=2, max_size=6, unique=True), st.data())
def test_each_day_of_a_spell_has_one_name_which_is_that_days_link(spell, cuts, data):
    days = pd.date_range("2010-01-01", periods=22)
    periods = list(zip(sorted(cuts), sorted(cuts)[1:], strict=False))
    periods = data.draw(st.lists(st.sampled_from(periods), min_size=1, unique=True))
    expected = np.full(22, "1", object)
    for start, stop in periods:
        expected[start:stop] = f"L{start}"
    link = [("1", f"L{start}", days[start], days[stop - 1]) for start, stop in periods]
    members = [("1", *days[spell]), ("2", days[0], days[0])]
    source = IndexMembers(
        path=pd.DataFrame(members, columns=["permno", "start", "end"]),
        link=pd.DataFrame([*link, ("2", "B", None, None)], columns=["permno", "id", "from", "to"]),
        carry_forward=False,
    )
    spells = source.load().spells.query("asset != 'B'")
    found = [row.asset for row in spells.itertuples() for _ in pd.date_range(row.start, row.end)]
    assert found == list(expected[spell[0] : spell[1] + 1])


def test_real_ticker_spells(real_data):
    spells = IndexMembers(path=real_data / "sp500_membership.csv.gz").load().spells
    for day in "1997-06-30", "2015-06-30":
        assert 480 < ((spells["start"] <= day) & ~(spells["end"] < day)).sum() < 510
