"""The network of `_keras.py` again, on Numba kernels: the same numbers, far sooner on a CPU.

Each layer works on 16 sequences, as steps x width x lanes, and keeps what its backward pass needs.
"""

# mypy: allow-untyped-calls
from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from qframe import Floats

from . import _kernels
from ._lanes import LANES
from ._network import Design, Network, loss_and_gradient
from ._sequences import Batch

_RHO, _EPSILON = 0.9, 1e-7
"""The defaults of Keras's RMSprop."""


def _zeros(*shape: int) -> Floats:
    """An array with a last axis of lanes that each fill one cache line, and never straddle two."""
    size = prod(shape) * LANES
    room = np.zeros(size + LANES, np.float32)
    skip = -room.ctypes.data % (LANES * room.itemsize) // room.itemsize
    return room[skip : skip + size].reshape(*shape, LANES)


class _Buffers(dict[tuple[str, int, int], Floats]):
    """Working arrays by name, steps and width, made once: fresh pages cost more than the sums."""

    def __missing__(self, key: tuple[str, int, int]) -> Floats:
        return self.setdefault(key, _zeros(*key[1:]))


class _Layer:
    """Views of a layer's part of the network's weights and gradient. The last row is the bias."""

    def __init__(self, weights: Floats, gradient: Floats) -> None:
        self.weights, self.gradient, self.buffers = weights, gradient, _Buffers()


class _Dense(_Layer):
    def forward(self, x: Floats) -> Floats:
        self.x = x
        out = self.buffers["out", len(x), self.weights.shape[1]]
        _kernels.dense(self.weights, x, out)
        return out

    def backward(self, d_out: Floats) -> Floats:
        _kernels.add_dense_gradient(self.gradient, self.x, d_out)
        d_x = self.buffers["d_x", len(d_out), self.x.shape[1]]
        _kernels.dense(self.weights[:-1].T.copy(), d_out, d_x)
        return d_x


class _LSTM(_Layer):
    def forward(self, sequences: Floats, last: int, training: bool) -> Floats:
        """The `last` states of up to 16 sequences, which come as sequences x steps x features."""
        count, steps, features = sequences.shape
        units, kept = self.weights.shape[1] // 4, steps if training else 1
        self.joined = self.buffers["joined", steps + 1, features + units]
        self.gates = self.buffers["gates", kept, 4 * units]
        self.cells = self.buffers["cells", kept + 1, units]
        self.joined[:-1, :features, :count] = sequences.transpose(1, 2, 0)
        _kernels.lstm(self.weights, self.joined, self.gates, self.cells)
        states = self.buffers["states", last, units]
        states[:] = self.joined[-last:, features:]
        return states

    def backward(self, d_states: Floats) -> None:
        units = self.cells.shape[1]
        recurrent = self.weights[-1 - units : -1].T.copy()
        work = self.buffers["d_state", 1, units], self.buffers["d_cell", 1, units]
        first = _kernels.lstm_backward(recurrent, d_states, self.gates, self.cells, *work)
        _kernels.add_dense_gradient(self.gradient, self.joined[first:], self.gates[first:])


class _Attention:
    def __init__(self, projections: Sequence[_Dense], design: Design) -> None:
        self.query, self.key, self.value, self.output = projections
        self.design, self.buffers = design, _Buffers()
        self.attend, self.attend_backward = _kernels.attention(design.head_size)

    def forward(self, states: Floats) -> Floats:
        """The output at each step that has a whole window of states behind it."""
        heads, lookback = self.design.heads, self.design.lookback
        queries = self.query.forward(states[lookback - 1 :])
        count, width, _ = queries.shape
        self.projected = queries, self.key.forward(states), self.value.forward(states)
        self.softmax = self.buffers["peaks", count, heads], self.buffers["scales", count, heads]
        mixed, scores = self.buffers["mixed", count, width], self.buffers["scores", lookback, 1]
        self.attend(*self.projected, mixed, *self.softmax, scores)
        return self.output.forward(mixed)

    def backward(self, d_out: Floats) -> Floats:
        d_mixed = self.output.backward(d_out)
        count, width, _ = d_mixed.shape
        d_mean = (d_mixed * self.output.x).reshape(count, self.design.heads, -1, LANES).sum(axis=2)
        d_queries = self.buffers["d_queries", count, width]
        d_keys = self.buffers["d_keys", len(self.key.x), width]
        d_values = self.buffers["d_values", len(self.key.x), width]
        d_queries.fill(0)
        self.attend_backward(
            *self.projected, *self.softmax, d_mixed, d_mean, d_queries, d_keys, d_values
        )
        d_states = self.key.backward(d_keys)
        d_states += self.value.backward(d_values)
        d_states[-count:] += self.query.backward(d_queries)
        return d_states


