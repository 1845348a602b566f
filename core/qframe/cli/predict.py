"""`qframe predict`."""

from datetime import datetime
from pathlib import Path

import click

import qframe
from qframe.cli import shared
from qframe.cli.terminal import say, show_columns, show_fits, show_title

_MOST_SHOWN = 20


@click.command()
@shared.file_argument
@shared.set_option
@shared.out_option
@click.option(
    "--as-of", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Cut the data here first."
)
@click.option(
    "--holdings",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="What is held now: a table of asset and shares.",
)
@click.option("--capital", type=float, help="The whole equity, holdings included. Writes orders.")
@click.option("--lot", type=click.IntRange(1), default=1, metavar="N", help="Shares in a lot.")
@shared.jobs_option
@shared.plugin_file_option
def predict(
    file: Path,
    assignments: tuple[str, ...],
    out: Path | None,
    as_of: datetime | None,
    holdings: Path | None,
    capital: float | None,
    lot: int,
    jobs: int | None,
    plugin_files: tuple[Path, ...],
) -> None:
    """Write the target weights for the next trade."""
    from qframe.folders import fresh_folder

    strategy = shared.read_strategy(file, assignments, plugin_files)
    trade = qframe.predict(
        strategy, as_of=as_of, holdings=holdings, capital=capital, lot=lot, out=out, jobs=jobs
    )
    if out is None:
        trade.save(out := fresh_folder(f"{file.stem}-predict"))
    show_title(strategy)
    when = f"at the {trade.trade_at} of {trade.trade_date}"
    if trade.next_decision:
        say(f"Data to {trade.as_of}. No decision is due until {trade.next_decision}.")
        say(f"These are the last weights chosen, for the trade {when}.")
    else:
        say(f"Data to {trade.as_of}. Trade {when}.")
    for notice in trade.notices:
        say(notice, bold=True)
    weights = trade.weights.set_index("asset")["weight"].sort_values(ascending=False, kind="stable")
    if not len(weights):
        say("  Hold cash.")
    elif len(weights) <= _MOST_SHOWN:
        show_columns([(str(asset), f"{weight:.2%}") for asset, weight in weights.items()])
    else:
        say(f"  {(weights > 0).sum()} long and {(weights < 0).sum()} short positions")
    show_fits(trade.trained, trade.reused)
    say(f"Weights: {out / 'weights.csv'}")
    if trade.orders is not None:
        say(f"Orders: {out / 'orders.csv'}")
