"""Finished fits and predictions on disk, under keys made of content."""

import hashlib
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from qframe.places import cache_folder


class Cache:
    """Entries appear whole and carry a checksum, so a damaged one is only ever a miss."""

    def __init__(self) -> None:
        self.folder = cache_folder()
        self.failure: OSError | None = None
        """Why an entry could not be stored, if one could not. The run goes on without it."""

    def get(self, part: str, key: str) -> bytes | None:
        """An entry's content, or None if it is missing or damaged."""
        try:
            stored = self._path(part, key).read_bytes()
        except OSError:
            return None
        checksum, content = stored[:32], stored[32:]
        return content if hashlib.sha256(content).digest() == checksum else None

    def put(self, part: str, key: str, content: bytes) -> None:
        """Store an entry. Runs that share the cache may store the same one at the same time."""
        path = self._path(part, key)
        partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(path)
        except OSError as error:
            self.failure = error
        finally:
            with suppress(OSError):
                partial.unlink()

    def sizes(self) -> dict[str, tuple[int, int]]:
        """The number of files and of bytes in each part."""
        parts = {
            part.name: [file.stat().st_size for file in part.rglob("*") if file.is_file()]
            for part in sorted(self.folder.glob("*/"))
        }
        return {name: (len(sizes), sum(sizes)) for name, sizes in parts.items()}

    def clear(self) -> None:
        """Remove every entry."""
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _path(self, part: str, key: str) -> Path:
        return self.folder / part / key
