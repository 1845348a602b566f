"""The arithmetic of the layers, forward and backward, for 16 sequences at once.

Activations are steps x width x lanes. A weight matrix is inputs x outputs, and a row beyond the
inputs is the bias. Gradients of weights keep their lanes apart, for the caller to add up.
"""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
from functools import cache
from math import log

from numba import njit

from ._lanes import all_zero, as_exponent, every, larger, load, registers, smaller, store

_BLOCK = 8
"""Running sums in flight: enough to hide the latency of a fused multiply-add."""
_STEPS_IN_CACHE = 16
_NEGLIGIBLE = 1e-12
"""Gradients below this become zero. Left to decay they turn denormal, which is very slow."""
_LN2 = log(2)
_ROUNDER = 1.5 * 2**23 + 127
"""Added to a float32, it leaves the nearest whole number, plus the exponent bias, in low bits."""

_kernel = njit(cache=True, error_model="numpy")
_inline = njit(forceinline=True, error_model="numpy")


@_inline
def _exp(x):
    """2^n e^r with |r| <= ln(2) / 2, by Taylor's series. Exact to float32 for |x| up to 30."""
    x = smaller(larger(x, -30), 30)
    rounded = x * (1 / _LN2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * as_exponent(rounded)


@_inline
def _sigmoid(x):
    return 1 / (1 + _exp(0 - x))


@_inline
def _tanh(x):
    return 1 - 2 / (1 + _exp(x + x))


@_inline
def _flush(x):
    return x - smaller(larger(x, -_NEGLIGIBLE), _NEGLIGIBLE)


@_inline
def _product(weights, x, step, out, out_step):
    """out[out_step] = weights' x[step] + bias."""
    inputs, outputs = x.shape[1], out.shape[1]
    biased = len(weights) > inputs
    blocked = outputs - outputs % _BLOCK
    sums = registers(_BLOCK)
    for first in range(0, blocked, _BLOCK):
        for k in range(_BLOCK):
            sums[k] = load(weights, inputs, first + k) if biased else every(0)
        for i in range(inputs):
            value = load(x, step, i)
            for k in range(_BLOCK):
                sums[k] += load(weights, i, first + k) * value
        for k in range(_BLOCK):
            store(out, out_step, first + k, sums[k])
    for j in range(blocked, outputs):
        total = load(weights, inputs, j) if biased else every(0)
        for i in range(inputs):
            total += load(weights, i, j) * load(x, step, i)
        store(out, out_step, j, total)


@_kernel
def dense(weights, x, out):
    """A dense layer at every step."""
    for step in range(len(x)):
        _product(weights, x, step, out, step)


@_kernel
def add_dense_gradient(gradient, x, d_out):
    """Add what these steps contribute to the gradient of a dense layer's weights and bias."""
    inputs, outputs = x.shape[1], d_out.shape[1]
    blocked = outputs - outputs % _BLOCK
    sums = registers(_BLOCK)
    for start in range(0, len(d_out), _STEPS_IN_CACHE):
        stop = min(start + _STEPS_IN_CACHE, len(d_out))
        for first in range(0, blocked, _BLOCK):
            for i in range(inputs + 1):
                for k in range(_BLOCK):
                    sums[k] = load(gradient, i, first + k)
                for step in range(start, stop):
                    value = load(x, step, i) if i < inputs else every(1)
                    for k in range(_BLOCK):
                        sums[k] += load(d_out, step, first + k) * value
                for k in range(_BLOCK):
                    store(gradient, i, first + k, sums[k])
        for j in range(blocked, outputs):
            for i in range(inputs + 1):
                total = load(gradient, i, j)
                for step in range(start, stop):
                    value = load(x, step, i) if i < inputs else every(1)
                    total += load(d_out, step, j) * value
                store(gradient, i, j, total)


@_kernel
def lstm(weights, joined, gates, cells):
    """Run the recurrence. `joined[t]` is step t's input, then the state before it, filled in here.

    Gates are in Keras's order: input, forget, candidate, output. `cells[t]` is the cell before
    step t. Both wrap around when short, since only `lstm_backward` needs their past.
    """
    units = cells.shape[1]
    features = joined.shape[1] - units
    for u in range(units):
        store(joined, 0, features + u, every(0))
        store(cells, 0, u, every(0))
    for step in range(len(joined) - 1):
        g, before, after = step % len(gates), step % len(cells), (step + 1) % len(cells)
        _product(weights, joined, step, gates, g)
        for u in range(units):
            i = _sigmoid(load(gates, g, u))
            f = _sigmoid(load(gates, g, units + u))
            candidate = _tanh(load(gates, g, 2 * units + u))
            store(gates, g, u, i)
            store(gates, g, units + u, f)
            store(gates, g, 2 * units + u, candidate)
            store(cells, after, u, f * load(cells, before, u) + i * candidate)
        for u in range(units):
            o = _sigmoid(load(gates, g, 3 * units + u))
            store(gates, g, 3 * units + u, o)
            store(joined, step + 1, features + u, o * _tanh(load(cells, after, u)))


@_kernel
def lstm_backward(recurrent_transposed, d_states, gates, cells, d_state, d_cell):
    """Turn `gates` into their inputs' gradients, given those of the last `len(d_states)` states.

    Stops where the gradient has died out, and returns the earliest step reached. `d_state` and
    `d_cell` are working space for one step.
    """
    units = cells.shape[1]
    first_given = len(gates) - len(d_states)
    for u in range(units):
        store(d_state, 0, u, every(0))
        store(d_cell, 0, u, every(0))
    for step in range(len(gates) - 1, -1, -1):
        dead = step < first_given
        for u in range(units):
            i, f = load(gates, step, u), load(gates, step, units + u)
            candidate, o = load(gates, step, 2 * units + u), load(gates, step, 3 * units + u)
            squashed = _tanh(load(cells, step + 1, u))
            dh = load(d_state, 0, u)
            if step >= first_given:
                dh += load(d_states, step - first_given, u)
            dh = _flush(dh)
            dc = _flush(load(d_cell, 0, u) + dh * o * (1 - squashed * squashed))
            dead &= all_zero(dh) & all_zero(dc)
            store(d_cell, 0, u, dc * f)
            store(gates, step, u, dc * candidate * i * (1 - i))
            store(gates, step, units + u, dc * load(cells, step, u) * f * (1 - f))
            store(gates, step, 2 * units + u, dc * i * (1 - candidate * candidate))
            store(gates, step, 3 * units + u, dh * squashed * o * (1 - o))
        if dead:
            return step
        _product(recurrent_transposed, gates, step, d_state, 0)
    return 0


@cache
def attention(size):
    """The forward and backward kernels for heads of this size, which is fixed so that loops unroll.

    Query j attends to the `len(keys) - len(queries) + 1` steps from step j. `peaks` and `scales`
    keep each softmax's largest score and the inverse of its sum, from which to rebuild it.
    """
    damping = size**-0.5

    def kernel(function):
        function.__qualname__ += f"_{size}"  # Numba names symbols and cache files after this
        return _kernel(function)

    @kernel
    def forward(queries, keys, values, out, peaks, scales, scores):
        lookback = len(keys) - len(queries) + 1
        query, mixed = registers(size), registers(size)
        for head in range(peaks.shape[1]):
            first = head * size
            for j in range(len(queries)):
                for k in range(size):
                    query[k], mixed[k] = load(queries, j, first + k) * damping, every(0)
                peak, total = every(-3e38), every(0)
                for t in range(lookback):
                    score = every(0)
                    for k in range(size):
                        score += query[k] * load(keys, j + t, first + k)
                    store(scores, t, 0, score)
                    peak = larger(peak, score)
                for t in range(lookback):
                    weight = _exp(load(scores, t, 0) - peak)
                    total += weight
                    for k in range(size):
                        mixed[k] += weight * load(values, j + t, first + k)
                store(peaks, j, head, peak)
                store(scales, j, head, 1 / total)
                for k in range(size):
                    store(out, j, first + k, mixed[k] / total)

    @kernel
    def backward(queries, keys, values, peaks, scales, d_out, d_mean, d_queries, d_keys, d_values):
        """`d_mean` is each head's `d_out . out`, and `d_queries` starts at zero."""
        lookback = len(keys) - len(queries) + 1
        key, value = registers(size), registers(size)
        d_key, d_value = registers(size), registers(size)
        for head in range(peaks.shape[1]):
            first = head * size
            for t in range(len(keys)):
                for k in range(size):
                    key[k] = load(keys, t, first + k) * damping
                    value[k] = load(values, t, first + k)
                    d_key[k], d_value[k] = every(0), every(0)
                for j in range(max(t - lookback + 1, 0), min(t + 1, len(queries))):
                    score, d_weight = 0 - load(peaks, j, head), 0 - load(d_mean, j, head)
                    for k in range(size):
                        score += load(queries, j, first + k) * key[k]
                        d_weight += load(d_out, j, first + k) * value[k]
                    weight = _exp(score) * load(scales, j, head)
                    d_score = weight * d_weight
                    for k in range(size):
                        d_key[k] += d_score * load(queries, j, first + k)
                        d_value[k] += weight * load(d_out, j, first + k)
                        d_query = load(d_queries, j, first + k) + d_score * key[k]
                        store(d_queries, j, first + k, d_query)
                for k in range(size):
                    store(d_keys, t, first + k, d_key[k] * damping)
                    store(d_values, t, first + k, d_value[k])

    return forward, backward
