"""A fold's rows as windows with labels, gathered into tensors one batch at a time."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from qframe import Floats, Inputs, Ints, run_starts


def gather(inputs: Inputs, which: Ints, device: torch.device) -> tuple[Tensor, Tensor]:
    """The windows of values and of codes for members x batch positions in `inputs.rows`."""
    shape = (*which.shape, inputs.lookback)

    def windows(block: Inputs) -> Tensor:
        tensor = torch.from_numpy(block.windows(which.ravel()))
        return tensor.view(*shape, tensor.shape[-1]).to(device)

    values = windows(inputs)
    if not inputs.vocabulary_sizes:
        return values, values[..., :0]
    return values, windows(replace(inputs, values=inputs.codes))  # type: ignore[arg-type]


def sequences(inputs: Inputs, labels: Floats) -> tuple[Inputs, Floats]:
    """Cover the rows with as few windows as possible, counting back from each asset's last.

    Returns the windows' last rows, and their labels as windows x steps, NaN at a step that is only
    context. An asset's last row is at the last step, which is where predictions are read.
    """
    rows, depth = inputs.rows, inputs.depth[inputs.rows]
    steps = min(inputs.lookback, int(depth.max()) + 1)
    starts = run_starts(rows - depth)
    sizes = np.diff(starts, append=len(rows))
    from_end = (np.repeat(rows[starts + sizes - 1], sizes) - rows) % steps
    ends, first, window = np.unique(rows + from_end, return_index=True, return_inverse=True)
    placed = np.full((len(ends), steps), np.nan, np.float32)
    placed[window, steps - 1 - from_end] = labels
    return replace(inputs, rows=ends, time=inputs.time[first], lookback=steps), placed
