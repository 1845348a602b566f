"""Small markets and strategies made in memory, for tests of the engine."""

from pathlib import Path

from click.testing import CliRunner

import qframe
from qframe.cli import main
from qframe.data import Data
from qframe.fitting.fitter import Compute
from qframe.pipeline import execute
from qframe.testing import Given, quotes, random_earnings, random_quotes, weekdays  # noqa: F401
from qframe_plugins.features.prices import Return
from qframe_plugins.labels.returns import ForwardReturn
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.rules.median_rank import MedianRank

ROOT = Path(__file__).parent.parent
STRATEGIES = ROOT / "strategies"


def strategy(prices, data=None, **parts):
    """One-day reversal at the same close on `prices`, with any part replaced.

    `prices` and the values of `data` are sources, or what a source would return.
    """
    sources = {"prices": prices, **(data or {})}
    defaults = {
        "features": [Return()],
        "label": ForwardReturn(),
        "model": Passthrough(negate=True),
        "portfolio": MedianRank(k=2),
        "trading": qframe.Trading(at="same_close"),
    }
    return qframe.Strategy(
        data={k: Given(data=v) if isinstance(v, Data) else v for k, v in sources.items()},
        **defaults | parts,
    )


def outcome(strategy, jobs=1):
    """Everything up to the ledger, with no report."""
    return execute(strategy, Compute(jobs))


def cli(*arguments):
    """Run the command in this process."""
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )
