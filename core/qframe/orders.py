"""From target weights and current holdings to orders in shares."""

from pathlib import Path

import numpy as np
import pandas as pd

from qframe.arrays import fill_forward
from qframe.data import Data
from qframe.errors import DataError, listing, suggest
from qframe.market import Market
from qframe.tables import FileSource, Number, Text


class _Holdings(FileSource):
    name = "holdings"

    def load(self) -> Data:
        """Holdings are no part of a market, so only `read` is of use."""
        return Data()


def read_holdings(source: str | Path | pd.DataFrame | None) -> "pd.Series[float]":
    """Shares held by asset, negative for short. Several lots of one asset add up."""
    if source is None:
        return pd.Series(dtype=float)
    roles = {
        "asset": Text("asset", "ticker", "symbol", "name", "permno"),
        "shares": Number("shares", "quantity", "qty", "position"),
    }
    table = _Holdings(path=source).read(roles)
    shares = pd.Series(table.numbers("shares"), index=table.text("asset"))
    if shares.isna().any():
        blank = listing(shares.index[shares.isna()])
        raise DataError(f"The holdings give no number of shares for {blank}. Write 0 for none.")
    return shares.groupby(level=0).sum()


def make_orders(
    market: Market, weights: pd.DataFrame, held: "pd.Series[float]", capital: float, lot: int
) -> pd.DataFrame:
    """Orders at the last close as quoted. Targets are rounded towards zero to whole lots."""
    held = held[held != 0]
    if unknown := [asset for asset in held.index if asset not in market.assets]:
        raise DataError(
            f"The holdings name {listing(unknown)}, which the price data lacks. Correct the names, "
            f"or leave those positions out. {suggest(unknown[0], market.assets).split('Choose')[0]}"
        )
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
