"""`qframe init` and `qframe cache`."""

from pathlib import Path

import click

from qframe.cli import shared
from qframe.cli.terminal import say, show_columns


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@click.option("--plugin", metavar="NAME", help="Write an installable plugin package instead.")
@shared.plugin_file_option
def init(folder: Path, plugin: str | None, plugin_files: tuple[Path, ...]) -> None:
    """Write the bundled strategies into DIR/strategies. No existing file is changed."""
    from qframe.scaffold import write_plugin, write_strategies

    if plugin is not None:
        for path in write_plugin(folder, plugin):
            say(f"Wrote {path}")
        say(f"Next, in {folder.resolve()}: pip install -e . pytest && pytest")
        return
    written, kept = write_strategies(folder / "strategies")
    say(f"Wrote {len(written)} strategies to {folder / 'strategies'}")
    if kept:
        say(f"Kept your own {', '.join(path.name for path in kept)}")
    say(f"Next: qframe run {folder / 'strategies' / 'eps_attention.toml'}")


@click.command()
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@click.option("--clear", is_flag=True, help="The same as `qframe cache clear`.")
@shared.plugin_file_option
def cache(action: str, clear: bool, plugin_files: tuple[Path, ...]) -> None:
    """Show the cache of fits, or clear it."""
    from qframe.fitting.cache import Cache

    store = Cache()
    sizes = store.sizes()
    say(f"Cache: {store.folder}")
    show_columns(
        [(part, f"{n:,} files", f"{size / 1e6:,.1f} MB") for part, (n, size) in sizes.items()]
    )
    if clear or action == "clear":
        store.clear()
        say("Cleared.")
    elif not sizes:
        say("It is empty.")
