"""The user's own columns as features."""

import qframe
from qframe import Array, Market, Rows


class Column(qframe.Feature):
    """A column of a `table` source: at each decision, the latest value that was known by then."""

    name = "column"

    column: str | tuple[str, ...]
    """The header, or several. Write "signals.score" if more than one table has a `score`."""

    def compute(self, market: Market, rows: Rows) -> dict[str, Array]:
        names = (self.column,) if isinstance(self.column, str) else self.column
        return {name: market.column(name, rows.asset, rows.bar) for name in names}


@qframe.hookimpl
def register_features() -> list[type[qframe.Feature]]:
    return [Column]
