"""Where qframe keeps things on disk."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """A folder of qframe's own inside `QFRAME_CACHE_DIR`, or inside the platform's cache folder."""
    root = os.environ.get("QFRAME_CACHE_DIR") or platformdirs.user_cache_dir("qframe")
    # The root may be a folder that holds the user's files too, which clearing must not touch.
    return Path(root).expanduser() / "qframe-cache"
