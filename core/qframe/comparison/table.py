"""`table.csv`: a row for each variant, with each figure's mean and standard error across seeds."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from qframe import stats
from qframe.comparison.costs import break_even_bps
from qframe.comparison.entries import Entry, across_seeds
from qframe.comparison.luck import Luck
from qframe.report.wording import spell
from qframe.result import NOT_TRADABLE

HEADLINE = {
    "sharpe": ("Sharpe", ".2f"),
    "gross_sharpe": ("Sharpe before costs", ".2f"),
    "annual_return": ("Annual return", ".1%"),
    "annual_volatility": ("Annual volatility", ".1%"),
    "max_drawdown": ("Max drawdown", ".1%"),
    "total_return": ("Total return", ".1%"),
    "turnover": ("Turnover a bar", ".1%"),
    "deflated_sharpe": ("Deflated Sharpe", ".2f"),
}
"""The label and format of each column that the page leads with."""


def variant_table(entries: Sequence[Entry], luck: Luck) -> pd.DataFrame:
    """Indexed by variant. Figures with a dot in their name cover the variant's `own_period`."""
    index = pd.Index([entry.name for entry in entries], name="variant")
    parts = (
        [{"source": str(entry.variant.source), **entry.variant.choice} for entry in entries],
        [_facts(entry, luck) for entry in entries],
        [_with_errors(_on_common_dates(entry, luck)) for entry in entries],
        [{"own_period": entry.own_period} for entry in entries],
        [_with_errors(_carried(entry)) for entry in entries],
    )
    return pd.concat([pd.DataFrame(part, index) for part in parts], axis=1)


def spelled(table: pd.DataFrame, column: str, spec: str) -> list[str]:
    """A column as text: the mean, then ± its standard error where the seeds differ."""
    error_spec = ".2g" if spec.endswith("g") else spec
    return [
        spell(mean, spec) + (f" ± {spell(error, error_spec)}" if error > 1e-12 * abs(mean) else "")
        for mean, error in zip(table[column], table[f"{column}_se"], strict=True)
    ]


def _facts(entry: Entry, luck: Luck) -> dict[str, Any]:
    notes = {
        NOT_TRADABLE: not entry.tradable,
        "Simulated data.": entry.record["simulated"],
        "Ruined: equity reached zero.": entry.ruined,
        "No trades.": not entry.column("turnover").any(),
    }
    return {
        "seeds": len(entry.runs),
        "tradable": entry.tradable,
        "best": entry is luck.best,
        "note": " ".join(note for note, applies in notes.items() if applies),
        "start": entry.dates[0],
        "end": entry.dates[-1],
        "risk_free": entry.risk_free,
        "trials": luck.trials,
        "overfitting_probability": luck.overfitting if entry.tradable else None,
    }


def _on_common_dates(entry: Entry, luck: Luck) -> list[dict[str, float]]:
    terms = entry.per_year, entry.risk_free
    luckiest = luck.luckiest if entry.tradable else float("nan")
    net, gross, turnover = (entry.column(name).T for name in ("net", "gross", "turnover"))
    return [
        {
            **stats.performance(net[seed], *terms),
            "gross_sharpe": stats.sharpe(gross[seed], *terms),
            "turnover": turnover[seed].mean(),
            "break_even_extra_bps": break_even,
            "deflated_sharpe": stats.deflated_sharpe(
                entry.excess[:, seed], entry.per_year, luckiest
            ),
        }
        for seed, break_even in enumerate(break_even_bps(entry))
    ]


def _carried(entry: Entry) -> list[dict[str, float]]:
    return [{".".join(key): v for key, v in run.carried.values.items()} for run in entry.runs]


def _with_errors(seeds: Sequence[dict[str, float]]) -> dict[str, float]:
    means, errors = across_seeds(pd.DataFrame(seeds, dtype=float).T)
    columns: dict[str, float] = {}
    for key in means.index:
        columns |= {key: means[key], f"{key}_se": errors[key]}
    return columns
