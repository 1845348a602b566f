"""From target weights and current holdings to orders in shares."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from qframe.arrays import fill_forward
from qframe.data import Data
from qframe.errors import DataError, listing, suggest
from qframe.market import Market
from qframe.names import name_finder
from qframe.tables import FileSource, Number, Text, stack

Holdings = str | Path | pd.DataFrame | pd.Series | Mapping[str, float]
_ROLES = {
    "asset": Text("asset", "ticker", "symbol", "name", "permno"),
    "shares": Number("shares", "quantity", "qty", "position"),
}


class _Holdings(FileSource):
    name = "holdings"

    def load(self) -> Data:
        """Holdings are no part of a market, so only `read` is of use."""
        return Data()


def read_holdings(source: Holdings | None) -> "pd.Series[float]":
    """The shares in each lot by its asset's name, negative for short."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["asset", "shares"])
    tables = []
    for sheet in () if source is None else _Holdings(path=source).sheets():
        if (header := sheet.find(_ROLES)).absent:
            raise DataError(f"{sheet.name} needs the headers asset and shares.")
        if any(map(any, sheet.top[header.row + 1 :])):  # an account that is all cash has no rows
            tables.append(sheet.read(header.roles, header.row + 1))
    if not tables:
        return pd.Series(dtype=float)
    table = stack(tables)
    table.refuse(table.text("asset").codes < 0, "asset", "is not allowed here. Fill it in.")
    shares = pd.Series(table.numbers("shares"), index=np.asarray(table.text("asset")))
    if shares.isna().any():
        blank = listing(shares.index[shares.isna()])
        raise DataError(f"The holdings give no number of shares for {blank}. Write 0 for none.")
    return shares


def make_orders(
    market: Market, weights: pd.DataFrame, held: "pd.Series[float]", capital: float, lot: int
) -> pd.DataFrame:
    """Orders at the last close as quoted. Targets are rounded towards zero to whole lots."""
    held, find = held[held != 0], name_finder(market.assets)
    found = [find(name, name.removeprefix("'")) for name in held.index]  # as `write_csv` escapes
    if unknown := [name for name, asset in zip(held.index, found, strict=True) if asset < 0]:
        raise DataError(
            f"The holdings name {listing(unknown)}, which the price data lacks. Correct the names, "
            f"or leave those positions out. {suggest(unknown[0], market.assets).split('Choose')[0]}"
        )
    held = held.groupby(np.array(market.assets, object)[found]).sum()
    wanted = weights.set_index("asset")["weight"]
    assets = wanted.index.union(held.index)
    closes = market["close"][:, pd.Index(market.assets).get_indexer(assets)]
    price = fill_forward(closes)[-1].astype(float)
    target = wanted.reindex(assets, fill_value=0.0).to_numpy()
    if unpriced := list(assets[np.isnan(price) & (target != 0)]):
        raise DataError(f"There is no close to size an order with for {listing(unpriced)}.")
    lots = np.trunc(np.round(np.where(target == 0, 0, target * capital / price) / lot, 6))
    orders = pd.DataFrame(
        {
            "asset": assets,
            "held": held.reindex(assets, fill_value=0.0).to_numpy(),
            "target": lots.astype(np.int64) * lot,
            "price": price,
        }
    )
    orders.insert(1, "shares", orders["target"] - orders["held"])
    return orders[orders["shares"] != 0].reset_index(drop=True)
