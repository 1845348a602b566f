import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qframe
from qframe_plugins.sources.french import FrenchFactors

MONTHLY = """This file was made up for a test, in the library's layout.
Its second line has a comma, too.

,Mkt-RF,SMB,RF
202001,    2.50,   -1.00,    0.10
202002,   -3.00,  -99.99,    0.20
202003,    1.00,    0.50,    0.10

 Annual Factors: January-December
,Mkt-RF,SMB,RF
  2020,   20.00,    5.00,    1.00

Copyright 2021 Nobody
"""


def load(folder, text, **options):
    (folder / "factors.CSV").write_text(text, newline="\r\n")
    return FrenchFactors(path=folder, **options).load()


def test_the_monthly_block_is_read_as_fractions_at_month_ends(tmp_path):
    with zipfile.ZipFile(tmp_path / "factors.zip", "w") as archive:
        archive.writestr("factors.CSV", MONTHLY)
    factors = FrenchFactors(path=tmp_path / "factors.zip").load()
    assert list(factors.returns) == ["Mkt-RF", "SMB"]
    assert factors.returns.index.day.tolist() == [31, 29, 31]
    np.testing.assert_allclose(factors.returns, [[0.025, -0.01], [-0.03, np.nan], [0.01, 0.005]])
    np.testing.assert_allclose(factors.risk_free, [0.001, 0.002, 0.001])


@given(
    frequency=st.sampled_from(["B", "W-FRI", "ME"]),
    preamble=st.lists(st.sampled_from(["", "Made up.", "One, two, three.", "  ,"]), max_size=12),
    below=st.sampled_from(["", "\nCopyright 2021 Nobody", MONTHLY[MONTHLY.index("\n Annual") :]]),
    values=st.lists(st.integers(20, 900), min_size=3, max_size=20),
)
def test_any_frequency_preamble_and_ending(tmp_path_factory, frequency, preamble, below, values):
    days = pd.date_range("2020-01-01", periods=len(values), freq=frequency)
    stamps = days.strftime("%Y%m" if frequency == "ME" else "%Y%m%d")
    rows = [
        f"{s},{v / 100:8.2f},{-v / 100:8.2f},0.010" for s, v in zip(stamps, values, strict=True)
    ]
    text = "\n".join([*preamble, ",Mkt-RF,SMB,RF", *rows, below])
    returns = load(tmp_path_factory.mktemp("factors"), text).returns
    assert returns.index.tolist() == days.tolist()
    np.testing.assert_allclose(returns["SMB"], np.array(values) / -1e4)


def test_files_are_joined_by_date(tmp_path):
    (tmp_path / "momentum.csv").write_text(",Mom   \n202002,4.0\n202003,5.0\n")
    returns = load(tmp_path, MONTHLY).returns
    assert list(returns) == ["Mkt-RF", "SMB", "Mom"]
    np.testing.assert_allclose(returns["Mom"], [np.nan, 0.04, 0.05])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (",Mom\n20200102,4.0\n20200103,5.0\n", "another frequency"),
        (",SMB\n202001,4.0\n202002,5.0\n", "different values for 'SMB'"),
        (",Mom\n" + "".join(f"20200{m},0.012\n" for m in range(1, 7)), "percent = false"),
    ],
)
def test_files_that_do_not_fit_are_refused(tmp_path, other, message):
    (tmp_path / "other.csv").write_text(other)
    with pytest.raises(qframe.DataError, match=message):
        load(tmp_path, MONTHLY)


def test_percent_is_not_taken_for_fractions(tmp_path):
    with pytest.raises(qframe.DataError, match="in percent"):
        load(tmp_path, ",Mom\n" + "".join(f"20200{m},1.2\n" for m in range(1, 7)), percent=False)
