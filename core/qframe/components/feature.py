"""The contract of a feature, and the options that the engine applies to any."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Literal, Self

from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from qframe.components.base import Component
from qframe.market import Market
from qframe.rows import Rows

Scale = Literal["standard", "rank", "none"]
Step = Literal["winsorise", "demean", "zscore", "rank"]


class Feature(Component):
    """Computes one or more input columns from what was known at each decision."""

    cross_section: tuple[Step, ...] = ()
    """Steps applied in order across the eligible rows of each decision time."""
    group: str | None = None
    """A data column, such as a sector, within whose values those steps are applied."""
    winsorise_share: float = Field(0.01, gt=0, lt=0.5)
    """The share that `winsorise` clips from each tail."""
    scale: Scale = "standard"
    """How each fold scales the columns for a fitted model, from its training rows: to mean 0 and
    deviation 1, by rank among them, or not at all."""

    @model_validator(mode="after")
    def _group_needs_steps(self) -> Self:
        if self.group and not self.cross_section:
            raise ValueError('group has no effect without steps, as in cross_section = ["demean"]')
        return self

    @abstractmethod
    def compute(self, market: Market, rows: Rows) -> Mapping[str, ArrayLike]:
        """Return named columns with one value for each row: numbers (NaN if missing) or text.

        `rows.at(panel)` turns a bars x assets array into such a column. Do not scale or fill:
        the engine does that in each fold. Text columns become categories.
        """

    @property
    def oracle(self) -> bool:
        """Whether the feature reads the future on purpose, which marks the run as not tradable."""
        return False
