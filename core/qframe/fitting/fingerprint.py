"""A hash of the code behind components, so that an edit never meets a stale fit."""

import ast
import dis
import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from qframe.digest import digest

_INSTALLED = {"site-packages", "dist-packages"}
_NOT_BEHAVIOUR = (
    "__pydantic",
    "__signature",
    "__abstract",
    "_abc",
    "__dict",
    "__weakref",
    "__first",
)


def fingerprint(classes: Iterable[type]) -> str:
    """Hash the source of the core and of each class's whole package, with all they import.

    The user's own modules count by their source and installed libraries by their version.
    A class from a notebook or script counts by its code and the values that it refers to.
    """
    walk = _Walk()
    walk.package("qframe", by_source=True)
    for cls in classes:
        for base in cls.__mro__:
            if _is_loose(base):
                walk.value(base)
            elif hasattr(base, "as_table"):
                walk.package(base.__module__, by_source=True)
    return digest(platform.python_version(), platform.machine(), sorted(walk.found))


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(packages_distributions())


def _is_loose(thing: Any) -> bool:
    """Whether a class or function has no importable source file."""
    module = getattr(thing, "__module__", None) or "builtins"
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return module in by_value or module not in sys.modules or "<locals>" in thing.__qualname__


class _Walk:
    def __init__(self) -> None:
        self.found: set[str] = set()
        self._packages: set[tuple[str, bool]] = set()
        self._values: dict[int, Any] = {}

    def package(self, module: str, by_source: bool = False) -> None:
        name = module.partition(".")[0]
        if name in sys.stdlib_module_names or {(name, True), (name, by_source)} & self._packages:
            return
        self._packages.add((name, by_source))
        spec = None
        with suppress(ValueError, ImportError):
            spec = find_spec(name)
        if spec is None:
            return
        roots = [Path(p) for p in spec.submodule_search_locations or [spec.origin or ""]]
        if not by_source and any(_INSTALLED & set(root.parts) and root.is_dir() for root in roots):
            self.found |= {f"{d} {version(d)}" for d in _distributions().get(name, ())}
            return
        for root in roots:
            for file in root.rglob("*.py") if root.is_dir() else [root]:
                self._file(file, file.relative_to(root.parent).as_posix())

    def _file(self, file: Path, name: str) -> None:
        source = file.read_bytes()
        self.found.add(f"{name} {hashlib.sha256(source).hexdigest()}")
        for imported in _imports(source):
            self.package(imported)

    def value(self, thing: Any) -> None:
        if id(thing) not in self._values:
            self._values[id(thing)] = thing
            self.found.add(digest(thing.__qualname__, self._describe_loose(thing)))

    def _describe_loose(self, thing: type | FunctionType) -> Any:
        file = getattr(sys.modules.get(thing.__module__), "__file__", None)
        if file and thing.__module__ != "__main__":
            self._file(Path(file), thing.__module__)
        if isinstance(thing, type):
            members = {k: v for k, v in vars(thing).items() if not k.startswith(_NOT_BEHAVIOUR)}
            return self._describe([thing.__bases__, members])
        names = [name for code in _nested(thing.__code__) for name in code.co_names]
        used = {name: thing.__globals__[name] for name in names if name in thing.__globals__}
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        return self._describe(
            [thing.__code__, thing.__defaults__, thing.__kwdefaults__, used, cells]
        )

    def _describe(self, thing: Any) -> Any:
        match thing:
            case None | str() | bytes() | int() | float():
                return thing
            case dict():
                return [self._describe(item) for item in thing.items()]
            case list() | tuple():
                return [self._describe(item) for item in thing]
            case set() | frozenset():
                return sorted(digest(self._describe(item)) for item in thing)
            case property():
                return self._describe(thing.fget)
            case classmethod() | staticmethod():
                return self._describe(thing.__func__)
            case CodeType():
                for step in dis.get_instructions(thing):
                    if step.opname == "IMPORT_NAME":
                        self.package(step.argval)
                return thing.co_code, thing.co_names, self._describe(thing.co_consts)
            case ModuleType():
                self.package(thing.__name__)
                return thing.__name__
            case type() | FunctionType():
                if _is_loose(thing):
                    self.value(thing)
                else:
                    self.package(thing.__module__)
                return thing.__qualname__
        return self._describe(type(thing)), hashlib.sha256(cloudpickle.dumps(thing)).digest()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@cache
def _imports(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # a compiled module, or a file that nothing imports
        return set()
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {
        n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level
    }
