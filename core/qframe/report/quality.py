"""Data quality: what was dropped, what is missing, and what rests on suspect prices."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qframe.arrays import Floats, Ints
from qframe.calendar import NEVER, close_of, open_of
from qframe.freshness import stale_columns
from qframe.market import Market
from qframe.outcome import Outcome
from qframe.report.series import PERFORMANCE_FORMATS, bar_name, dividend_caveat, side_by_side
from qframe.sections import Block, Figure, Section, Table
from qframe.targets import Targets

SURVIVORSHIP = (
    "Survivorship: the data has neither index membership nor delistings. If its assets were chosen "
    "at a later date, the companies that failed are missing, and results are biased."
)
_LISTED = 15


def quality_section(outcome: Outcome) -> Section:
    """Every source's notes, coverage of the index, and the result without suspect jumps."""
    market = outcome.market
    blocks: list[Block] = []
    if market.members is None and (market.delisted == NEVER).all():
        blocks.append(SURVIVORSHIP)
    if caveat := dividend_caveat(outcome, "prices"):
        blocks.append(
            f"Returns are {caveat}. Without them, longs earn too little and shorts too much."
        )
    if not outcome.loaded.screened:
        blocks.append("The returns are the vendor's own, so they were not screened for bad prices.")
    blocks += stale_columns(market, outcome.plan.last_bar)
    blocks += [*_suspect_jumps(outcome), *_coverage(outcome), _notes(outcome)]
    return Section("data", "Data quality", blocks)


def _notes(outcome: Outcome) -> Table:
    lines = [(name, note) for name, notes in outcome.loaded.notes.items() for note in notes]
    frame = pd.DataFrame(
        [(note.count, "; ".join(note.examples[:5])) for _, note in lines],
        pd.Index([f"{source}: {note.what}" for source, note in lines], name="Source and reason"),
        ["count", "examples"],
    )
    return Table("notes", "What was dropped or changed", frame)


def _coverage(outcome: Outcome) -> list[Table]:
    market, size = outcome.market, outcome.loaded.index_size
    if size is None or market.members is None:
        return []
    priced = np.count_nonzero(market.members & market.tradable, axis=1)
    years = pd.Index(pd.DatetimeIndex(market.calendar.dates).year, name="Year")
    frame = pd.DataFrame({"members": size, "with_prices": priced}, years).groupby("Year").mean()
    frame = frame[frame["members"] > 0]
    frame["share"] = frame["with_prices"] / frame["members"]
    note = "Means over each year's bars. Members without prices are often the ones that failed."
    formats = {"members": ",.0f", "with_prices": ",.0f", "share": ".1%"}
    return [Table("coverage", "How much of the index has prices", frame, formats, note)]


def _suspect_jumps(outcome: Outcome) -> list[Block]:
    market, targets = outcome.market, outcome.decisions.targets
    fall = outcome.strategy.screen.suspect
    rise = fall / (1 - fall)
    period = outcome.plan.first_bar, outcome.plan.first_bar + len(outcome.ledger.dates)
    jumps = _find_jumps(market, np.flatnonzero(np.bincount(targets.asset)), period, fall, rise)
    calm = outcome.replay(market=without_jumps(market, jumps)) if len(jumps) else outcome.ledger
    jumps["weight"] = [_weight_during(targets, *jump[:3]) for jump in jumps.itertuples(index=False)]
    held = jumps[jumps["weight"] != 0].assign(effect=lambda held: held["weight"] * held["move"])
    compared = {"With": outcome.ledger.net, "Without": calm.net}
    definition = (
        f"A suspect jump is a fall of {fall:.0%} or a rise of {rise:.0%} or more in one "
        f"{bar_name(outcome)}, other than a delisting. It may be real, or a split that the data "
        "missed. The second row trades the same targets with each such move set to zero."
    )
    blocks: list[Block] = [
        Figure("suspect_jumps_held", "Suspect jumps in assets held", len(held), ",d"),
        Table(
            "jumps",
            "With and without suspect jumps",
            side_by_side(outcome, compared),
            PERFORMANCE_FORMATS,
            definition,
        ),
    ]
    if len(held):
        held = held.sort_values("effect", key=abs, ascending=False, kind="stable").head(_LISTED)
        dates, names = market.calendar.dates[held["bar"]], [market.assets[a] for a in held["asset"]]
        labels = [f"{name} {date}" for name, date in zip(names, dates, strict=True)]
        frame = held[["move", "weight", "effect"]].set_axis(pd.Index(labels, name="Asset and date"))
        note = "The effect on that bar's return is the move times the target weight."
        blocks.append(Table("held_jumps", "The largest that were held", frame, ".1%", note))
    return blocks


def _find_jumps(
    market: Market, assets: Ints, period: tuple[int, int], fall: float, rise: float
) -> pd.DataFrame:
    """Each suspect move of those assets, with the last bar before it that had a price."""
    first, stop = period
    found = []
    for asset in assets.tolist():
        prices = market.total_return[first : min(stop, market.delisted[asset]), asset].copy()
        priced = np.flatnonzero(np.isfinite(prices))
        move = prices[priced[1:]] / prices[priced[:-1]] - 1
        for i in np.flatnonzero((move <= -fall) | (move >= rise)):
            found.append((asset, first + priced[i], first + priced[i + 1], move[i]))
    return pd.DataFrame(found, columns=["asset", "since", "bar", "move"])


def without_jumps(market: Market, jumps: pd.DataFrame) -> Market:
    """The market with each of those bars flat, and every other return as it was."""
    closes, opens = market.total_return.copy(), market.total_return_open
    opens = None if opens is None else opens.copy()
    for asset, _, bar, move in jumps.itertuples(index=False):
        closes[bar:, asset] /= 1 + move
        if opens is not None:
            opens[bar + 1 :, asset] /= 1 + move
            opens[bar, asset] = closes[bar, asset] if np.isfinite(opens[bar, asset]) else np.nan
    return replace(market, total_return=closes, total_return_open=opens)


def _weight_during(targets: Targets, asset: int, since: int, bar: int) -> float:
    """The target in force when the move began, or else at that bar's open."""
    for k in np.searchsorted(targets.marks, [close_of(since), open_of(bar)], "right") - 1:
        part = slice(targets.offsets[k], targets.offsets[k + 1]) if k >= 0 else slice(0)
        weights: Floats = targets.weight[part][targets.asset[part] == asset]
        if len(weights):
            return float(weights[0])
    return 0.0
