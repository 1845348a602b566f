"""The decisions that a strategy makes: who, and when."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qframe.arrays import Array, Bools, Ints, ReadOnly
from qframe.errors import StrategyError, listing


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows(ReadOnly):
    """One row for each decision: an asset at a bar, or an announcement.

    Features and labels get rows sorted by asset, then time. An asset has a row at every bar from
    its first price until a dated delisting, so its history is the rows just above.
    """

    asset: Ints
    """Position in `market.assets`."""
    bar: Ints
    """The last bar whose close the decision may use."""
    decided: Ints
    """The mark of the decision."""
    traded: Ints
    """The mark at which it trades."""
    eligible: Bools
    """Whether the row may be trained on and traded: priced, and in the universe on its date."""
    event: Ints | None = None
    """For announcements, the position in `market.earnings`."""
    closed: Ints | None = None
    """For announcements, the mark at which the trade ends."""
    axes: "tuple[pd.Index[Any], pd.Index[Any]] | None" = None
    """The market's dates and assets, against which `at` checks what it is given."""

    def __len__(self) -> int:
        return len(self.asset)

    def at(self, panel: ArrayLike) -> Array:
        """Each row's value in a bars x assets array, or in one series of bars.

        A frame or Series is matched by its dates and names. What it lacks is missing.
        """
        values = np.asarray(panel) if self.axes is None else _aligned(panel, *self.axes)
        bar = self.bar if self.event is None else self.bar.clip(0, len(values) - 1)
        picked: Array = values[bar] if values.ndim == 1 else values[bar, self.asset]
        if self.event is None:
            return picked
        return np.where(bar == self.bar, picked, False if picked.dtype == bool else np.nan)

    def take(self, which: Ints | Bools | slice) -> Self:
        """A selection of the rows."""
        parts: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        parts = {k: v[which] for k, v in parts.items() if isinstance(v, np.ndarray)}
        return replace(self, **parts)


def _aligned(panel: Any, *axes: "pd.Index[Any]") -> Array:
    if isinstance(panel, pd.DataFrame | pd.Series):
        blank = False if np.all(panel.dtypes == np.dtype(bool)) else np.nan
        for side, given, wanted in zip(("index", "columns"), panel.axes, axes, strict=False):
            if given.dtype.kind == "i":  # a frame made from a bare array is labelled by position
                wanted = pd.RangeIndex(len(wanted))
            if given.equals(wanted):
                continue
            if not given.is_unique or (len(given) and not given.isin(wanted).any()):
                raise StrategyError(
                    f"rows.at needs dates down and assets across, each once, as `market.frame` "
                    f"gives them. It was given the {side} {listing(map(str, given[:4]), 3)}."
                )
            options: dict[str, Any] = {side: wanted, "fill_value": blank}
            panel = panel.reindex(**options)
    values, shape = np.asarray(panel), tuple(map(len, axes))
    if values.shape not in (shape, shape[:1]):
        raise StrategyError(
            f"rows.at was given the shape {values.shape}, but the market's bars x assets are "
            f"{shape}. Keep a row for every bar, with NaN where there is no value."
        )
    return values
