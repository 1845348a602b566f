"""Small training sets with a known answer, for testing models without the engine."""

from dataclasses import replace

import numpy as np

import qframe


def planted(lookback, *, assets=60, steps=24, task="regression", lag=0, seed=0):
    """A label of 5 + 0.01 x (the first feature `lag` rows ago + a category effect + noise).

    Each asset's last four rows are the validation rows. Every fifth asset is listed late.
    """
    random = np.random.default_rng(seed)
    lengths = np.where(np.arange(assets) % 5 == 0, steps // 2, steps)
    depth = np.concatenate([np.arange(length) for length in lengths])
    left = lengths.repeat(lengths) - depth
    values = random.standard_normal((len(depth), 3), np.float32)
    codes = random.integers(1, 4, (assets, 1)).repeat(lengths, axis=0)
    score = np.roll(values[:, 0], lag) * (depth >= lag) + 0.7 * (codes[:, 0] - 2)
    score += 0.3 * random.standard_normal(len(depth))
    labels = (5 + 0.01 * score if task == "regression" else score > 0).astype(np.float32)
    train, held = np.flatnonzero(left > 4), np.flatnonzero(left <= 4)
    inputs = qframe.Inputs(
        values=values,
        names=("a", "b", "c"),
        codes=codes,
        vocabulary_sizes=(4,),
        depth=depth,
        rows=train,
        time=steps - left[train],
        lookback=lookback,
    )
    return qframe.TrainingSet(
        inputs=inputs,
        labels=labels[train],
        validation=replace(inputs, rows=held, time=steps - left[held]),
        validation_labels=labels[held],
        task=task,
    )


def explained(predictions, labels):
    """R squared."""
    return 1 - np.mean((predictions - labels) ** 2) / np.var(labels, dtype=float)


def alone(inputs, position):
    """One row in a block that holds nothing but the rows it may read."""
    row = inputs.rows[position]
    length = min(inputs.lookback, inputs.depth[row] + 1)
    kept = slice(row + 1 - length, row + 1)
    return replace(
        inputs,
        values=inputs.values[kept],
        codes=inputs.codes[kept],
        depth=np.arange(length),
        rows=np.array([length - 1]),
        time=inputs.time[[position]],
    )
