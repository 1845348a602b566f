"""Contract checks for plugin authors, and the small made-up market that they run on."""

from qframe.testing.contracts import ContractError, check_component
from qframe.testing.made_up import (
    Given,
    made_up_data,
    quotes,
    random_earnings,
    random_quotes,
    weekdays,
)
from qframe.testing.stand_ins import feature_values, made_up_market

__all__ = [
    "ContractError",
    "Given",
    "check_component",
    "feature_values",
    "made_up_data",
    "made_up_market",
    "quotes",
    "random_earnings",
    "random_quotes",
    "weekdays",
]
