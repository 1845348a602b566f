"""Finding components: installed plugins, and local files named on the command line."""

import inspect
import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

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
from qframe.errors import StrategyError, suggest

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
                registry.broken[owner] = f"{type(error).__name__}: {error}"
        for file in plugin_files:
            try:
                registry.add(_import_file(Path(file).resolve()), str(file))
            except Exception as error:
                where = _line_in(error, Path(file).resolve())
                raise StrategyError(f"{file}{where}: {type(error).__name__}: {error}") from error
        return registry

    def add(self, plugin: object, owner: str) -> None:
        """Take all of one plugin's components, or none if it is faulty."""
        manager = pluggy.PluginManager("qframe")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        used = [hook.name for hook in manager.get_hookcallers(plugin) or ()]
        for name in set(used) - set(_HOOKS):
            raise TypeError(f"{name} is not a hook. {suggest(name, _HOOKS)}")
        manager.check_pending()
        if not used:
            raise TypeError("it has no register_* function marked with @qframe.hookimpl")
        found = [
            (_HOOKS[name], _checked(cls, name))
            for name in used
            for classes in getattr(manager.hook, name)()
            for cls in classes
        ]
        for kind, cls in found:
            self.offers[kind].setdefault(cls.name, {})[cls] = owner

    def find(self, kind: str, name: str) -> type[Component]:
        """The class that a strategy means by `use = name`."""
        claims = self.offers[kind].get(name, {})
        if len(claims) > 1:
            owners = " and ".join(claims.values())
            raise StrategyError(f"The {kind} {name!r} is offered by both {owners}. Rename one.")
        if not claims:
            failed = "".join(f" Plugin {k} failed to load: {v}" for k, v in self.broken.items())
            raise StrategyError(
                f"There is no {kind} {name!r}. {suggest(name, self.offers[kind])}{failed}"
            )
        return next(iter(claims))


def _checked(cls: object, hook: str) -> type[Component]:
    base = KINDS[_HOOKS[hook]]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise TypeError(f"{hook} must return subclasses of qframe.{base.__name__}, not {cls!r}")
    if not isinstance(getattr(cls, "name", None), str):
        raise TypeError(f'{cls.__name__} needs a name, as in: name = "my_component"')
    if inspect.isabstract(cls):
        raise TypeError(f"{cls.__name__} must define {', '.join(sorted(cls.__abstractmethods__))}")
    return cls


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"qframe_plugin_file_{path.stem.replace('.', '_')}", path)
    if not (path.is_file() and spec and spec.loader):
        raise FileNotFoundError("there is no such Python file")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its helper modules, here and in workers
    module = sys.modules[spec.name] = module_from_spec(spec)
    # Compiled afresh: cached bytecode would miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    cloudpickle.register_pickle_by_value(module)
    return module


def _line_in(error: Exception, path: Path) -> str:
    where, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == str(path):
            where = f", line {trace.tb_lineno}"
        trace = trace.tb_next
    return where