class KernelNetwork(Network):
    """Trains and predicts without TensorFlow."""

    def __init__(self, design: Design, weights: Floats, seed: int = 0) -> None:
        self.design, self.random = design, np.random.default_rng(seed)
        self._weights, self._gradient = weights.copy(), _zeros(len(weights))
        self._mean_square = np.zeros_like(weights)
        recurrent, *dense = self._matrices()
        self.lstm = _LSTM(*recurrent)
        *projections, self.head = (_Dense(*matrices) for matrices in dense)
        self.attention = _Attention(projections, design) if projections else None

    def _matrices(self) -> Iterator[tuple[Floats, Floats]]:
        """Keras lists each layer's kernels and then its bias, so they stack into one matrix."""
        d, start = self.design, 0
        width = d.heads * d.head_size
        attention = [(d.units, width)] * 3 + [(width, d.units)] if d.heads else []
        for inputs, outputs in (
            (d.features + d.units, 4 * d.units),
            *attention,
            (d.units, d.outputs),
        ):
            part = slice(start, start := start + (inputs + 1) * outputs)
            yield (
                self._weights[part].reshape(-1, outputs),
                self._gradient[part].reshape(-1, outputs, LANES),
            )

    def weights(self) -> Floats:
        return self._weights.copy()

    def outputs(self, sequences: Floats) -> Floats:
        labels = sequences.shape[1] - self.design.lookback + 1
        outputs = np.empty((len(sequences), labels, self.design.outputs), np.float32)
        for group in _groups(len(sequences)):
            outputs[group] = self._forward(sequences[group], training=False)
        return outputs

    def train(self, batch: Batch) -> float:
        loss, gradient = self.loss_and_gradient(batch)
        self._mean_square += (1 - _RHO) * (gradient**2 - self._mean_square)
        step = self.design.learning_rate * gradient / np.sqrt(self._mean_square + _EPSILON)
        self._weights -= step
        return loss

    def loss_and_gradient(self, batch: Batch) -> tuple[float, Floats]:
        """The batch's mean loss with dropout on, and its gradient in the order of `weights`."""
        self._gradient.fill(0)
        total, shares = 0.0, batch.labelled / np.float32(batch.count)
        for group in _groups(len(batch.sequences)):
            outputs = self._forward(batch.sequences[group], training=True)
            loss, d_outputs = loss_and_gradient(outputs, batch.labels[group], shares[group])
            self._backward(d_outputs)
            total += loss
        return total, self._gradient @ np.ones(LANES, np.float32)

    def _forward(self, sequences: Floats, training: bool) -> Floats:
        steps = sequences.shape[1]
        read = steps if self.attention else steps - self.design.lookback + 1
        states = self.lstm.forward(sequences, read, training)
        if training:
            draws = self.random.bit_generator.random_raw(states.size // 4).view(np.uint16)
            kept = draws.reshape(states.shape) >= int(self.design.dropout * 2**16)
            self.mask = kept * np.float32(1 / (1 - self.design.dropout))
            states *= self.mask
        outputs = self.head.forward(self.attention.forward(states) if self.attention else states)
        return outputs.transpose(2, 0, 1)[: len(sequences)]

    def _backward(self, d_outputs: Floats) -> None:
        count, labels, width = d_outputs.shape
        padded = np.zeros((labels, width, LANES), np.float32)
        padded[:, :, :count] = d_outputs.transpose(1, 2, 0)
        d_states = self.head.backward(padded)
        if self.attention:
            d_states = self.attention.backward(d_states)
        d_states *= self.mask
        self.lstm.backward(d_states)


def _groups(count: int) -> Iterator[slice]:
    return (slice(start, start + LANES) for start in range(0, count, LANES))
