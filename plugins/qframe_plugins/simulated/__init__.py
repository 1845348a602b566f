"""A made-up market, written in the vendors' own layouts on first use.

docs/simulated-market.md describes it and its planted signals.
"""

import hashlib
import tempfile
from pathlib import Path

import qframe
from qframe_plugins.simulated._layouts import LAYOUTS
from qframe_plugins.simulated._market import simulate

NO_SIGNAL = "no-signal/"


def sample_path(name: str) -> Path:
    """The file that a strategy calls `sample:NAME`, written now if this is its first use.

    `no-signal/NAME` is the same market with every planted signal off.
    """
    plain = name.removeprefix(NO_SIGNAL)
    if plain not in LAYOUTS:
        raise qframe.DataError(
            f"The simulated market has no file {name!r}. {qframe.suggest(plain, LAYOUTS)} "
            f"Write {NO_SIGNAL} before a name to switch the planted signals off."
        )
    path = qframe.cache_folder() / "samples" / _version() / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as private:
            draft = Path(private, plain)
            draft.write_bytes(LAYOUTS[plain](simulate(planted=name == plain)))
            draft.replace(path)
    return path


def _version() -> str:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(source).hexdigest()[:12]
