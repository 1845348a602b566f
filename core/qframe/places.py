"""Where qframe keeps things on disk."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`QFRAME_CACHE_DIR`, or the platform's cache folder."""
    return Path(os.environ.get("QFRAME_CACHE_DIR") or platformdirs.user_cache_dir("qframe"))
