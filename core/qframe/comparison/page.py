"""The comparison's page."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qframe.comparison.carried_page import carried_sections
from qframe.comparison.costs import MEASURES
from qframe.comparison.entries import Entry, across_seeds
from qframe.comparison.luck import Luck
from qframe.comparison.pairs import LEGS, MOST_PAIRS
from qframe.comparison.periods import period_of
from qframe.comparison.table import HEADLINE, spelled
from qframe.errors import listing
from qframe.report import render
from qframe.report.blocks import Estimates
from qframe.report.wording import bar_word, counted, spell
from qframe.sections import Block, Chart, Figure, Section, Table

_MOST_LINES = 8


def notices_of(entries: Sequence[Entry]) -> list[str]:
    """What a reader must know before any figure."""
    oracles = [entry.variant.name for entry in entries if not entry.tradable]
    ruined = [entry.name for entry in entries if entry.ruined]
    rates = {entry.risk_free for entry in entries}
    notices = {
        "This comparison uses simulated data.": entries[0].record["simulated"],
        f"Not tradable: {listing(oracles)}. A strategy that reads the future is left out of the "
        "choice of the best and of every test.": oracles,
        f"Ruined, as equity reached zero: {listing(ruined)}.": ruined,
        "The Sharpe ratios deduct different risk-free rates. Give one to all with "
        "--set trading.risk_free=RATE.": len(rates) > 1,
    }
    return [notice for notice, applies in notices.items() if applies]


def draw_page(
    entries: Sequence[Entry],
    luck: Luck,
    table: pd.DataFrame,
    pairs: pd.DataFrame,
    curves: pd.DataFrame,
) -> str:
    """The whole page, as HTML."""
    drawn = _drawn(entries)
    sections = [
        _results(entries, drawn, table),
        *([_luck(luck, table)] if luck.best else []),
        *([_pairs(pairs)] if len(pairs) else []),
        _costs(drawn, table, curves),
        *carried_sections(entries, table),
    ]
    return render(
        f"Comparison of {counted(len(entries), 'variant')}", notices_of(entries), sections
    )


def _drawn(entries: Sequence[Entry]) -> list[Entry]:
    """The variants that charts show. An oracle would flatten the others."""
    shown = [entry for entry in entries if entry.tradable] or entries
    best = sorted(shown, key=lambda entry: -np.nan_to_num(entry.sharpe, nan=-np.inf))[:_MOST_LINES]
    return [entry for entry in shown if entry in best]


def _results(entries: Sequence[Entry], drawn: Sequence[Entry], table: pd.DataFrame) -> Section:
    dates, per_year = entries[0].dates, entries[0].per_year
    columns = {label: spelled(table, key, spec) for key, (label, spec) in HEADLINE.items()}
    frame = pd.DataFrame({"Seeds": table["seeds"], **columns}).rename_axis(None)
    (means, errors), (before, before_errors) = _paths(drawn, "net"), _paths(drawn, "gross")
    note = "A band is one standard error across seeds on each side of the mean."
    if len(drawn) < len(entries):
        note += f" Charts leave out oracles, and show at most the best {_MOST_LINES} variants."
    blocks: list[Block] = [
        f"Over the dates that all variants share: {period_of(dates)}, "
        f"{counted(len(dates), bar_word(per_year))} at {per_year} a year, after costs. A figure is "
        "the mean across seeds ± its standard error, which says how much training luck moves it, "
        "not how it would vary on other dates.",
        Estimates("variants", "By variant", frame),
        Chart("Cumulative return", means, ".0%", band=errors, note=note),
        Chart("Cumulative return before costs", before, ".0%", band=before_errors),
    ]
    return Section("results", "Results", blocks)


def _paths(entries: Sequence[Entry], column: str) -> list[pd.DataFrame]:
    """Cumulative returns, dates x variants: the mean across seeds, and its standard error."""
    paths = {
        entry.name: across_seeds(pd.DataFrame(1 + entry.column(column), entry.dates).cumprod() - 1)
        for entry in entries
    }
    return [pd.DataFrame({name: path[part] for name, path in paths.items()}) for part in (0, 1)]


def _luck(luck: Luck, table: pd.DataFrame) -> Section:
    assert luck.best
    best = table.to_dict("index")[luck.best.name]
    blocks: list[Block] = [
        f"The highest Sharpe ratio is that of {luck.best.name}.",
        Figure("sharpe", "Its Sharpe ratio", best["sharpe"]),
        Figure("trials", "Variants tried", luck.trials, ",.0f"),
        Figure("luckiest", "Best Sharpe expected from luck", luck.luckiest),
        Figure("deflated_sharpe", "Deflated Sharpe", best["deflated_sharpe"]),
        Figure("overfitting", "Probability of overfitting", luck.overfitting, ".0%"),
        "The deflated Sharpe ratio is the confidence, from 0 to 1, that a variant beats the best "
        "that luck would give among so many tries; below 0.95 it may be luck. If you tried more "
        "variants than are counted here, give their number with --trials.",
        "The probability of backtest overfitting needs two variants that trade and 32 bars."
        if math.isnan(luck.overfitting)
        else "The probability of backtest overfitting is how often the best variant on half of the "
        "dates falls below the median on the other half: near 0% the choice holds up, and at 50% "
        "it is a coin toss.",
    ]
    return Section("luck", "Is the best just lucky?", blocks)


def _pairs(pairs: pd.DataFrame) -> Section:
    pairs = pairs.set_axis(pairs["a"] + "  against  " + pairs["b"])
    names = {"": "Difference", "_low": "95% interval, from", "_high": "To"}
    sharpes = pd.DataFrame({name: pairs[f"sharpe_difference{k}"] for k, name in names.items()})
    blocks: list[Block] = [
        "Each pair differs in one thing, the file or one key. Where there would be over "
        f"{MOST_PAIRS} such pairs, the best variant meets each of the others. No test here allows "
        "for the number of pairs, so one in twenty will look significant by chance.",
        Table(
            "sharpe",
            "Sharpe ratio, the first less the second",
            sharpes,
            ".2f",
            "If the interval, from a paired block bootstrap, holds zero, these dates cannot tell "
            "the two apart.",
        ),
    ]
    tested = pairs["no_forecast_test"].isna()
    if tested.any():
        frame = pd.DataFrame({"Statistic": pairs["forecast_dm"], "p-value": pairs["forecast_p"]})
        note = (
            "A negative statistic means that the first forecasts better, and a p-value below 0.05 "
            "that chance is unlikely to be the cause. The loss is squared error, or cross-entropy "
            "for a classification, on the rows that both forecast, averaged by date."
        )
        title, formats = "Diebold-Mariano on forecast losses", {"Statistic": ".2f"}
        blocks.append(Table("forecasts", title, frame[tested], formats, note))
    for reason, group in pairs.groupby("no_forecast_test"):
        which = listing((f"({name})" for name in group.index), 4)
        blocks.append(f"No test of forecast losses, as {reason}: {which}.")
    return Section("pairs", "One against another", [*blocks, *_picks(pairs)])


def _picks(pairs: pd.DataFrame) -> list[Table]:
    columns: dict[str, pd.Series[float]] = {}
    for leg in LEGS:
        name = leg.capitalize()
        columns |= {name: pairs[f"{leg}_picks_dm"], f"{name}, p-value": pairs[f"{leg}_picks_p"]}
    frame = pd.DataFrame(columns).dropna(how="all")
    note = (
        "A negative statistic means that the first variant's positions are less often on the wrong "
        "side of the label, and a p-value below 0.05 that chance is unlikely to be the cause."
    )
    formats = {leg.capitalize(): ".2f" for leg in LEGS}
    table = Table("picks", "Diebold-Mariano on the picks' error rates", frame, formats, note)
    return [table] if len(frame) else []


def _costs(drawn: Sequence[Entry], table: pd.DataFrame, curves: pd.DataFrame) -> Section:
    extra = "extra_round_trip_bps"

    def lines(column: str) -> pd.DataFrame:
        wide = curves.pivot(index=extra, columns="variant", values=column)
        return wide[[entry.name for entry in drawn]].rename_axis("Extra cost of a round trip, bps")

    charts = [
        Chart(title, lines(key), ".0%", band=lines(f"{key}_se")) for key, title in MEASURES.items()
    ]
    columns = {"Break-even, bps": spelled(table, "break_even_extra_bps", ".0f")}
    for bps in curves[extra].unique()[::2]:
        rows = curves[curves[extra] == bps]
        columns[f"+{spell(bps, 'g')} bps"] = spelled(rows, "annual_return", ".1%")
    note = (
        "The break-even is the extra cost of a round trip that takes the compounded return to "
        "zero; it is negative for a variant that already loses money."
    )
    frame = pd.DataFrame(columns, table.index.rename(None))
    blocks: list[Block] = [
        "What each variant would earn if every round trip cost more than its own cost models say.",
        *charts,
        Estimates("by_cost", "Annual return by extra cost", frame, note=note),
    ]
    return Section("costs", "Return against extra cost", blocks)
