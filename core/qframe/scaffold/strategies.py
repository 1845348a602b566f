"""Copying the bundled strategies."""

from pathlib import Path

from qframe.errors import QframeError


def write_strategies(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return the files written, and those left alone because the user has changed them."""
    written, kept = [], []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for source in sorted(_bundled().glob("*.toml")):
            target = folder / source.name
            if not target.exists():
                target.write_bytes(source.read_bytes())
                written.append(target)
            elif target.read_bytes() != source.read_bytes():
                kept.append(target)
    except OSError as error:
        raise QframeError(f"Cannot write {error.filename}: {error.strerror}.") from error
    return written, kept


def _bundled() -> Path:
    """A wheel has them beside this file. An editable install reads the checkout's own."""
    here = Path(__file__).resolve()
    packaged = here.with_name("bundled")
    return packaged if packaged.is_dir() else here.parents[3] / "strategies"
