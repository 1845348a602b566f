"""The decisions that a strategy makes: who, and when."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from qframe.arrays import Array, Bools, Ints, ReadOnly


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

    def __len__(self) -> int:
        return len(self.asset)

    def at(self, panel: ArrayLike) -> Array:
        """Each row's value in a bars x assets array or frame, or in one series of bars."""
        values = np.asarray(panel)
        bar = self.bar if self.event is None else self.bar.clip(0, len(values) - 1)
        picked: Array = values[bar] if values.ndim == 1 else values[bar, self.asset]
        if self.event is None:
            return picked
        return np.where(bar == self.bar, picked, False if picked.dtype == bool else np.nan)

    def take(self, which: Ints | Bools | slice) -> Self:
        """A selection of the rows."""
        arrays: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[which] for k, v in arrays.items() if v is not None})
