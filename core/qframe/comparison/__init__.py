"""Several strategies, a grid of keys and seeds, side by side on their common dates."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from qframe.comparison.costs import cost_curves
from qframe.comparison.entries import Entry, align
from qframe.comparison.forecasts import ForecastStore
from qframe.comparison.luck import judge
from qframe.comparison.page import draw_page, notices_of
from qframe.comparison.pairs import pair_table
from qframe.comparison.runs import run_all
from qframe.comparison.table import variant_table
from qframe.comparison.variants import Grid, lay_out
from qframe.fitting.fitter import Compute
from qframe.folders import check_replaceable, write_csv, writing
from qframe.progress import Progress, TerminalProgress
from qframe.registry import Registry
from qframe.result import in_notebook


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """What a comparison produced. In a notebook it displays as its page."""

    table: pd.DataFrame = field(repr=False)
    """By variant, each figure's mean across seeds, and its standard error under `NAME_se`."""
    pairs: pd.DataFrame = field(repr=False)
    """Variant `a` against `b`: the Sharpe difference's interval, and Diebold-Mariano tests."""
    cost_curves: pd.DataFrame = field(repr=False)
    """Each variant's returns at a range of extra costs."""
    report: str = field(repr=False)
    """The page, as self-contained HTML."""
    record: dict[str, Any] = field(repr=False)
    """The content of `run.json`: each variant's resolved strategy, seeds and data hashes."""
    best: str | None
    """The tradable variant with the highest Sharpe ratio, if any has one."""
    notices: tuple[str, ...]
    trained: int
    reused: int
    """How many fits this call trained, and how many it took from the cache."""
    folder: Path | None = None

    def save(self, folder: str | Path) -> Self:
        """Write the page and the tables, and return the comparison with its `folder` set."""
        with writing(Path(folder), self.record) as draft:
            (draft / "report.html").write_text(self.report, "utf-8")
            write_csv(draft / "table.csv", self.table.reset_index())
            write_csv(draft / "pairs.csv", self.pairs)
            write_csv(draft / "cost_curves.csv", self.cost_curves)
        return replace(self, folder=Path(folder))

    def _repr_html_(self) -> str:
        return in_notebook(self.report)


def compare(
    *sources: str | Path,
    vary: Grid | None = None,
    seeds: int = 1,
    trials: int | None = None,
    set: Mapping[str, Any] | None = None,
    plugin_files: Iterable[str | Path] = (),
    registry: Registry | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run strategy files over a grid and seeds, beside any finished run folders, and compare them.

    `vary` lists the values of dotted keys, as in `{"portfolio.k": [5, 10]}`. A fitted model runs
    with `seeds` seeds, counting up from its own. `trials` is how many variants were tried in all,
    for the deflated Sharpe ratio. A folder is written only if `out` is given.
    """
    registry = registry or Registry.discover(plugin_files)
    variants = lay_out([*map(Path, sources)], vary or {}, set or {}, seeds, registry)
    if out is not None:
        check_replaceable(Path(out))
    with tempfile.TemporaryDirectory() as scratch, progress or TerminalProgress() as progress:
        store = ForecastStore(Path(scratch))
        entries = align(run_all(variants, trials, Compute(jobs, scheduler, progress), store))
        progress.stage("Comparing")
        luck = judge(entries, trials)
        table = variant_table(entries, luck)
        pairs = pair_table(entries, luck.best, store)
        curves = cost_curves(entries, table["break_even_extra_bps"][table["tradable"]].max())
        comparison = Comparison(
            table=table,
            pairs=pairs,
            cost_curves=curves,
            report=draw_page(entries, luck, table, pairs, curves),
            record={"kind": "compare", "variants": {e.name: _record(e) for e in entries}},
            best=luck.best.name if luck.best else None,
            notices=tuple(notices_of(entries)),
            trained=sum(run.trained for entry in entries for run in entry.runs),
            reused=sum(run.reused for entry in entries for run in entry.runs),
        )
    return comparison if out is None else comparison.save(out)


def _record(entry: Entry) -> dict[str, Any]:
    return {**entry.record, "seeds": [run.record["strategy"]["seed"] for run in entry.runs]}
