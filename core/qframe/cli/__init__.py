"""The `qframe` command. Heavy modules are imported inside commands, so that help is instant."""

import atexit
import gc
import signal
import sys
from typing import Any

import click

from qframe.cli.check import check
from qframe.cli.compare import compare
from qframe.cli.housekeeping import cache, init
from qframe.cli.plugins import plugins
from qframe.cli.predict import predict
from qframe.cli.run import run
from qframe.errors import QframeError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
        # Searching the libraries' own objects for cycles takes a tenth of a short command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(context)
        except QframeError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(error.exit_code)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished fits are kept, so running again resumes.", err=True)
            sys.exit(130)
        except MemoryError:
            click.echo("Error: out of memory. Use fewer --jobs, assets or dates.", err=True)
            sys.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qframe-quant", prog_name="qframe")
def main() -> None:
    """Walk-forward machine-learning equity strategies from one TOML file.

    Start with: qframe init && qframe run strategies/eps_attention.toml
    """


for _command in (run, compare, check, predict, plugins, init, cache):
    main.add_command(_command)
