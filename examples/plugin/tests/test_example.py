from pathlib import Path

import numpy as np
import pytest
from qframe_example import Bins, NearHigh, PerShare, PolicyRate, RankWeighted, ScaledReturn

from qframe.testing import check_component, feature_values, made_up_market, quotes

RATES = PolicyRate(path=Path(__file__).parent.parent / "made_up_rates.csv")


@pytest.mark.parametrize(
    "component",
    [RATES, NearHigh(), ScaledReturn(), Bins(), RankWeighted(), PerShare()],
    ids=lambda component: component.name,
)
def test_each_keeps_its_contract(component):
    check_component(component)


def test_rates_are_read_as_fractions():
    assert RATES.load().values["rate"][:2].tolist() == [0.01, 0.0075]


def test_near_high_forgets_a_high_that_has_left_the_window():
    values = feature_values(NearHigh(window=2), {"prices": quotes([[100], [80], [60], [90]])})
    np.testing.assert_allclose(values["near_high"], [np.nan, 0.8, 0.75, 1])


def test_commission_is_a_share_of_the_previous_close():
    market = made_up_market({"prices": quotes([[10], [20], [25]])})
    np.testing.assert_allclose(PerShare().rates(market).buy[:, 0], [0.01, 0.0005, 0.00025])
