from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import qframe
from qframe_plugins.sources.crsp import Crsp

NAN = np.nan


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (path := tmp_path / "crsp.csv").write_text("\n".join(lines) + "\n")
        return Crsp(path=path, **options).load()

    return load


def counts(quotes):
    return {note.what: note.count for note in quotes.notes}


def test_legacy_prices_codes_and_units(load):
    quotes = load(
        "PERMNO,date,PRC,RET,VOL,SHROUT,OPENPRC",
        "90001,20100104,12.50,C,300,2000,12.00",
        "90001,20100105,-12.25,-0.02,-99,2000,",
        "90001,20100106,0,-99,0,2000,",
        "90001,20100107,,B,,2000,",
        "90001,20100108,9.75,-66,500,0,10.00",
    )
    assert quotes.assets == ("90001",)
    assert_allclose(quotes.returns[:, 0], [0, -0.02, NAN, NAN, 9.75 / 12.25 - 1])
    assert_allclose(quotes.close[:, 0], [12.5, 12.25, NAN, NAN, 9.75])
    assert_allclose(quotes.open[:, 0], [12, NAN, NAN, NAN, 10])
    assert_allclose(quotes.volume[:, 0], [300, NAN, 0, NAN, 500])
    assert_allclose(quotes.capitalisation[:, 0], [25e6, 24.5e6, NAN, NAN, NAN])
    assert quotes.includes_dividends
    assert [n.count for n in quotes.notes if "export CFACPR" in n.what] == [1]


def test_a_reverse_split_during_a_gap_is_no_gain(load):
    quotes = load(
        "permno,date,prc,ret,cfacpr",
        "1,2010-01-04,2,0.01,0.1",
        "1,2010-01-05,,,0.1",
        "1,2010-01-06,5,C,1",
    )
    assert_allclose(quotes.returns[:, 0], [0.01, NAN, -0.75], rtol=1e-6)
    assert counts(quotes)["Returns missing after a gap, taken from prices"] == 1


def test_a_permno_saved_as_a_float_is_the_same_permno(load):
    assert load("permno,date,ret", "7.0,2010-01-04,0", "7,2010-01-05,0").assets == ("7",)
    with pytest.raises(qframe.DataError, match=r"row 2.*not a PERMNO"):
        load("permno,date,ret", '"10,107",2010-01-04,0')


def test_minus_one_is_a_real_loss(load):
    quotes = load("permno,date,ret", "1,2010-01-04,0.01", "1,2010-01-05,-1")
    assert_allclose(quotes.returns[:, 0], [0.01, -1])


@pytest.mark.parametrize(
    ("code", "written", "final"),
    [
        ("574", "-0.4", -0.4),
        ("574", "-1", -1),
        ("574", "", -0.3),
        ("500", "S", -0.3),
        ("584", "-55", -0.3),
        ("233", "S", 0),
        ("501", "P", 0),
        ("", "0.02", 0.02),
        ("", "T", 0),
        ("100", "A", None),
        ("100", "", None),
        ("", "A", None),
        ("", "-88", None),
        ("", ".", None),
    ],
)
def test_legacy_delisting_records(load, code, written, final):
    quotes = load(
        "PERMNO,date,DLSTCD,DLRET,PRC,RET",
        "1,20100105,,,10,0.01",
        f"1,20100106,{code},{written},8,-0.2",
    )
    expected = {} if final is None else {"1": qframe.Delisting(date(2010, 1, 6), final)}
    assert quotes.delistings == expected
    assert_allclose(quotes.returns[:, 0], [0.01, -0.2])


def test_ends_that_do_not_match_the_records_are_counted(load):
    quotes = load("PERMNO,date,DLRET,RET", "1,20100105,,0", "2,20100105,0.1,0", "2,20100106,,0")
    assert [note.examples for note in quotes.notes] == [("1",), ("2",)]


def test_the_imputed_return_is_an_option(load):
    lines = "PERMNO,date,DLSTCD,RET", "1,20100105,,0.01", "1,20100106,560,0.01"
    assert load(*lines, missing_delisting_return=-0.55).delistings["1"].final_return == -0.55


@pytest.mark.parametrize(
    ("written", "action", "final"), [("-0.4", "GDR", -0.4), ("", "GDR", -0.3), ("", "MER", 0)]
)
def test_ciz_takes_the_flagged_rows_return_and_never_delret(load, written, action, final):
    quotes = load(
        "PERMNO,DlyCalDt,YYYYMMDD,DlyDelFlg,DlyPrc,DlyRet,DlyRetMissFlg,DLRET,DelActionType,DlyCap",
        f"1,2010-01-06,20100106,N,9.80,-0.2,NA,-0.4,{action},980",
        f"1,2010-01-07,20100107,Y,5.88,{written},NA,-0.4,{action},",
    )
    assert quotes.delistings == {"1": qframe.Delisting(date(2010, 1, 7), final)}
    assert_allclose(quotes.returns[:, 0], [-0.2, NAN])
    assert_allclose(quotes.capitalisation[:, 0], [980_000, NAN])


