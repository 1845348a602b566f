"""What a model is given: scaled features, and labels for training rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qframe.arrays import Floats, Ints, ReadOnly

Task = Literal["regression", "classification"]
_ALL = slice(None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Inputs(ReadOnly):
    """The rows to learn from or predict, within a block that also holds their history.

    The block is sorted by asset, then time, with no row left out between an asset's first and
    last. What a model gives for block row `r` may depend on rows `r - lookback + 1` to `r` of the
    same asset, and on nothing below. `windows` and `table` keep to that.
    """

    values: Floats
    """Block rows x numeric features, float32, scaled on the training rows; 0 where missing."""
    names: tuple[str, ...]
    codes: Ints
    """Block rows x categorical features; 0 is missing, or unseen in training."""
    vocabulary_sizes: tuple[int, ...]
    """For each categorical feature, its highest code plus one."""
    depth: Ints
    """For each block row, how many rows of the same asset lie above it."""
    rows: Ints
    """The block rows to learn from or predict, ascending."""
    time: Ints
    """The decision mark of each of `rows`."""
    lookback: int

    def __len__(self) -> int:
        return len(self.rows)

    def windows(self, which: Ints | slice = _ALL) -> Floats:
        """Batch x lookback x features for `rows[which]`, oldest first, zero before the listing."""
        rows = self.rows[which]
        back = np.arange(self.lookback - 1, -1, -1)
        if self.lookback <= len(self.values):  # then a window is one stretch of memory
            stretches = sliding_window_view(self.values, self.lookback, axis=0).swapaxes(1, 2)
            windows: Floats = stretches[np.maximum(rows - back[0], 0)]
        else:
            windows = np.empty((len(rows), self.lookback, self.values.shape[1]), self.values.dtype)
        young = np.flatnonzero(self.depth[rows] < back[0])
        listed = back <= self.depth[rows[young], None]
        gathered = self.values.take(rows[young, None] - back, axis=0, mode="clip")
        windows[young] = gathered * listed[:, :, None]
        return windows

    def table(self, which: Ints | slice = _ALL) -> Floats:
        """Batch x columns for `rows[which]`: the flattened window, then categories one-hot."""
        codes = self.codes[self.rows[which]]
        flat = self.windows(which).reshape(len(codes), self.lookback * len(self.names))
        one_hot = [codes[:, [i]] == np.arange(1, n) for i, n in enumerate(self.vocabulary_sizes)]
        return np.hstack([flat, *one_hot], dtype=np.float32) if one_hot else flat


def _ignore(done: float) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingSet(ReadOnly):
    """One fold's training rows, and the purged tail held back for early stopping."""

    inputs: Inputs
    labels: Floats
    """One for each of `inputs.rows`, float32, in the label's own units; never missing."""
    validation: Inputs
    """Rows of the same block. There are none unless the model asks with `validation_share`."""
    validation_labels: Floats
    task: Task
    """Classification labels are 0 or 1, and the prediction is the probability of 1."""
    progress: Callable[[float], None] = _ignore
    """Call it with the share of the fit that is done, to move the progress bar."""
