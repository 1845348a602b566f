"""Merging a strategy file with the files it extends and the command line's overrides."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qframe.errors import StrategyError

Key = tuple[str | int, ...]
MAX_FILE_BYTES = 1_000_000


@dataclass
class Layers:
    """A strategy's tables, and the file that each value came from (None for an override)."""

    tables: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, Path | None] = field(default_factory=dict)

    def read(self, path: Path, children: tuple[Path, ...] = ()) -> None:
        """Lay a file over what it extends."""
        if path.resolve() in [child.resolve() for child in children]:
            raise StrategyError(f"{children[-1]}: extends: {path} leads back to this file.")
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise StrategyError(f"{path}: over 1 MB, so this is not a strategy file.")
            tables = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            where = f"{children[-1]}: extends: " if children else ""
            hint = "" if children else " `qframe init` writes the bundled strategies."
            raise StrategyError(f"{where}Cannot read {path}: {error.strerror}.{hint}") from None
        except UnicodeDecodeError:
            raise StrategyError(f"{path}: not UTF-8 text. Save the file as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            hint = " Put a Windows path in single quotes." if "\\" in path.read_text() else ""
            raise StrategyError(f"{path}: not valid TOML: {error}.{hint}") from None
        if "extends" in tables:
            parent = tables.pop("extends")
            if not isinstance(parent, str):
                raise StrategyError(f'{path}: extends: write one file name, as in "base.toml".')
            self.read(path.parent / parent, (*children, path))
        self._forget_grid(tables)
        self._merge(self.tables, tables, (), path)

    def override(self, changes: Mapping[str, Any]) -> None:
        """Set dotted keys; None removes one. A new `use` goes first, as it empties its table."""
        for dotted in sorted(changes, key=lambda key: not key.endswith(".use")):
            self._set(dotted, changes[dotted])

    def origin(self, key: Key, default: Path) -> Path | None:
        """Where a key, or else the nearest table around it, was written."""
        around = (key[:depth] for depth in range(len(key), 0, -1))
        return next((self.origins[k] for k in around if k in self.origins), default)

    def _set(self, dotted: str, value: Any) -> None:
        parts = dotted.split(".")
        holder: Any = self.tables
        key: Key = ()
        step: Any
        while True:
            step = _position(holder, parts, dotted) if isinstance(holder, list) else parts.pop(0)
            if not parts:
                break
            if isinstance(holder, dict) and step not in holder:
                if value is None:
                    return
                holder[step] = [] if not key and step in ("features", "costs") else {}
            holder, key = holder[step], (*key, step)
            if not isinstance(holder, dict | list):
                raise StrategyError(f"--set {dotted}: {dot(key)} is a value, not a table.")
        if key == ("model",):
            self._forget_grid({"model": {step: value}})
            self.tables.get("tune", {}).get("grid", {}).pop(step, None)  # a set option is not tuned
        if value is None:
            if isinstance(holder, list) or step in holder:
                del holder[step]
        elif isinstance(holder, list):
            holder[step] = value
            self._record(value, (*key, step), None)
        else:
            self._merge(holder, {step: value}, key, None)

    def _forget_grid(self, new: dict[str, Any]) -> None:
        """A grid belongs to one model, and is replaced whole."""
        model, tune = new.get("model"), new.get("tune")
        if isinstance(model, dict) and _replaces(self.tables.get("model"), model):
            self.tables.pop("tune", None)
        if isinstance(tune, dict) and "grid" in tune and isinstance(self.tables.get("tune"), dict):
            self.tables["tune"].pop("grid", None)

    def _merge(self, old: dict[Any, Any], new: dict[Any, Any], key: Key, file: Path | None) -> None:
        if _replaces(old, new):
            old.clear()
            self._record(old, key, file)
        for name, value in new.items():
            if isinstance(value, dict) and isinstance(old.get(name), dict):
                self._merge(old[name], value, (*key, name), file)
            else:
                old[name] = value
                self._record(value, (*key, name), file)

    def _record(self, value: Any, key: Key, file: Path | None) -> None:
        self.origins = {k: v for k, v in self.origins.items() if k[: len(key)] != key} | {key: file}
        if isinstance(value, dict | list):
            for name, item in value.items() if isinstance(value, dict) else enumerate(value):
                self._record(item, (*key, name), file)


def dot(key: Key) -> str:
    """A key as users write it."""
    return ".".join(map(str, key))


def parse_value(text: str) -> Any:
    """A value from the command line: TOML if it reads as such, else text. Empty is None."""
    try:
        return tomllib.loads(f"value = {text}")["value"] if "#" not in text else text
    except tomllib.TOMLDecodeError:
        return text or None


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` arguments."""
    changes = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise StrategyError(f"--set {assignment}: write key=value, as in model.members=3.")
        changes[key.strip()] = parse_value(text)
    return changes


def _replaces(old: Any, new: dict[str, Any]) -> bool:
    return isinstance(old, dict) and "use" in old and new.get("use", old["use"]) != old["use"]


def _position(tables: list[Any], parts: list[str], dotted: str) -> int:
    """Take the entry that a key names: by number, by `use`, or the only one there is."""
    uses = [table.get("use") if isinstance(table, dict) else None for table in tables]
    if parts[0].isdecimal() and int(parts[0]) <= len(tables):
        if int(parts[0]) == len(tables):
            tables.append({})
        return int(parts.pop(0))
    if uses.count(parts[0]) == 1:
        return uses.index(parts.pop(0))
    if len(tables) == 1 and len(parts) == 1:
        return 0
    entries = ", ".join(f"{i} ({use})" for i, use in enumerate(uses)) or "none yet; 0 adds one"
    raise StrategyError(f"--set {dotted}: name an entry by its number. The entries are: {entries}.")
