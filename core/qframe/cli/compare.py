"""`qframe compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import qframe
from qframe.cli import shared
from qframe.cli.terminal import say, show_columns, show_fits
from qframe.layers import parse_overrides

if TYPE_CHECKING:
    from qframe.comparison import Comparison

_SHOWN = ("sharpe", "annual_return", "max_drawdown", "deflated_sharpe")


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--vary",
    multiple=True,
    metavar="KEY=A,B",
    help="Try each value of a key, as in portfolio.k=5,10. Several make a grid.",
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Train each fitted model from this many seeds.",
)
@click.option(
    "--trials",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help="How many variants you tried in all, for the deflated Sharpe ratio. By default, these.",
)
@shared.set_option
@shared.out_option
@shared.jobs_option
@shared.scheduler_option
@shared.plugin_file_option
def compare(
    files: tuple[Path, ...],
    vary: tuple[str, ...],
    seeds: int,
    trials: int | None,
    assignments: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    plugin_files: tuple[Path, ...],
) -> None:
    """Compare strategy files or finished run folders, over a grid and seeds."""
    from qframe.comparison.variants import parse_grid
    from qframe.folders import fresh_folder

    comparison = qframe.compare(
        *files,
        vary=parse_grid(vary),
        seeds=seeds,
        trials=trials,
        set=parse_overrides(assignments),
        registry=shared.discover(plugin_files),
        out=out,
        jobs=jobs,
        scheduler=scheduler,
    )
    if out is None:
        comparison.save(out := fresh_folder("compare"))
    _show(comparison)
    show_fits(comparison.trained, comparison.reused)
    say(f"Table: {out / 'table.csv'}")
    say(f"Report: {out / 'report.html'}")


def _show(comparison: "Comparison") -> None:
    from qframe.comparison.table import HEADLINE, spelled
    from qframe.report.wording import counted, spell

    table = comparison.table
    for notice in comparison.notices:
        say(notice, bold=True)
    say(f"Common dates: {table['start'].iloc[0]:%Y-%m-%d} to {table['end'].iloc[0]:%Y-%m-%d}")
    columns = [[HEADLINE[key][0], *spelled(table, key, HEADLINE[key][1])] for key in _SHOWN]
    show_columns(list(zip(["", *table.index], *columns, strict=True)))
    if comparison.best:
        best = table.to_dict("index")[comparison.best]
        verdict = "significant" if best["deflated_sharpe"] >= 0.95 else "not significant"
        tries = counted(best["trials"], "trial")
        say(f"Best: {comparison.best}. It is {verdict} at 0.95 once deflated for {tries}.")
        if table["overfitting_probability"].notna().any():
            chance = spell(best["overfitting_probability"], ".0%")
            say(f"Probability of backtest overfitting: {chance}")