def test_monthly_ciz_has_the_delisting_inside_its_return(load):
    quotes = load(
        "permno,mthcaldt,mthdelflg,mthret,mthvol",
        "1,2010-01-29,N,0.01,700",
        "1,2010-02-26,A,-0.52,900",
    )
    assert quotes.delistings == {"1": qframe.Delisting(date(2010, 2, 26), 0)}
    assert_allclose(quotes.returns[:, 0], [0.01, -0.52])
    assert_allclose(quotes.volume[:, 0], [700, 900])


def test_legacy_monthly_volume_is_in_hundreds(load):
    quotes = load("PERMNO,date,RET,VOL", "1,20100129,0.01,7", "1,20100226,0.02,9")
    assert_allclose(quotes.volume[:, 0], [700, 900])


def test_rows_repeated_for_distributions_count_once(load):
    quotes = load(
        "PERMNO,date,DISTCD,DLSTCD,DLRET,RET",
        "1,20100105,1232,,,0.01",
        "1,20100105,5523,,,0.01",
        "1,20100106,1232,,,0.02",
        "1,20100106,3723,233,0.1,0.02",
        "1,20100106,3225,233,0.1,0.02",
    )
    assert_allclose(quotes.returns[:, 0], [0.01, 0.02])
    assert quotes.delistings["1"].final_return == 0.1
    assert counts(quotes) == {"Duplicate rows dropped": 3}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["PERMNO,date,RET", "1,20100105,0.01", "1,20100105,0.02"], "row 3.*conflicting"),
        (["PERMNO,date,RETX", "1,20100105,0.01"], "no column 'RET'"),
        (["PERMNO,date,RET", *(f"1,2010011{d},{d - 3.5}" for d in range(1, 9))], "in percent"),
        (["PERMNO,date,RET,DLRET", "1,20100105,0,0.1", "1,20100106,0,0.1"], "row 3.*conflicting"),
    ],
)
def test_refusals(load, lines, message):
    with pytest.raises(qframe.DataError, match=message):
        load(*lines)


millionths = st.integers(-200_000, 200_000).map(lambda n: n / 1e6)


@given(
    st.lists(
        st.tuples(st.lists(millionths, min_size=2, max_size=6), st.none() | millionths),
        min_size=1,
        max_size=4,
    ),
    st.randoms(use_true_random=False),
)
def test_both_layouts_compound_to_the_same_wealth_in_any_row_order(stocks, random):
    days = pd.bdate_range("2010-01-04", periods=7)
    legacy, ciz = [], []
    for permno, (returns, final) in enumerate(stocks):
        for day, value in zip(days, returns, strict=False):
            last = day == days[len(returns) - 1]
            legacy.append((permno, day, value, final if last and final is not None else NAN))
            ciz.append((permno, day, value, "N"))
        if final is not None:
            ciz.append((permno, days[len(returns)], final, "Y"))
    expected = [np.prod(np.add(returns, 1)) * (1 + (final or 0)) for returns, final in stocks]
    for rows, headers in (legacy, "date RET DLRET"), (ciz, "DlyCalDt DlyRet DlyDelFlg"):
        frame = pd.DataFrame(random.sample(rows, len(rows)), columns=["PERMNO", *headers.split()])
        quotes = Crsp(path=frame).load()
        finals = [getattr(quotes.delistings.get(a), "final_return", 0) for a in quotes.assets]
        assert_allclose(np.nanprod(1 + quotes.returns, axis=0) * np.add(finals, 1), expected)


def test_a_real_daily_export(real_data):
    quotes = Crsp(path=real_data / "exports/crsp_daily.csv").load()
    raw = pd.read_csv(real_data / "exports/crsp_daily.csv", dtype=str)
    raw = raw.pivot(index="date", columns="PERMNO", values="RET")
    assert (raw == "C").sum(axis=None) == counts(quotes)["Cells marked as missing"] == 2
    assert_allclose(quotes.returns, raw.replace("C", "0").astype(float))
    assert not quotes.delistings


def test_a_real_monthly_export(real_data):
    quotes = Crsp(path=real_data / "exports/crsp_monthly_delisting.csv").load()
    raw = pd.read_csv(real_data / "exports/crsp_monthly_delisting.csv", dtype=str)
    (ended,) = raw[raw["DLRET"].str.contains(r"\d", na=False)].itertuples()
    day = pd.Timestamp(ended.DATE).date()
    assert qframe.Calendar(quotes.dates).per_year == 12
    assert (raw["DLRET"] == "A").any()
    assert quotes.delistings == {ended.PERMNO: qframe.Delisting(day, float(ended.DLRET))}
