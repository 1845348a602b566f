"""Walk-forward machine-learning equity strategies from one TOML file.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qframe._public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    public = import_module("qframe._public") if not name.startswith("_") else None
    if public is None or name not in public.__all__:
        raise AttributeError(f"module 'qframe' has no attribute {name!r}")
    return getattr(public, name)
