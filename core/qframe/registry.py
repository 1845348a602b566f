"""Finding components: installed plugins, and local files named on the command line."""

import inspect
import sys
import traceback
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import pluggy

from qframe import hookspecs
from qframe.components.base import Component
from qframe.components.cost import CostModel
from qframe.components.feature import Feature
from qframe.components.label import Label
from qframe.components.model import Model
from qframe.components.rule import PortfolioRule
from qframe.components.source import DataSource
from qframe.errors import StrategyError, listing, suggest

KINDS: dict[str, type[Component]] = {
    "data source": DataSource,
    "feature": Feature,
    "label": Label,
    "model": Model,
    "portfolio rule": PortfolioRule,
    "cost model": CostModel,
}
SINGLE = {"label": "label", "model": "model", "portfolio": "portfolio rule"}
LISTED = {"features": "feature", "costs": "cost model"}
"""The kind of component that each table, or list of tables, of a strategy file holds."""
_HOOKS = {f"register_{kind.replace(' ', '_')}s": kind for kind in KINDS}


class Registry:
    """The components on offer, by kind and name."""

    def __init__(self) -> None:
        self.offers: dict[str, dict[str, dict[type[Component], str]]] = {kind: {} for kind in KINDS}
        """For each kind and name, the classes that claim it and the plugin that owns each."""
        self.broken: dict[str, str] = {}
        """Why each plugin that could not be loaded failed."""

    @classmethod
    def discover(cls, plugin_files: Iterable[str | Path] = ()) -> "Registry":
        """Load every installed plugin, then each local file."""
        registry = cls()
        for point in entry_points(group="qframe"):
            owner = f"{point.dist.name if point.dist else point.name} ({point.value})"
            try:
                registry.add(point.load(), owner)
            except (Exception, SystemExit) as error:  # must not stop the other plugins
                registry.broken[owner] = _reason(error)
        files = [plugin_files] if isinstance(plugin_files, str | Path) else plugin_files
        for path, file in {Path(file).expanduser().resolve(): file for file in files}.items():
            if not path.is_file() or path.suffix != ".py":
                raise StrategyError(f"{file}: a plugin file must be a .py file that exists.")
            try:
                registry.add(_import_file(path), str(file))
            except (Exception, SystemExit) as error:
                raise StrategyError(f"{file}{_line_in(error, path)}: {_reason(error)}") from error
        return registry

    def add(self, plugin: object, owner: str) -> None:
        """Take all of one plugin's components, or none if it is faulty."""
        manager = pluggy.PluginManager("qframe")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        used = [hook.name for hook in manager.get_hookcallers(plugin) or ()]
        for name in sorted(set(used) - set(_HOOKS)):
            raise StrategyError(f"{name} is not a hook. {suggest(name, _HOOKS)}")
        manager.check_pending()
        for name in sorted(set(dir(plugin)) & set(_HOOKS) - set(used)):
            raise StrategyError(f"Write @qframe.hookimpl above {name}.")
        if not used:
            raise StrategyError(
                "It offers nothing. Return its classes from a function marked with "
                f"@qframe.hookimpl and named one of: {listing(_HOOKS)}."
            )
        found = {name: _classes(getattr(manager.hook, name)(), name) for name in used}
        for name, classes in found.items():
            for cls in classes:
                self.offers[_HOOKS[name]].setdefault(cls.name, {})[cls] = owner

    def find(self, kind: str, name: str) -> type[Component]:
        """The class that a strategy means by `use = name`."""
        claims = self.offers[kind].get(name, {})
        if len(claims) > 1:
            owners = " and ".join(f"{cls.__name__} of {owner}" for cls, owner in claims.items())
            raise StrategyError(f"The {kind} {name!r} is offered by both {owners}. Rename one.")
        if not claims:
            failed = "".join(f" Plugin {k} failed to load: {v}" for k, v in self.broken.items())
            raise StrategyError(
                f"There is no {kind} {name!r}. {suggest(name, self.offers[kind])}{failed}"
            )
        return next(iter(claims))


def _classes(answers: list[object], hook: str) -> list[type[Component]]:
    """What a hook returned, checked. pluggy leaves out an answer of None."""
    base = KINDS[_HOOKS[hook]]
    classes: list[Any] = []
    for answer in answers or [None]:
        if not isinstance(answer, Iterable) or isinstance(answer, Component):
            raise StrategyError(f"{hook} must return a list of classes, not {answer!r}.")
        classes += answer
    for cls in classes:
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise StrategyError(
                f"{hook} must return subclasses of qframe.{base.__name__}, not {cls!r}."
            )
        if not isinstance(getattr(cls, "name", None), str):
            raise StrategyError(f'{cls.__name__} needs a name with no type, as in: name = "mine"')
        if inspect.isabstract(cls):
            missing = listing(sorted(cls.__abstractmethods__))
            raise StrategyError(f"{cls.__name__} must define {missing}.")
    return classes


def _import_file(path: Path) -> ModuleType:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its helper modules, here and in workers
    module = ModuleType(f"qframe_plugin_file_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Compiled afresh: cached bytecode would miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    cloudpickle.register_pickle_by_value(module)
    return module


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, StrategyError) else f"{type(error).__name__}: {error}"


def _line_in(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f", line {lines[-1]}" if lines else ""
