"""`qframe plugins`."""

import json
import textwrap
from pathlib import Path

import click

from qframe.cli import shared
from qframe.cli.terminal import say, show_columns
from qframe.errors import StrategyError, suggest


@click.command()
@click.argument("name", required=False)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a strategy file.")
@click.option("--markdown", is_flag=True, help="Print the whole reference as Markdown.")
@shared.plugin_file_option
def plugins(name: str | None, schema: bool, markdown: bool, plugin_files: tuple[Path, ...]) -> None:
    """List the components, or show the options of one, or of a table such as `schedule`."""
    from qframe import reference
    from qframe.settings import SETTINGS

    registry = shared.discover(plugin_files)
    if schema or markdown:
        text = json.dumps(reference.schema(registry), indent=1) if schema else None
        click.echo(text or reference.markdown(registry))
        return
    if name is None:
        for kind, offers in registry.offers.items():
            say(f"{kind.capitalize()}s", bold=True)
            rows = [
                (each, reference.summary(cls, owner if len(claims) > 1 else None))
                for each, claims in sorted(offers.items())
                for cls, owner in claims.items()
            ]
            show_columns(rows, left=2)
        say("\n`qframe plugins NAME` shows a component's options.")
        return
    kinds = [kind for kind, offers in registry.offers.items() if name in offers]
    found = {f"{name} ({kind})": registry.find(kind, name) for kind in kinds}
    tables = {f"[{name}]": SETTINGS[name]} if name in SETTINGS else {}
    if not found and not tables:
        names = [each for offers in registry.offers.values() for each in offers]
        raise StrategyError(f"There is no component {name!r}. {suggest(name, [*names, *SETTINGS])}")
    for title, cls in (found | tables).items():
        say(title, bold=True)
        say(f"{reference.description(cls)}\n")
        for option in reference.options(cls):
            default = f"default {option.default}" if option.default else "required"
            say(f"  {option.name}: {option.kind}; {default}", bold=True)
            say(textwrap.indent(textwrap.fill(option.meaning, 90), "      "))
