"""Options that several commands take."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qframe.cli.terminal import say
from qframe.layers import parse_overrides

if TYPE_CHECKING:
    from qframe.registry import Registry
    from qframe.strategy import Strategy

file_argument = click.argument("file", type=click.Path(path_type=Path))
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a key, as in model.members=3. An empty value removes it.",
)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder to write. By default, a new one under runs/.",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Worker processes. By default, one for each core.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Send fits to this Dask scheduler, on a trusted network."
)
plugin_file_option = click.option(
    "--plugin-file",
    "plugin_files",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Load components from this Python file as well.",
)


def discover(plugin_files: Iterable[Path]) -> "Registry":
    """Every component on offer. A plugin that cannot be loaded is named, and the rest go on."""
    from qframe.registry import Registry

    registry = Registry.discover(plugin_files)
    for owner, reason in registry.broken.items():
        say(f"Warning: plugin {owner} could not be loaded: {reason}", err=True)
    return registry


def read_strategy(
    file: Path, assignments: Iterable[str], plugin_files: Iterable[Path]
) -> "Strategy":
    """The strategy that a command line describes."""
    from qframe.strategy_file import load_strategy

    return load_strategy(file, set=parse_overrides(assignments), registry=discover(plugin_files))
