"""Hashes of content, for cache keys and for `run.json`."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd


def digest(*values: Any) -> str:
    """A SHA-256 of arrays, frames, dataclasses, containers and plain values."""
    hasher = hashlib.sha256()

    def add(value: Any) -> None:
        if isinstance(value, np.ndarray) and value.dtype != object:
            hasher.update(f"<{value.dtype}{value.shape}>".encode())
            hasher.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif isinstance(value, pd.DataFrame | pd.Series):
            add([list(pd.DataFrame(value).columns), pd.util.hash_pandas_object(value).to_numpy()])
        elif is_dataclass(value):
            add({field.name: getattr(value, field.name) for field in fields(value)})
        elif isinstance(value, Mapping):
            add(list(value.items()))
        elif isinstance(value, list | tuple | np.ndarray):
            hasher.update(f"[{len(value)}]".encode())
            for item in value:
                add(item)
        else:
            hasher.update(f"{value!r},".encode())

    add(values)
    return hasher.hexdigest()
