"""Finished fits and predictions on disk, under keys made of content."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from qframe.drafts import draft_in
from qframe.errors import QframeError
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
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft_in(self.folder) as draft:
                (draft / key).write_bytes(hashlib.sha256(content).digest() + content)
                (draft / key).replace(path)
        except OSError as error:
            self.failure = error

    def sizes(self) -> dict[str, tuple[int, int]]:
        """The number of files and of bytes in each part."""
        parts: dict[str, list[int]] = {}
        for file in sorted(self.folder.glob("[!.]*/**/*")):
            with suppress(OSError):  # another run may be clearing it
                if file.is_file():
                    part = file.relative_to(self.folder).parts[0]
                    parts.setdefault(part, []).append(file.stat().st_size)
        return {name: (len(sizes), sum(sizes)) for name, sizes in parts.items()}

    def clear(self) -> None:
        """Remove every entry."""
        try:
            if self.folder.exists():
                shutil.rmtree(self.folder)
        except OSError as error:
            raise QframeError(f"Cannot clear {self.folder}: {error}") from error

    def _path(self, part: str, key: str) -> Path:
        return self.folder / part / key
