"""`qframe run`."""

from pathlib import Path

import click

import qframe
from qframe.cli import shared
from qframe.cli.terminal import say, show_figures, show_fits, show_title


@click.command()
@shared.file_argument
@shared.set_option
@shared.out_option
@shared.jobs_option
@shared.scheduler_option
@shared.plugin_file_option
def run(
    file: Path,
    assignments: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    plugin_files: tuple[Path, ...],
) -> None:
    """Train walk-forward, backtest after costs and write a report."""
    from qframe.folders import fresh_folder

    strategy = shared.read_strategy(file, assignments, plugin_files)
    out = out or fresh_folder(file.stem)
    result = qframe.run(strategy, out=out, jobs=jobs, scheduler=scheduler)
    show_title(strategy)
    dates = result.returns.index
    say(f"Traded {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}")
    for notice in result.notices:
        say(notice, bold=True)
    show_figures(result.headline)
    show_fits(result.trained, result.reused)
    say(f"Report: {out / 'report.html'}")
