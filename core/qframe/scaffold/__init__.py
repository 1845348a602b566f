"""The files that `qframe init` writes."""

from qframe.scaffold.plugin import write_plugin
from qframe.scaffold.strategies import write_strategies

__all__ = ["write_plugin", "write_strategies"]
