"""Signs that a decision at the last close rests on data that is incomplete or out of date."""

import math
from collections.abc import Iterator

import numpy as np

from qframe.calendar import NEVER
from qframe.errors import listing
from qframe.market import Market

_MOST_UNPRICED = 0.1
_RECENT_DAYS = 20
_MISSED_UPDATES = 3


def cautions(market: Market) -> Iterator[str]:
    """One sentence for each."""
    last, calendar = market.last_bar, market.calendar
    lately = market.tradable[max(last - math.ceil(calendar.bars_in(_RECENT_DAYS)), 0) : last]
    before = lately.any(axis=0) & (market.delisted > last)
    lost = np.flatnonzero(before & np.isnan(market.total_return[last]))
    if len(lost) > _MOST_UNPRICED * before.sum():
        names = listing((market.assets[i] for i in lost), 3)
        yield (
            f"{len(lost)} of {before.sum()} assets have no price on {calendar.dates[last]} "
            f"({names}), so they cannot be picked. The download may be incomplete."
        )
    yield from stale_columns(market, last)


def stale_columns(market: Market, last: int) -> Iterator[str]:
    """One sentence for each of the user's columns that stops well before the bar `last`."""
    for name, column in market.columns.items():
        updates = np.unique(column.first)
        if len(updates) < 3 or column.values.dtype == object:  # sectors seldom change
            continue
        if last - updates[-1] > _MISSED_UPDATES * np.diff(updates).max():
            since, kept = market.calendar.date_of(int(updates[-1])), (column.last == NEVER).all()
            yield f"{name} has had no new value since {since}." + (
                " Its last values stay in use, unless you set max_age." * kept.item()
            )
