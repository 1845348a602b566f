"""Failures that the user can fix, and the wording they share."""

from collections.abc import Iterable
from difflib import get_close_matches


class QframeError(Exception):
    """A failure whose message says it all, so the command line shows no traceback."""

    exit_code = 2


class StrategyError(QframeError):
    """A mistake in a strategy or on the command line."""


class DataError(QframeError):
    """A data file that cannot be read, or does not support the strategy."""


class FitError(QframeError):
    """A fit that diverged, or a worker that died."""

    exit_code = 1


class LookAheadError(QframeError):
    """A component whose past changes when the future is hidden."""

    exit_code = 1


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, counting those past the first `most`."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence or two that give the nearest valid name and what else there is."""
    known = {choice.casefold(): choice for choice in sorted(choices)}
    if not known:
        return "There is nothing to choose from."
    nearest = get_close_matches(name.casefold(), known, n=1)
    guess = f"Did you mean {known[nearest[0]]!r}? " if nearest else ""
    return f"{guess}Choose from: {listing(known.values(), 30)}."
