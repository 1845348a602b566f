"""Matching other sources' names to the priced assets."""

import re
from collections import Counter
from collections.abc import Callable, Sequence


def name_finder(assets: Sequence[str]) -> Callable[..., int]:
    """Gives the position of the first known one of some names, or -1. BRK/B and brk.b meet."""
    spellings = Counter(map(_loose, assets))
    lookup = {_loose(a): i for i, a in enumerate(assets) if spellings[_loose(a)] == 1}
    lookup |= {asset: i for i, asset in enumerate(assets)}
    return lambda *names: next(
        (lookup[key] for name in names for key in (name, _loose(name)) if key in lookup), -1
    )


def _loose(name: str) -> str:
    return re.sub(r"[/.\- ]", ".", name.strip().casefold())
