"""A new plugin package, ready to install."""

import keyword
import os
import re
import sys
from importlib.metadata import distributions
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from qframe.errors import QframeError, listing

_FILES = {
    "pyproject.toml": "pyproject.txt",
    "src/{}/__init__.py": "package.txt",
    "tests/test_{}.py": "test.txt",
    "strategies/{}.toml": "strategy.txt",
}
"""Each file's place, and its template."""


def write_plugin(folder: Path, name: str) -> list[Path]:
    """Write a package with one feature, its test and a strategy: all of them, or none."""
    module = _module_name(name)
    templates = {folder / place.format(module): text for place, text in _FILES.items()}
    if taken := [path for path in templates if os.path.lexists(path)]:
        raise QframeError(
            f"Nothing was written, since there is already {listing(taken)}. "
            f"Name a new folder, as in: qframe init --plugin {module} {module}"
        )
    _refuse_clashes(module)
    written: list[Path] = []
    try:
        for path, template in templates.items():
            text = (files(__package__) / "templates" / template).read_text("utf-8")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(Template(text).substitute(name=module))
    except OSError as error:
        for path in written:
            path.unlink()
        raise QframeError(f"Cannot write {error.filename or folder}: {error.strerror}.") from error
    return written


def _module_name(name: str) -> str:
    module = name.lower().replace("-", "_")
    plain = name.isascii() and re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", module)
    if not plain or len(module) > 40 or keyword.iskeyword(module):
        raise QframeError(
            f"--plugin: {name!r} cannot name a Python package. Use up to 40 letters, digits and "
            "single underscores, starting with a letter, as in my_signals."
        )
    return module


def _refuse_clashes(module: str) -> None:
    from qframe.registry import Registry

    ours = module in sys.stdlib_module_names or module in (
        "tests",
        "strategies",
        "qframe_strategies",
    )
    # A folder of that name has no origin, and hides nothing.
    importable = ours or getattr(find_spec(module), "origin", None)
    if importable or any(distributions(name=module)):
        raise QframeError(f"--plugin: {module!r} is the name of another package. Choose another.")
    if module in Registry.discover().offers["feature"]:
        raise QframeError(f"--plugin: there is already a feature {module!r}. Choose another name.")
