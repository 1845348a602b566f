"""A hash of the code behind components, so that an edit never meets a stale fit."""

import ast
import copyreg
import dis
import platform
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from importlib.machinery import all_suffixes
from importlib.metadata import distribution, packages_distributions
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from qframe.components.base import Component
from qframe.digest import digest

_INSTALLED = {"site-packages", "dist-packages"}
_PURE_WRAPPERS = {"builtins", "functools", "numba"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_NOT_BEHAVIOUR = (
    *("__pydantic", "__signature__", "__annotat", "__doc__", "__firstlineno__"),
    *("__abstractmethods__", "_abc_impl", "__dict__", "__weakref__", "__slotnames__"),
)
"""Class attributes that are documentation, or that Python and pydantic fill in as they go."""
_CODE_PARTS = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable"),
    *("co_argcount", "co_kwonlyargcount", "co_flags"),
)
"""All but the file and line numbers, which differ from one notebook kernel to the next."""


def fingerprint(classes: Iterable[type]) -> str:
    """Hash the source of the core and of each class's whole package, with all they import.

    The user's own modules count by their source and installed libraries by their version.
    A class from a notebook or script counts by its code and the values that it refers to, so the
    rest of the script may change.
    """
    walk = _Walk()
    walk.package("qframe", by_source=True)
    described = [walk.describe(cls) for cls in classes]
    return digest(platform.python_version(), platform.machine(), described, sorted(walk.files))


def packages_behind(cls: type) -> set[tuple[str, bool]]:
    """The packages in a class's fingerprint, each with whether it counts by its source."""
    walk = _Walk()
    walk.package("qframe", by_source=True)
    walk.describe(cls)
    return walk.packages


def contents(packages: Iterable[tuple[str, bool]]) -> set[str]:
    """What this machine has of those packages: a name, then a hash or version, for each part."""
    walk = _Walk()
    for name, by_source in sorted(packages):
        walk.package(name, by_source)
    return walk.files


