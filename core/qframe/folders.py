"""Output folders that appear whole or not at all, and never replace a file of the user's."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from qframe.errors import QframeError, listing

FORMAT_VERSION = 1
RECORD = "run.json"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def fresh_folder(name: str) -> Path:
    """A path under `runs/` that is not yet taken."""
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path("runs", f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return next(path for path in paths if not path.exists())


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but qframe's own unchanged output."""
    if not folder.exists():
        parent = next(path for path in folder.resolve().parents if path.exists())
        if not parent.is_dir():
            raise QframeError(f"Cannot write {folder}: {parent} is a file. Choose another --out.")
        return
    if not folder.is_dir():
        raise QframeError(f"{folder} is a file. Give --out a folder that is new or empty.")
    if folder.resolve() == Path.cwd():
        raise QframeError("--out cannot be the current folder. Name a new one, such as runs/first.")
    try:
        ours = dict(json.loads((folder / RECORD).read_bytes())["files"])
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
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    retired = draft.with_suffix(".old")
    try:
        draft.mkdir(parents=True)
        yield draft
        files = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
        write_json(draft / RECORD, {"format_version": FORMAT_VERSION, **record, "files": files})
        check_replaceable(folder)
        if target.exists():
            target.rename(retired)
        draft.rename(target)
    except OSError as error:
        raise QframeError(
            f"Cannot write {folder}: {error.strerror or error}. Fits that were cached are kept."
        ) from error
    finally:
        if retired.exists() and not target.exists():
            retired.rename(target)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(retired, ignore_errors=True)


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
