"""Strategy files and a grid of keys, laid out as variants and validated before any work."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from qframe.components.model import Signal
from qframe.errors import StrategyError, listing
from qframe.layers import parse_value
from qframe.registry import Registry
from qframe.settings import MAX_GRID
from qframe.strategy import Strategy
from qframe.strategy_file import load_strategy

Grid = Mapping[str, Collection[Any]]
_MOST_PROBLEMS = 10
_TOKEN = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')|[\[\]{},]""")


@dataclass(frozen=True, eq=False)
class Variant:
    """One line of the comparison: a strategy file with one choice from the grid, or a folder."""

    name: str
    source: Path
    choice: dict[str, str]
    """The value of each varied key, as text."""
    strategies: tuple[Strategy, ...] = ()
    """One for each seed; none for a finished run folder."""


def parse_grid(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """Read `key=a,b` arguments. A comma inside quotes, an array or a table does not split."""
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise StrategyError(f"--vary {assignment}: write key=a,b, as in portfolio.k=5,10.")
        if key in grid:
            raise StrategyError(f"--vary {key}: given twice. List all its values in one --vary.")
        depth, cuts = 0, [-1]
        for token in _TOKEN.finditer(text):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if token[0] == "," and not depth:
                cuts.append(token.start())
        if depth:
            raise StrategyError(f"--vary {assignment}: its brackets do not match.")
        parts = zip(cuts, [*cuts[1:], len(text)], strict=True)
        grid[key] = [parse_value(text[cut + 1 : stop].strip()) for cut, stop in parts]
    return grid


def lay_out(
    sources: Sequence[Path], grid: Grid, changes: Mapping[str, Any], seeds: int, registry: Registry
) -> list[Variant]:
    """Every variant, in the order given. All their mistakes are reported together."""
    _check_request(sources, grid, changes, seeds)
    keys = _short_names({key: key.rpartition(".")[2] for key in grid})
    names = _short_names({s: s.resolve().name if s.is_dir() else s.stem for s in sources})
    variants: list[Variant] = []
    problems: dict[str, None] = {}
    for source, name in names.items():
        if source.is_dir():
            variants.append(Variant(name, source, {}))
            continue
        for values in product(*grid.values()):
            chosen = dict(zip(grid, values, strict=True))
            try:
                strategy = load_strategy(
                    source, set=deepcopy({**changes, **chosen}), registry=registry
                )
            except StrategyError as error:
                lines = str(error).splitlines()
                problems |= dict.fromkeys(_locate(line, source, grid) for line in lines)
                continue
            choice = {key: _spell(value) for key, value in chosen.items()}
            parts = [name] * (len(sources) > 1 or not grid)
            parts += [f"{keys[key]}={text}" for key, text in choice.items()]
            variants.append(Variant(", ".join(parts), source, choice, _seeded(strategy, seeds)))
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        shown = list(problems)[:_MOST_PROBLEMS] + [f"... and {more:,} more."] * (more > 0)
        raise StrategyError("\n".join(shown))
    return variants


def _check_request(
    sources: Sequence[Path], grid: Grid, changes: Mapping[str, Any], seeds: int
) -> None:
    files = sum(not source.is_dir() for source in sources)
    if not sources:
        raise StrategyError("Name at least one strategy file or run folder.")
    if twice := _repeats(str(source.resolve()) for source in sources):
        raise StrategyError(f"{listing(twice)}: named twice.")
    if not files and (grid or changes or seeds > 1):
        raise StrategyError(
            "--vary, --set and --seeds apply to strategy files, and these are finished runs."
        )
    if seeds < 1:
        raise StrategyError(f"--seeds: must be at least 1, not {seeds}.")
    if seeds > 1 and "seed" in grid:
        raise StrategyError("--vary seed and --seeds both choose the seeds. Keep only --seeds.")
    for key, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise StrategyError(f"--vary {key}: give a list of values, not {values!r}.")
        if key in changes:
            raise StrategyError(f"{key}: given to both --set and --vary. Keep one of them.")
    size = files * math.prod(map(len, grid.values())) * seeds + len(sources) - files
    if size > MAX_GRID:
        raise StrategyError(
            f"Files, --vary and --seeds multiply to {size:,} runs; the limit is {MAX_GRID:,}."
        )
    for key, values in grid.items():
        if twice := _repeats(map(_spell, values)):
            raise StrategyError(f"--vary {key}: {listing(twice)} is listed twice.")


def _seeded(strategy: Strategy, seeds: int) -> tuple[Strategy, ...]:
    count = 1 if isinstance(strategy.model, Signal) else seeds
    return tuple(strategy.model_copy(update={"seed": strategy.seed + i}) for i in range(count))


def _short_names(short: Mapping[Any, str]) -> dict[Any, str]:
    """Each thing's short name, or its full one where two would share it."""
    shared = _repeats(short.values())
    return {full: str(full) if name in shared else name for full, name in short.items()}


def _repeats(texts: Iterable[str]) -> list[str]:
    return [text for text, count in Counter(texts).items() if count > 1]


def _spell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "(removed)" if value is None else str(value)


def _locate(problem: str, source: Path, grid: Grid) -> str:
    """Say which file an override does not fit, and that it came from `--vary` if it did."""
    if not problem.startswith("--set "):
        return problem
    key = problem.partition(":")[0].removeprefix("--set ")
    varied = any(key.split(".")[-1] == name.split(".")[-1] for name in grid)
    return f"{source}: {problem.replace('--set', '--vary', 1) if varied else problem}"
