"""The contract of a portfolio rule, and the controls that the engine applies to any."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from qframe.arrays import Floats
from qframe.calendar import Span, SpanText
from qframe.components.base import Component
from qframe.market import Market
from qframe.signals import Signals


class PortfolioRule(Component):
    """Turns predictions into weights. The engine times, sizes and caps them."""

    warmup_folds: ClassVar[int] = 0
    """How many untraded folds of predictions the rule needs before the traded period."""

    rebalance: SpanText = "1 bar"
    """How often to decide: "5 days", or the last bar of each "1 week", "1 month" and so on."""
    hold: int = Field(1, ge=1, le=1000)
    """For how many rebalancing periods each decision is held."""
    tranches: int | None = Field(None, ge=1)
    """Into how many staggered parts the portfolio is split. It divides `hold`, its default."""
    group: str | None = None
    """A data column, such as a sector, within whose values assets are ranked."""
    weighting: Literal["equal", "capitalisation", "inverse_volatility"] = "equal"
    """How each side's weight is shared among its picks."""
    volatility_window: int = Field(60, ge=3)
    """The bars of returns behind `inverse_volatility`."""
    max_weight: float | None = Field(None, gt=0, le=1)
    """The most that one asset may be of equity: 0.05 is 5%. What no other pick can take stays in
    cash."""

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if self.hold % (self.tranches or self.hold):
            raise ValueError(f"tranches = {self.tranches} does not divide hold = {self.hold}")
        if not Span.parse(self.rebalance).count:
            raise ValueError('rebalance must be at least "1 bar"')
        return self

    @property
    def memory(self) -> Span | None:
        """How many whole periods before the current one the rule reads; None for all.

        `qframe predict` fits only the folds that cover them.
        """
        return None

    @abstractmethod
    def weights(self, signals: Signals, market: Market) -> Floats:
        """One weight for each row, from what was known at its decision; negative is short.

        For bars, these are fractions of equity. For announcements, they are relative: the
        portfolio is shared among the trades that are open. Rows x sleeves splits the portfolio
        into equal sleeves that are each filled in that way.
        """
