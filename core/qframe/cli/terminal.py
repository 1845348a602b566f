"""Printing to the terminal. Users' text is never read as markup or as control codes."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from qframe.sections import Figure
    from qframe.strategy import Strategy


def say(text: str = "", *, bold: bool = False, err: bool = False) -> None:
    """Print a line."""
    click.secho(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text), bold=bold or None, err=err)


def show_columns(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """Print aligned columns: the first `left` of them to the left, the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            cell.ljust(width) if i < left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        say(f"  {'  '.join(cells)}".rstrip())


def show_figures(figures: Iterable["Figure"]) -> None:
    """Print labelled numbers."""
    show_columns(
        [(f.label, format(f.value, f.format) if math.isfinite(f.value) else "n/a") for f in figures]
    )


def show_title(strategy: "Strategy") -> None:
    """Print a strategy's title, with what a reader must know before any figure."""
    from qframe.result import NOT_TRADABLE

    say(strategy.title + (" (simulated data)" if strategy.simulated else ""), bold=True)
    if strategy.oracle:
        say(NOT_TRADABLE, bold=True)


def show_fits(trained: int, reused: int) -> None:
    """Say how much the cache saved."""
    if trained or reused:
        say(f"Fits: {trained} trained, {reused} reused from the cache")
