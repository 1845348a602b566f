"""Sections as plain data, for `metrics.json`."""

from collections.abc import Sequence
from typing import Any

from qframe.report.blocks import Facts
from qframe.report.wording import distinct, plain
from qframe.sections import Figure, Heatmap, Section, Table


def metrics_of(sections: Sequence[Section]) -> dict[str, Any]:
    """Section key, then block key, then a table's row and column. NaN and infinity become None."""
    keys = distinct(section.key for section in sections)
    return dict(zip(keys, map(_entries, sections), strict=True))


def _entries(section: Section) -> dict[str, Any]:
    blocks = [
        block
        for block in section.blocks
        if isinstance(block, Figure | Table | Heatmap) and not isinstance(block, Facts)
    ]
    return dict(zip(distinct(block.key for block in blocks), map(_value, blocks), strict=True))


def _value(block: Figure | Table | Heatmap) -> Any:
    if isinstance(block, Figure):
        return plain(block.value)
    frame, columns = block.frame, distinct(block.frame.columns)
    return {
        row: dict(zip(columns, map(plain, cells), strict=True))
        for row, cells in zip(distinct(frame.index), frame.to_numpy(object), strict=True)
    }