class _Walk:
    """Reduces objects to plain values, and collects the files and libraries met on the way."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.packages: set[tuple[str, bool]] = set()
        self._seen: dict[int, tuple[int, Any]] = {}

    def package(self, module: str, by_source: bool = False) -> None:
        name = module.partition(".")[0]
        if name == "__main__" or {(name, True), (name, by_source)} & self.packages:
            return
        self.packages.add((name, by_source))
        for root in roots(name):
            installed = _INSTALLED & set(root.parts)
            if installed and not by_source and (versions := _versions(name)):
                self.files |= versions
            elif installed or not root.is_relative_to(_STANDARD_LIBRARY):
                for file in root.rglob("*") if root.is_dir() else [root]:
                    if file.suffix != ".pyc" and file.suffix in all_suffixes() and file.is_file():
                        self._file(file, file.relative_to(root.parent).as_posix())

    def _file(self, file: Path, name: str) -> None:
        source = file.read_bytes()
        self.files.add(f"{name} {sha256(source).hexdigest()}")
        for imported in _imports(source):
            self.package(imported)

    def describe(self, thing: Any) -> Any:
        if thing is None or type(thing) in (bool, int, float, str, bytes):
            return thing
        if type(thing) is tuple:
            return [self.describe(item) for item in thing]
        if id(thing) in self._seen:
            return {"seen": self._seen[id(thing)][0]}
        self._seen[id(thing)] = len(self._seen), thing  # kept alive, so that its id stays its own
        return self.describe(self._parts(thing))

    def _parts(self, thing: Any) -> Any:
        match thing:
            case _ if type(thing) is list:
                return "list", *thing
            case _ if type(thing) in (dict, MappingProxyType):
                return "dict", *thing.items()
            case _ if type(thing) in (set, frozenset):
                return "set", *sorted(thing, key=repr)
            case np.ndarray() if type(thing) is np.ndarray and thing.dtype != object:
                return digest(thing)
            case pd.DataFrame() | pd.Series():
                with suppress(TypeError):  # cells that hold lists cannot be hashed this way
                    return digest(thing), tuple(thing.index.names), repr(thing.dtypes)
            case property():
                return thing.fget, thing.fset
            case cached_property():
                return thing.func
            case CodeType():
                for module in _operands(thing, "IMPORT_NAME"):
                    self.package(module)
                return tuple(getattr(thing, part) for part in _CODE_PARTS)
            case ModuleType():
                self.package(thing.__name__)
                return thing.__name__
            case type() | FunctionType():
                return thing.__qualname__, self._definition(thing)
        return type(thing), _state(thing)

    def _definition(self, thing: type | FunctionType) -> Any:
        home = sys.modules.get(thing.__module__)
        if thing.__module__ in cloudpickle.list_registry_pickle_by_value():
            if file := getattr(home, "__file__", None):
                self._file(Path(file), thing.__module__)
        elif home and thing.__module__ != "__main__":
            is_component = isinstance(thing, type) and issubclass(thing, Component)
            self.package(thing.__module__, by_source=is_component)
            if "<" not in thing.__qualname__:  # a worker imports it by name
                return thing.__module__, thing.__bases__ if is_component else ()  # type: ignore[union-attr]
        if isinstance(thing, type):
            fields = getattr(thing, "__pydantic_fields__", {})
            defaults = {name: (f.default, f.default_factory) for name, f in fields.items()}
            members = [
                item for item in vars(thing).items() if not item[0].startswith(_NOT_BEHAVIOUR)
            ]
            return thing.__bases__, defaults, dict(members)
        names = sorted(_operands(thing.__code__, "LOAD_GLOBAL", "LOAD_NAME"))
        used = {name: thing.__globals__[name] for name in names if name in thing.__globals__}
        cells = []
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # a variable that was never assigned
                cells.append(cell.cell_contents)
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing), used, cells


def _state(thing: Any) -> Any:
    """What pickle would send of an object, so that the functions inside it can be followed."""
    if callable(thing) or isinstance(thing, classmethod):
        # Caches and compilers keep a state that differs between processes and changes no result.
        wrapped = getattr(thing, "__wrapped__", None)
        if wrapped and type(thing).__module__.partition(".")[0] in _PURE_WRAPPERS:
            return wrapped, getattr(thing, "targetoptions", None)
    with suppress(Exception):
        reducer = copyreg.dispatch_table.get(type(thing))
        parts = reducer(thing) if reducer else thing.__reduce_ex__(4)
        if isinstance(parts, str):
            return parts, sys.modules.get(getattr(thing, "__module__", ""))
        return tuple(tuple(part) if isinstance(part, Iterator) else part for part in parts)
    with suppress(Exception):
        return cloudpickle.dumps(thing)
    return None  # no worker can be sent it; a feature may use it, and counts by its values too


def _operands(code: CodeType, *operations: str) -> set[str]:
    """The names that some instructions take, here and in the functions defined inside."""
    found = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return found.union(*(_operands(each, *operations) for each in inner))


def roots(package: str) -> list[Path]:
    """Where a package or module is, found without importing it."""
    with suppress(ValueError, ImportError):
        if spec := find_spec(package):
            file = [spec.origin] if spec.has_location and spec.origin else []
            return [Path(root) for root in spec.submodule_search_locations or file]
    return []


@cache
def _distributions() -> Mapping[str, list[str]]:
    return packages_distributions()


def _versions(package: str) -> set[str]:
    """A library's version. One installed from a folder or from git may change under one number."""
    if package not in _distributions():  # it may have been installed since they were listed
        _distributions.cache_clear()
    found = set()
    for name in _distributions().get(package, ()):
        library = distribution(name)
        files = library.read_text("direct_url.json") and library.read_text("RECORD")
        found.add(f"{name} {library.version} {digest(files)}")
    return found


@cache
def _imports(source: bytes) -> set[str]:
    try:
        nodes: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError):  # a compiled module, or a file that nothing imports
        return set()
    found = set()
    for node in nodes:  # only statements are visited, since no expression holds an import
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found.add(node.module)
        for block in ("body", "orelse", "handlers", "finalbody", "cases"):
            nodes += getattr(node, block, ())
    return found
