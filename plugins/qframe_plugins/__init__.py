"""The components that ship with qframe. They use only what third-party plugins can.

Each can be imported from here, as in `from qframe_plugins import Ohlcv, MedianRank`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any


def __dir__() -> list[str]:
    return list(import_module("qframe_plugins._public").__all__)


if TYPE_CHECKING:
    from qframe_plugins._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """Classes are imported on first use, so that one plugin does not load all the others."""
        if name == "__all__" or (name[0].isupper() and name in __dir__()):
            return getattr(import_module("qframe_plugins._public"), name)
        raise AttributeError(f"module 'qframe_plugins' has no attribute {name!r}")
