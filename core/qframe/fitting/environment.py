"""Making sure that another machine would fit with the code that the cache key claims."""

import pickle
import platform
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from qframe.components.model import Model
from qframe.errors import FitError, listing
from qframe.fitting.fingerprint import contents, packages_behind, roots
from qframe.fitting.workers import packed


@dataclass(frozen=True)
class Environment:
    """The Python, source files and libraries behind a model."""

    python: str
    packages: frozenset[tuple[str, bool]]
    contents: frozenset[str]
    model: bytes

    @classmethod
    def of(cls, model: Model) -> Self:
        """What this machine has."""
        packages = frozenset(p for p in packages_behind(type(model)) if roots(p[0]))
        return cls(_python(), packages, frozenset(contents(packages)), packed(model))

    def check(self) -> None:
        """Run on a worker: raise what it lacks, or has in another version."""
        if _python() != self.python:
            raise FitError(f"it has {_python()}, not {self.python}")
        names = sorted({name for name, _ in self.packages})
        if missing := [name for name in names if not find_spec(name)]:
            raise FitError(f"it lacks {listing(missing)}")
        if other := {entry.split()[0] for entry in self.contents - contents(self.packages)}:
            raise FitError(f"it has another version of {listing(sorted(other), 6)}")
        pickle.loads(self.model)

    def own_modules(self, model: Model) -> dict[str, bytes]:
        """The user's modules beside the model's file or in the current folder, by relative path."""
        homes = (sys.modules.get(base.__module__) for base in type(model).__mro__)
        files = filter(None, (getattr(home, "__file__", None) for home in homes))
        folders = {Path.cwd(), *(Path(file).resolve().parent for file in files)}
        folders -= {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib")}
        return {
            file.relative_to(root.parent).as_posix(): file.read_bytes()
            for name, _ in self.packages
            for root in roots(name)
            if root.parent.resolve() in folders
            for file in _sources(root)
        }


def _python() -> str:
    return f"Python {platform.python_version()} on {platform.machine()}"


def _sources(root: Path) -> Iterable[Path]:
    return root.rglob("*.py") if root.is_dir() else [root]
