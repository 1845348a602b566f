"""The tables of a strategy that belong to the engine, not to a plugin."""

import math
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from qframe.calendar import Span, SpanText
from qframe.components.base import Options

MAX_GRID = 1000
"""The most combinations that a grid may have."""


def parse_length(text: str) -> Span | float:
    """Read a span, or a share such as "80%"."""
    if not text.strip().endswith("%"):
        return Span.parse(text)
    number = text.strip().removesuffix("%").strip()
    if not number.replace(".", "", 1).isdecimal() or not 0 < float(number) < 100:
        raise ValueError('a share must lie between 0% and 100%, as in "80%"')
    return float(number) / 100


def _positive_length(text: str) -> str:
    length = parse_length(text)
    if isinstance(length, Span) and not length.count:
        raise ValueError("the length must be above zero")
    return text


LengthText = Annotated[str, AfterValidator(_positive_length)]
Limit = Annotated[float, Field(gt=0, lt=1)]


class Schedule(Options):
    """When models are trained and when they trade. The purge between follows from the label."""

    train: LengthText | None = None
    """The training window: "18 quarters", "750 days" (trading days) or "80%" of the data."""
    test: Annotated[SpanText, AfterValidator(_positive_length)] | None = None
    """How long each fit is used. Without it there is one split."""
    window: Literal["rolling", "expanding"] = "rolling"
    """Whether training windows move forward, or all begin where the data does."""
    history: SpanText | None = None
    """The first part of each training window, whose rows are only context for later ones."""
    start: date | None = None
    """The first traded date; by default the earliest that the training window allows."""
    end: date | None = None
    """The last traded date; by default the data's."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.end <= self.start:
            raise ValueError(f"end ({self.end}) must be after start ({self.start})")
        return self


class Universe(Options):
    """Which assets may be trained on and traded, judged from what is known at each decision."""

    members: Literal["daily", "fold"] = "daily"
    """With `[data.members]`: the index on each date, or on each fold's last training day."""
    min_history: int = Field(0, ge=0)
    """The bars that must have passed since an asset's first price."""
    min_price: float | None = Field(None, gt=0)
    """The lowest close, as quoted."""
    min_traded_value: float | None = Field(None, gt=0)
    """The lowest mean of close times volume over `window`."""
    largest: int | None = Field(None, ge=1)
    """Keep only this many of the assets that pass the other filters."""
    by: Literal["capitalisation", "traded_value"] = "capitalisation"
    """The measure of size for `largest`."""
    window: int = Field(20, ge=1)
    """The bars over which traded value is averaged."""


class Trading(Options):
    """When decisions become trades, and what cash earns."""

    at: Literal["same_close", "next_open", "next_close"] | None = None
    """Where a decision at a close trades. The default is `next_close`, because nobody can trade
    at a close that they needed for the signal."""
    announcement: Literal["before", "after"] | None = None
    """For earnings: hold from the last close before to the first close after (the default for an
    earnings label), or from the first open after to the next open."""
    risk_free: float = Field(0.0, gt=-0.5, lt=1)
    """The annual rate that Sharpe deducts, as a fraction: 0.03 is 3%."""
    cash_interest: bool = True
    """Whether cash earns that rate."""
    write_off_days: int = Field(20, ge=1)
    """The unpriced trading days after which a position becomes cash at its last price."""
    price_limit: Limit | dict[str, Limit] | None = None
    """The daily move at which buys (up) or sells (down) do not fill: 0.1, or by asset pattern,
    first match winning, as in `{ "688*" = 0.2, "*" = 0.1 }`."""
    tick: float = Field(0.01, gt=0)
    """The price step to which those limits are rounded."""
    exchange: str | None = None
    """The exchange whose sessions follow the data's last date, such as "XNYS"; else weekdays."""


class Screen(Options):
    """How bad prices are found, without looking ahead. Vendor returns are not screened."""

    max_repeats: int = Field(20, ge=0)
    """The trading days for which a value may repeat before it is no price."""
    jump: float = Field(4.0, gt=1)
    """A move beyond this multiple of the last good price, or its inverse, is held back."""
    jump_bars: int = Field(5, ge=0)
    """For how many bars it is held back. If it lasts longer it is booked."""
    break_above: float = Field(10.0, gt=1)
    """A lasting move beyond this multiple is a break in the series, with zero return."""
    break_below: float = Field(0.01, gt=0, lt=1)
    """So is a lasting move below this multiple."""
    stray_share: float = Field(0.1, ge=0, lt=1)
    """A date on which at most this share of the usual number of assets has a price is no trading
    day, and is dropped. It applies to vendor returns too. 0 keeps every date."""
    suspect: float = Field(0.4, gt=0, lt=1)
    """The report also shows the result without one-bar falls this deep and rises that undo one."""


class Tune(Options):
    """A grid search over the model's options, on a period that ends before trading starts."""

    grid: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]]
    """The values to try for each option of `[model]`."""
    development: LengthText = "20%"
    """The period that scores them: a span, or a share of the first training window."""
    enabled: bool = True
    """Set it to false to keep a grid in the file without running it."""

    @model_validator(mode="after")
    def _small_enough(self) -> Self:
        size = math.prod(len(values) for values in self.grid.values())
        if size > MAX_GRID:
            raise ValueError(f"the grid has {size:,} combinations; the limit is {MAX_GRID:,}")
        return self


SETTINGS: dict[str, type[Options]] = {
    "schedule": Schedule,
    "universe": Universe,
    "trading": Trading,
    "screen": Screen,
    "tune": Tune,
}
