"""Sections as one self-contained HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import Any

import numpy as np

from qframe.report.blocks import Estimates
from qframe.report.wording import distinct, heading, name_of, plain, spell
from qframe.sections import Block, Chart, Figure, Heatmap, Section, Table

_MOST_LABELLED = 20
"""A heat map with more columns than this shows its values only under the pointer."""
_RAMPS = {True: (52, 141, 193), False: (200, 70, 80)}
"""A heat map's colour, by whether the value is at least zero."""


@dataclass(frozen=True)
class _Cell:
    text: str
    is_text: bool = False
    colour: str = ""


def render(title: str, banners: Sequence[str], sections: Sequence[Section]) -> str:
    """A page that needs no network and no scripts. Every piece of text is escaped."""
    import jinja2

    from qframe.report import charts

    numbers = count()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qframe.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"spell": spell, "name": name_of, "heading": heading}
    environment.filters |= {"kind": _kind, "runs": _runs}
    return environment.get_template("page.html").render(
        title=title,
        banners=banners,
        sections=list(zip(distinct(section.key for section in sections), sections, strict=True)),
        table_rows=_table_rows,
        heatmap_rows=_heatmap_rows,
        most_labelled=_MOST_LABELLED,
        is_wide=_is_wide,
        is_estimates=lambda block: isinstance(block, Estimates),
        has_values=lambda chart: np.isfinite(chart.frame.to_numpy(float)).any(),
        colours_for=charts.colours_for,
        draw=lambda chart, width: charts.draw(chart, str(next(numbers)), width),
    )


def _kind(block: Block) -> str:
    for kind in (Figure, Table, Chart, Heatmap, str):
        if isinstance(block, kind):
            return kind.__name__
    raise TypeError(f"A section holds Figure, Table, Chart, Heatmap or text, not {block!r}.")


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbours that are laid out together: figures, paragraphs, or anything else as panels."""

    def layout(block: Block) -> str:
        return {"Figure": "figures", "str": "text"}.get(_kind(block), "panels")

    return [(name, list(run)) for name, run in groupby(blocks, layout)]


def _is_wide(block: Table | Chart | Heatmap) -> bool:
    """Whether a panel needs the page's whole width."""
    if isinstance(block, Chart | Estimates):
        return isinstance(block, Estimates)
    cells = [*block.frame.index, *block.frame.to_numpy(object).flat]
    wordy = any(isinstance(cell, str) and len(cell) > 45 for cell in cells)
    return wordy or len(block.frame.columns) > (8 if isinstance(block, Heatmap) else 5)


def _table_rows(table: Table) -> list[tuple[Any, list[_Cell]]]:
    frame, formats = table.frame, table.formats
    values = frame.to_numpy(object)
    wordy = not isinstance(table, Estimates)
    textual = [wordy and all(isinstance(value, str) for value in column) for column in values.T]

    def spec(value: Any, row: Any, column: Any) -> str:
        general = formats if isinstance(formats, str) else ".3f"
        general = "," if isinstance(plain(value), int) and general.endswith("f") else general
        if isinstance(formats, str):
            return general
        return formats.get(column) or formats.get(row, general)

    def cells(row: Any, line: Any) -> list[_Cell]:
        return [
            _Cell(spell(value, spec(value, row, column)), is_text)
            for value, column, is_text in zip(line, frame.columns, textual, strict=True)
        ]

    return [(row, cells(row, line)) for row, line in zip(frame.index, values, strict=True)]


def _heatmap_rows(heatmap: Heatmap) -> list[tuple[Any, list[_Cell]]]:
    """Signed values are shaded from zero; others from their lowest, so that differences show."""
    values = heatmap.frame.to_numpy(float)
    known = values[np.isfinite(values)]
    floor = max(known.min(), 0) if len(known) else 0
    ceiling = np.quantile(np.abs(known) - floor, 0.98) if len(known) else 0

    def cell(value: float) -> _Cell:
        depth = min(np.nan_to_num(abs(value) - floor) / ceiling, 1) * 0.75 if ceiling else 0
        colour = "".join(f"{round(255 - depth * (255 - part)):02x}" for part in _RAMPS[value >= 0])
        return _Cell(spell(value, heatmap.format), colour=f"#{colour}")

    rows = zip(heatmap.frame.index, values.tolist(), strict=True)
    return [(row, [cell(value) for value in cells]) for row, cells in rows]
