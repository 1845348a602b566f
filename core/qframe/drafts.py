"""Hidden folders in which output is prepared, so that it can appear whole with one rename."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX = ".qframe-draft-"
_ABANDONED_AFTER = 3600
"""Seconds. A draft lives for a few, unless its run is killed."""


@contextmanager
def draft_in(parent: Path) -> Iterator[Path]:
    """A folder that lasts for the block. Those that killed runs left in `parent` are removed."""
    for leftover in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(leftover)
    with TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as draft:
        yield Path(draft)
