"""Causal attention for many short sequences with tiny heads, on a CPU.

Torch multiplies one small matrix at a time, and spends longer on the calls than on the sums. Here
the last axis holds "lanes", one for each head of each sequence, and every loop runs along it.
Vectors are steps x size x lanes; weights are queries x keys x lanes.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from qframe import Floats

_compiled: Any = numba.njit(cache=True, fastmath={"contract"})


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """`scaled_dot_product_attention` with `is_causal`, on steps x size x lanes."""
    scores = _Scores.apply(query * query.shape[1] ** -0.5, key)  # type: ignore[no-untyped-call]
    mixed: Tensor = _Mix.apply(scores.softmax(1), value)  # type: ignore[no-untyped-call]
    return mixed


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor) -> Tensor:
        context.save_for_backward(query, key)
        return _run(_dots, query, key, -np.inf)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        query, key = context.saved_tensors
        return _run(_sums, gradient, key, False), _run(_sums, gradient, query, True)


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, value: Tensor) -> Tensor:
        context.save_for_backward(weights, value)
        return _run(_sums, weights, value, False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        weights, value = context.saved_tensors
        gradient = gradient.contiguous()
        return _run(_dots, gradient, value, 0.0), _run(_sums, weights, gradient, True)


def _run(kernel: Any, first: Tensor, second: Tensor, option: float) -> Tensor:
    arrays = (tensor.detach().contiguous().numpy() for tensor in (first, second))
    return torch.from_numpy(kernel(*arrays, option))


@_compiled  # type: ignore[untyped-decorator]
def _dots(left: Floats, right: Floats, future: float) -> Floats:
    """The dot product of `left[i]` and `right[j]` where j <= i, and `future` elsewhere."""
    steps, size, lanes = left.shape
    out = np.empty((steps, steps, lanes), left.dtype)
    for i in range(steps):
        for j in range(steps):
            start = 0.0 if j <= i else future
            for lane in range(lanes):
                out[i, j, lane] = start
            for part in range(size if j <= i else 0):
                for lane in range(lanes):
                    out[i, j, lane] += left[i, part, lane] * right[j, part, lane]
    return out


@_compiled  # type: ignore[untyped-decorator]
def _sums(weights: Floats, vectors: Floats, transposed: bool) -> Floats:
    """The lower triangle of `weights`, or its transpose, times `vectors`."""
    steps, size, lanes = vectors.shape
    out = np.zeros((steps, size, lanes), vectors.dtype)
    for i in range(steps):
        for j in range(i, steps) if transposed else range(i + 1):
            weight = weights[j, i] if transposed else weights[i, j]
            for part in range(size):
                for lane in range(lanes):
                    out[i, part, lane] += weight[lane] * vectors[j, part, lane]
    return out
