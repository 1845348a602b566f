"""Turning a strategy file into a `Strategy`, with every mistake reported at once."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from qframe.components.base import Options
from qframe.errors import StrategyError, suggest
from qframe.layers import Key, Layers, dot
from qframe.mistakes import explain
from qframe.registry import LISTED, SINGLE, Registry
from qframe.settings import SETTINGS
from qframe.strategy import Strategy, validate


def load_strategy(
    path: str | Path,
    *,
    set: Mapping[str, Any] | None = None,
    plugin_files: Iterable[str | Path] = (),
    registry: Registry | None = None,
) -> Strategy:
    """Read and validate a strategy file.

    `set` overrides dotted keys as `--set` does, with None to remove one. `plugin_files` are local
    Python files that offer further components.
    """
    layers = Layers()
    layers.read(Path(path))
    layers.override(set or {})
    return _Reader(Path(path), layers, registry or Registry.discover(plugin_files)).strategy()


class _Reader:
    def __init__(self, path: Path, layers: Layers, registry: Registry) -> None:
        self.path, self.layers, self.registry = path, layers, registry
        self.problems: list[str] = []

    def strategy(self) -> Strategy:
        tables = {"title": self.path.stem, "data": {}, "features": [], **self.layers.tables}
        parts = {name: self._part(name, value) for name, value in tables.items()}
        for name in SINGLE.keys() - tables.keys():
            choices = ", ".join(self.registry.offers[SINGLE[name]])
            self._complain(
                (name,), f"missing. Add a [{name}] table whose `use` is one of: {choices}."
            )
        try:
            if not self.problems:
                return Strategy.model_validate(parts, strict=True)
        except ValidationError as error:
            for detail in error.errors():
                for line in explain(detail, Strategy).splitlines():
                    self._complain(detail["loc"], line)
        raise StrategyError("\n".join(self.problems))

    def _part(self, name: str, value: Any) -> Any:
        if name in SETTINGS:
            return self._options(SETTINGS[name], value, (name,))
        if name in SINGLE:
            return self._component(SINGLE[name], value, (name,))
        if name in LISTED and isinstance(value, list):
            return tuple(self._component(LISTED[name], v, (name, i)) for i, v in enumerate(value))
        if name == "data" and isinstance(value, dict):
            return {k: self._component("data source", v, (name, k)) for k, v in value.items()}
        if name in LISTED:
            self._complain((name,), f"write each entry under [[{name}]], with double brackets.")
        elif name not in Strategy.model_fields:
            known = [*Strategy.model_fields, "extends"]
            self._complain((name,), f"unknown key. {suggest(name, known)}")
        return value

    def _component(self, kind: str, table: Any, key: Key) -> Options | None:
        if not isinstance(table, dict) or not isinstance(table.get("use"), str):
            choices = ", ".join(self.registry.offers[kind])
            self._complain(key, f"must be a table whose `use` names a {kind}: {choices}.")
            return None
        try:
            cls = self.registry.find(kind, table["use"])
        except StrategyError as error:
            self._complain((*key, "use"), str(error))
            return None
        options = {name: value for name, value in table.items() if name != "use"}
        for name, value in options.items():
            if name in cls.model_fields and _is_location(cls, name):
                options[name] = self._locate(value, (*key, name))
        return self._options(cls, options, key)

    def _options(self, cls: type[Options], table: Any, key: Key) -> Options | None:
        if not isinstance(table, dict):
            self._complain(key, f"must be a table: [{dot(key)}].")
            return None
        frames = any(isinstance(value, pd.DataFrame | pd.Series) for value in table.values())
        try:
            if frames:  # they come from Python, and have no JSON form
                return cls.model_validate(table)
            return validate(cls, table)
        except ValidationError as error:
            first_of_each = {detail["loc"][:1]: detail for detail in reversed(error.errors())}
            for field, detail in reversed(first_of_each.items()):
                self._complain((*key, *field), explain(detail, cls))
        return None

    def _locate(self, value: Any, key: Key) -> Any:
        if isinstance(value, list):
            return [self._locate(item, key) for item in value]
        if not isinstance(value, str | Path) or str(value).startswith("sample:"):
            return value
        origin = self.layers.origin(key, self.path)
        folder, path = (origin.parent if origin else Path()).resolve(), Path(value).expanduser()
        is_pattern = glob.escape(str(path)) != str(path) and not (folder / path).exists()
        return str(
            Path(glob.escape(str(folder))) / path if is_pattern else (folder / path).resolve()
        )

    def _complain(self, key: Key, message: str) -> None:
        origin = self.layers.origin(key, self.path)
        where = f"{origin}: " if origin else "--set "
        self.problems.append(f"{where}{dot(key)}: {message}" if key else f"{where}{message}")


def _is_location(cls: type[Options], name: str) -> bool:
    """Whether `Location` or `Path` appears anywhere in an option's type."""
    return any(mark in repr(cls.model_fields[name]) for mark in ("'format': 'path'", "Path"))
