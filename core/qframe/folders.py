"""Output folders that appear whole or not at all, and never replace a file of the user's."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from qframe.drafts import draft_in
from qframe.errors import QframeError, listing

FORMAT_VERSION = 1
RECORD = "run.json"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def fresh_folder(name: str) -> Path:
    """A new path under `runs/`. Runs that start in the same second get different ones."""
    return Path("runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that cannot be written, or holds anything but qframe's unchanged output."""
    try:
        target = folder.resolve()
        if target.exists():
            _check_ours(folder)
        parent = next(path for path in target.parents if path.exists())
        if not parent.is_dir():
            raise QframeError(f"Cannot write {folder}: {parent} is a file. Choose another --out.")
        with draft_in(parent) as trial:
            (trial / target.relative_to(parent)).mkdir(parents=True)
    except OSError as error:
        raise QframeError(
            f"Cannot write {folder}: {error.strerror or error}. Choose another --out."
        ) from error


def _check_ours(folder: Path) -> None:
    if not folder.is_dir():
        raise QframeError(f"{folder} is a file. Give --out a folder that is new or empty.")
    if folder.resolve() == Path.cwd():
        raise QframeError("--out cannot be the current folder. Name a new one, such as runs/first.")
    if folder.resolve().is_mount():
        raise QframeError(f"{folder} is a mount point. Give --out a new folder inside it.")
    try:
        record = json.loads((folder / RECORD).read_bytes())
        ours = dict(record["files"]) if "format_version" in record else {}
    except (OSError, ValueError, KeyError, TypeError):
        ours = {}
    foreign = [
        path.name
        for path in sorted(folder.iterdir())
        if path.name not in _DESKTOP_LITTER
        and not (ours and path.name == RECORD)
        and not (path.name in ours and path.is_file() and ours[path.name] == _checksum(path))
    ]
    if foreign:
        raise QframeError(
            f"{folder} holds files that qframe did not write, or that were edited since: "
            f"{listing(foreign, 5)}. Nothing was changed. Choose another --out, or move them."
        )


@contextmanager
def writing(folder: Path, record: Mapping[str, Any]) -> Iterator[Path]:
    """Yield a draft folder to fill. It takes the place of `folder` when the block succeeds.

    `record` is stored as `run.json`, with the format version and each file's checksum.
    """
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_in(target.parent) as private:
            draft, retired = private / "new", private / "old"
            draft.mkdir()
            yield draft
            files = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
            write_json(draft / RECORD, {"format_version": FORMAT_VERSION, **record, "files": files})
            try:
                if target.exists():
                    _check_ours(folder)
                    target.rename(retired)
                draft.rename(target)
            finally:
                if retired.exists() and not target.exists():
                    retired.rename(target)
    except OSError as error:
        raise QframeError(
            f"Cannot write {folder}: {error.strerror or error}. Fits that were cached are kept."
        ) from error


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write strict JSON."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", "utf-8")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write a frame without its index. Text that a spreadsheet would run gets a leading quote."""

    def as_text(cell: Any) -> Any:
        risky = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
        return f"'{cell}" if risky else cell

    text = frame.select_dtypes(exclude=["number", "datetime", "bool"]).columns
    safe = frame.assign(**{name: frame[name].astype(object).map(as_text) for name in text})
    safe.rename(columns=as_text).to_csv(path, index=False, lineterminator="\n")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
