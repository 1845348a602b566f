"""Charts as inline SVG. Titles and legends are the page's, so that they stay selectable text."""

import io
import math
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps, colors, dates, style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qframe.arrays import Floats, Ints
from qframe.report.blocks import Plot
from qframe.report.wording import name_of, spell
from qframe.sections import Chart

PALETTE = ("#348dc1", "#f0b429", "#ba516b", "#4fa487", "#9b59b6", "#613f66", "#84b082", "#dc136c")
_STYLE = {
    "axes.edgecolor": "#c5ccd3",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": "#5b6672",
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.xmargin": 0.01,
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "grid.color": "#e9ecef",
    "lines.linewidth": 1.2,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "xtick.color": "#5b6672",
    "xtick.major.size": 0,
    "ytick.color": "#5b6672",
    "ytick.major.size": 0,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_SLICES = 400
"""A long line keeps the lowest and highest point of this many slices: about a pixel each."""
_AXIS_CHARACTERS = 70


def colours_for(count: int) -> Sequence[str]:
    """Distinct colours for a few series, or a scale from first to last for many."""
    if count <= len(PALETTE):
        return PALETTE[:count]
    return [colors.to_hex(colour) for colour in colormaps["viridis"](np.linspace(0.9, 0, count))]


def draw(chart: Chart, salt: str, width: float) -> str:
    """The chart as an `<svg>` element, `width` inches wide, with ids made unique by `salt`."""
    with style.context(["default", _STYLE, {"svg.hashsalt": salt}]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the browser draws the text, so no glyph is missing
        figure = Figure((width, 2.7))
        axes = figure.add_subplot()
        figure.subplots_adjust(left=0.8 / width, right=0.95, bottom=0.1, top=0.97)
        x = _lay_out_x(axes, chart)
        (_bars if chart.bars else _lines)(axes, chart, x)
        _lay_out_y(axes, chart)
        stream = io.StringIO()
        figure.savefig(stream, format="svg", metadata=_NO_METADATA, transparent=True)
    return _compact(stream.getvalue())


def _lay_out_x(axes: Axes, chart: Chart) -> Floats:
    """Set up the horizontal axis, and return each row's place on it."""
    index = chart.frame.index
    if isinstance(index, pd.DatetimeIndex) and not chart.bars:
        locator = dates.AutoDateLocator(minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        formatter = dates.ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(formatter)
        return np.asarray(dates.date2num(index.to_numpy()))  # type: ignore[no-untyped-call]
    if index.name:
        axes.set_xlabel(str(index.name))
        axes.figure.subplots_adjust(bottom=0.17)
    if index.dtype.kind in "iuf" and not chart.bars:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(8, integer=index.dtype.kind != "f"))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
        return index.to_numpy(float)
    names, x = [name_of(label) for label in index], np.arange(len(index), dtype=float)
    crowding = len(names) * (max(map(len, names)) + 2) / _AXIS_CHARACTERS
    # Dates and numbers can be told from their neighbours; other names must all be shown.
    if crowding > 1 and any(re.match(r"[^\d+-]", name) for name in names):
        axes.set_xticks(x, names, rotation=35, ha="right")
        axes.figure.set_layout_engine("tight")  # type: ignore[union-attr]
    else:
        axes.set_xticks(x[:: math.ceil(crowding)], names[:: math.ceil(crowding)])
    axes.xaxis.grid(False)
    axes.set_xlim(-0.6, len(x) - 0.4)
    return x


def _lay_out_y(axes: Axes, chart: Chart) -> None:
    low, high = axes.get_ylim()
    if isinstance(chart, Plot) and chart.style == "log":
        values = _growth_ticks(low, high)
        places = np.log1p(values)
    else:
        places = values = _ticks(low, high)
    spec = chart.format
    if spec.endswith(("%", "f")) and len(values) > 1:
        step = np.diff(values).min() * (100 if spec.endswith("%") else 1)
        spec = f",.{max(-math.floor(math.log10(step * 1.01)), 0)}{spec[-1]}"
    labels = [spell(value, spec) for value in values]
    axes.set_yticks(places, labels)
    if low < 0 < high:
        axes.axhline(0, color="#8a949e", linewidth=0.7, zorder=1)
    if any(len(label) > 8 for label in labels):
        axes.figure.set_layout_engine("tight")  # type: ignore[union-attr]


def _ticks(low: float, high: float, steps: Sequence[int] = (1, 2, 5, 10)) -> Floats:
    ticks = np.asarray(ticker.MaxNLocator(7, steps=steps).tick_values(low, high))
    return ticks[(ticks >= low) & (ticks <= high)]


def _growth_ticks(low: float, high: float) -> Floats:
    """Round cumulative returns between two logarithms of growth."""
    if high - low < math.log(8):
        return _ticks(math.expm1(low), math.expm1(high))
    base = math.log(2 if high - low < math.log(1000) else 10)
    powers = _ticks(low / base, high / base)
    values: Floats = np.expm1(powers[powers % 1 == 0] * base)
    return values[values > -1]


def _lines(axes: Axes, chart: Chart, x: Floats) -> None:
    kind, shaded = (chart.style, chart.shaded) if isinstance(chart, Plot) else ("line", ())
    values = _finite(chart.frame)
    values = np.log1p(np.where(values > -1, values, np.nan)) if kind == "log" else values
    bands = None if chart.band is None else _finite(chart.band)
    for column, colour in enumerate(colours_for(values.shape[1])):
        kept = _extremes(values[:, column])
        at, line, front = x[kept], values[kept, column], 3 - column / values.shape[1]
        axes.plot(at, line, color=colour, zorder=front, marker="o" if len(x) <= 12 else "", ms=3)
        if kind == "area":
            axes.fill_between(at, line, color=colour, alpha=0.25, linewidth=0)
        if bands is not None:
            half = bands[kept, column]
            axes.fill_between(at, line - half, line + half, color=colour, alpha=0.18, linewidth=0)
    for period in shaded:
        start, end = dates.date2num(period)  # type: ignore[no-untyped-call]
        axes.axvspan(start, end, color=PALETTE[2], alpha=0.15, linewidth=0)


def _bars(axes: Axes, chart: Chart, x: Floats) -> None:
    values = _finite(chart.frame)
    width = 0.8 / values.shape[1]
    for column, colour in enumerate(colours_for(values.shape[1])):
        left = x - 0.4 + width * column
        # One stepped shape with gaps draws many times faster than a rectangle for each bar.
        edges = np.column_stack([left, left + width]).ravel()
        heights = np.column_stack([values[:, column], np.full(len(x), np.nan)]).ravel()[:-1]
        if np.isfinite(heights).any():
            axes.stairs(heights, edges, fill=True, color=colour, linewidth=0)
        if chart.band is not None:
            half = _finite(chart.band)[:, column]
            axes.errorbar(left + width / 2, values[:, column], half, fmt="none", ecolor="#39424c")


def _finite(frame: pd.DataFrame) -> Floats:
    values = frame.to_numpy(float)
    return np.where(np.isfinite(values), values, np.nan)


def _extremes(line: Floats) -> Ints:
    """The points that shape a long line: its ends, and each slice's lowest and highest."""
    if len(line) <= 2 * _SLICES:
        return np.arange(len(line))
    size = math.ceil(len(line) / _SLICES)
    slices = np.pad(line, (0, -len(line) % size), "edge").reshape(-1, size)
    starts = np.arange(0, len(line), size)
    lowest = np.nan_to_num(slices, nan=np.inf).argmin(axis=1)
    highest = np.nan_to_num(slices, nan=-np.inf).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(line) - 1], starts + lowest, starts + highest]))


def _compact(svg: str) -> str:
    """The bare element, without the ids that nothing refers to, and with paths to 0.1 point."""
    svg = re.sub(r'<g id="[^"]*"| xmlns(:\w+)?="[^"]*"', lambda m: "<g" * (m[0][0] == "<"), svg)
    svg = re.sub(r'<path d="[^"]*"', lambda m: re.sub(r"(\.\d)\d+|\n", r"\1", m[0]), svg)
    return re.sub(r">\s+<", "><", svg[svg.index("<svg") :])
