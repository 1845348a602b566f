"""The files that `qframe init` writes."""

from qframe.scaffold.strategies import write_strategies

__all__ = ["write_strategies"]
