"""The pieces of a report. Components return them; the report draws them and fills `metrics.json`.

All text is plain text: the page escapes it. A format is one that `format()` takes, such as ".2%".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Figure:
    """One number, stored in `metrics.json` under its section's key, then its own."""

    key: str
    label: str
    value: float
    format: str = ".2f"


@dataclass(frozen=True)
class Table:
    """A table of numbers or text, stored in `metrics.json` by row, then column."""

    key: str
    title: str
    frame: pd.DataFrame
    formats: Mapping[str, str] | str = ".3f"
    """One format for every column, or one for each numeric column, or row, by name."""
    note: str = ""


@dataclass(frozen=True)
class Chart:
    """Each column of a frame drawn against its index, as lines or as bars."""

    title: str
    frame: pd.DataFrame
    format: str = ".2f"
    bars: bool = False
    band: pd.DataFrame | None = None
    """Half-widths of a shaded band around each line, shaped like `frame`."""
    note: str = ""


@dataclass(frozen=True)
class Heatmap:
    """A frame drawn as coloured cells, and stored in `metrics.json` like a table."""

    key: str
    title: str
    frame: pd.DataFrame
    format: str = ".2f"
    note: str = ""


Block = Figure | Table | Chart | Heatmap | str
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    """A titled part of the report."""

    key: str
    title: str
    blocks: Sequence[Block]
