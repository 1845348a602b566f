"""Values and labels as the page and `metrics.json` spell them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

MISSING = "\N{EN DASH}"
_LONGEST = 15
_HEADINGS = {"r2": "R\N{SUPERSCRIPT TWO}", "rmse": "RMSE", "t": "t"}


def plain(value: Any) -> bool | int | float | str | None:
    """A cell as strict JSON can hold it."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int | str):
        return value
    return None if pd.isna(value) is True else name_of(value)


def spell(value: Any, spec: str) -> str:
    """A cell as text. A number too long to read is given with an exponent."""
    value = plain(value)
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    text = format(round(value) if spec.endswith("d") else value, spec)
    if len(text) > _LONGEST:
        return f"{value * 100:.2e}%" if spec.endswith("%") else f"{value:.2e}"
    return re.sub(r"^-(?=[0.]+%?$)", "", text)


def name_of(label: Any) -> str:
    """A row or column label as text: a date without its time, the levels of a tuple joined."""
    if isinstance(label, tuple):
        return ", ".join(map(name_of, label))
    if isinstance(label, pd.Timestamp | np.datetime64):
        return str(pd.Timestamp(label).date())
    return str(label)


def heading(column: Any) -> str:
    """A table's column in words: `base_rate` in `metrics.json` is "Base rate" on the page."""
    name = name_of(column)
    if re.fullmatch(r"[a-z][a-z0-9_]*", name):
        return _HEADINGS.get(name, name.replace("_", " ").capitalize())
    return name


def distinct(labels: Iterable[Any]) -> list[str]:
    """Labels as keys: a repeat gets its number, so that it hides nothing."""
    seen: Counter[str] = Counter()
    keys = []
    for name in map(name_of, labels):
        seen[name] += 1
        keys.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return keys


def bar_word(per_year: int) -> str:
    """What one bar is called."""
    return {12: "month", 52: "week"}.get(per_year, "day")


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 day" or "1,200 days"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
