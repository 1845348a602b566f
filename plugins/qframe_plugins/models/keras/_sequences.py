"""Cuts rows into sequences in which neighbouring labels share their history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qframe import Bools, Floats, Inputs, Ints, run_starts


@dataclass(frozen=True)
class Batch:
    """Sequences x steps x features, and sequences x labels for their last steps."""

    sequences: Floats
    labels: Floats
    labelled: Bools
    """False on a step that is history only, and in the padding of a last, short batch."""

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.labelled))


class Sequences:
    """Each row of `inputs` in exactly one sequence of `lookback - 1 + n` steps.

    An asset's rows are cut into runs of n from its last, so no sequence reaches past that row.
    Windows are gathered batch by batch. With n = 1, sequence i is the window of row i.
    """

    def __init__(self, inputs: Inputs, labels: Floats, n: int) -> None:
        rows = inputs.rows
        starts = run_starts(rows - inputs.depth[rows])
        sizes = np.diff(starts, append=len(rows))
        from_end = (np.repeat(rows[starts + sizes - 1], sizes) - rows) % n
        firsts = run_starts(rows + from_end)
        sequence = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(rows)))
        self._labels = np.zeros((len(firsts), n), np.float32)
        self._labelled = np.zeros((len(firsts), n), bool)
        self._labels[sequence, n - 1 - from_end] = labels
        self._labelled[sequence, n - 1 - from_end] = True
        ends, time = (rows + from_end)[firsts], inputs.time[firsts]
        self._numbers = replace(inputs, rows=ends, time=time, lookback=inputs.lookback - 1 + n)
        self._codes = replace(self._numbers, values=inputs.codes)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self._labels)

    def by_date(self) -> Ints:
        """The sequences in order of their first label's date, then of asset."""
        return np.argsort(self._numbers.time, kind="stable")

    def batches(self, size: int, order: Ints | None = None) -> Iterator[Batch]:
        """Batches of `size` sequences. All have one shape, so that XLA compiles once."""
        order = np.arange(len(self)) if order is None else order
        padded = np.pad(order, (0, -len(order) % size))
        for start in range(0, len(order), size):
            which = padded[start : start + size]
            labelled = self._labelled[which]
            labelled[len(order) - start :] = False
            yield Batch(self._windows(which), self._labels[which], labelled)

    def _windows(self, which: Ints) -> Floats:
        numbers, sizes = self._numbers.windows(which), self._codes.vocabulary_sizes
        if not sizes:
            return numbers
        codes = self._codes.windows(which)
        one_hot = [codes[..., [i]] == np.arange(1, size) for i, size in enumerate(sizes)]
        return np.concatenate([numbers, *one_hot], axis=-1, dtype=np.float32)


def width(inputs: Inputs) -> int:
    """How many numbers a step holds: the numeric features, then the categories one-hot."""
    return len(inputs.names) + sum(size - 1 for size in inputs.vocabulary_sizes)
