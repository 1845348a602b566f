"""`rows.at` gives each row its own asset's value on its own date, or refuses."""

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe.loading import load_market
from qframe.samples import build_rows
from support import random_quotes, strategy

CHOSEN = strategy(random_quotes(30, 4, gaps=0))
MARKET = load_market(CHOSEN).market
ROWS = build_rows(CHOSEN, MARKET)[0]
FRAME = MARKET.frame(MARKET.total_return)
EXPECTED = MARKET.total_return[ROWS.bar, ROWS.asset]


@pytest.mark.parametrize(
    "frame",
    [FRAME.iloc[::-1, ::-1], FRAME.resample("D").ffill(), pd.DataFrame(MARKET.total_return)],
    ids=["reordered", "with weekends", "numbered"],
)
def test_a_frame_is_matched_by_its_labels(frame):
    np.testing.assert_array_equal(ROWS.at(frame), EXPECTED)


def test_what_a_frame_lacks_is_missing():
    lacking = (ROWS.bar < 5) | (ROWS.asset == 0)
    np.testing.assert_array_equal(ROWS.at(FRAME.iloc[5:, 1:]), np.where(lacking, np.nan, EXPECTED))
    assert ROWS.at(FRAME.iloc[5:, 1:] > 0).tolist() == (~lacking).tolist()


@pytest.mark.parametrize(
    "panel",
    [FRAME.T, FRAME.mean(), pd.concat([FRAME, FRAME]), np.diff(MARKET.total_return, axis=0)],
    ids=["transposed", "by asset", "dates twice", "a bar short"],
)
def test_anything_else_is_refused(panel):
    with pytest.raises(qframe.StrategyError, match=r"rows\.at"):
        ROWS.at(panel)
