"""Walk-forward machine-learning equity strategies from one TOML file.

`_public.py` lists the names on offer. Each is imported on first use, so that the command line
starts quickly and listing plugins does not load the engine.
"""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any


@cache
def _homes() -> dict[str, str]:
    listing = ast.parse(Path(__file__).with_name("_public.py").read_bytes())
    imports = [node for node in listing.body if isinstance(node, ast.ImportFrom)]
    return {alias.name: str(node.module) for node in imports for alias in node.names}


def __dir__() -> list[str]:
    return sorted(_homes())


if TYPE_CHECKING:
    from qframe import sections, stats, tables, testing  # noqa: F401
    from qframe._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        if name in ("sections", "stats", "tables", "testing"):
            return import_module(f"qframe.{name}")
        if name not in _homes():
            raise AttributeError(f"module 'qframe' has no attribute {name!r}")
        return getattr(import_module(_homes()[name]), name)
