"""`qframe check`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

import qframe
from qframe.cli import shared
from qframe.cli.terminal import say, show_columns, show_title

if TYPE_CHECKING:
    from qframe.loading import Loaded


@click.command()
@shared.file_argument
@shared.set_option
@shared.plugin_file_option
def check(file: Path, assignments: tuple[str, ...], plugin_files: tuple[Path, ...]) -> None:
    """Summarise a strategy's data and folds, and audit it for look-ahead.

    Trains nothing. Exits with 1 if a component uses what was not yet known.
    """
    from qframe.audit import BLIND_SPOTS

    strategy = shared.read_strategy(file, assignments, plugin_files)
    checked = qframe.check(strategy)
    show_title(strategy)
    _show_data(checked.loaded)
    if len(checked.folds):
        say("\nFolds", bold=True)
        show_columns([list(checked.folds), *checked.folds.astype(str).to_numpy().tolist()], left=4)
    say("\nLook-ahead", bold=True)
    for number, feature in enumerate(strategy.features):
        if feature.oracle:
            say(f"  features.{number} ({feature.name}) is a declared oracle, and passes as one.")
    for leak in checked.leaks:
        say(f"  LEAK: {leak}")
    if not checked.leaks:
        say("  None found: with the data cut at several dates, no component's past changed.")
    say(f"  {BLIND_SPOTS}")
    sys.exit(1 if checked.leaks else 0)


def _show_data(loaded: "Loaded") -> None:
    market, dates = loaded.market, loaded.market.calendar.dates
    say("\nData", bold=True)
    say(
        f"  {len(market.assets):,} assets, {len(dates):,} bars from {dates[0]} to {dates[-1]} "
        f"({market.calendar.per_year} a year), {market.tradable.mean():.0%} priced"
    )
    if events := market.events:
        first, last = events.announced.min(), events.announced.max()
        say(f"  {len(events.asset):,} announcements from {first} to {last}")
    if market.columns:
        say(f"  Columns: {qframe.listing(market.columns)}")
    for source, notes in loaded.notes.items():
        for note in notes:
            examples = f" (such as {', '.join(note.examples[:3])})" if note.examples else ""
            say(f"  data.{source}: {note.what}: {note.count:,}{examples}")
