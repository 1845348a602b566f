"""Saying which component a failure came from."""

from collections.abc import Iterator
from contextlib import contextmanager

from qframe.components.base import Component
from qframe.errors import QframeError


@contextmanager
def blame(key: str, component: Component) -> Iterator[None]:
    """Prefix a user's mistake with the component's key; attach it to any other error as a note."""
    try:
        yield
    except QframeError as error:
        error.args = (f"{key} ({component.name}): {error}",)
        raise
    except Exception as error:
        error.add_note(f"Raised by {key} ({component.name}).")
        raise
