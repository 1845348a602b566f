"""The `lstm` and `lstm_mha` models, from a TrainingSet to predictions."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import qframe
from qframe_plugins.models.keras import LSTM, AttentionLSTM
from qframe_plugins.models.keras._sequences import Sequences

LOOKBACK, ASSETS, DAYS = 6, 30, 100
QUICK = {"lookback": LOOKBACK, "units": 8, "labels_per_sequence": 4, "batch_size": 64}
QUICK |= {"learning_rate": 0.01, "epochs": 12, "patience": 3}


def block(values, lengths, rows, codes=None, lookback=LOOKBACK):
    depth = np.concatenate([np.arange(length) for length in lengths])
    codes = np.zeros((len(depth), 0), np.int32) if codes is None else codes
    return qframe.Inputs(
        values=np.asarray(values, np.float32),
        names=tuple(f"x{i}" for i in range(np.shape(values)[1])),
        codes=codes,
        vocabulary_sizes=tuple(codes.max(axis=0) + 1),
        depth=depth,
        rows=np.asarray(rows, np.int64),
        time=depth[np.asarray(rows, np.int64)],
        lookback=lookback,
    )


def training_set(task="classification", noise=0.3, category=False):
    """The label follows the second feature two rows ago, or else the row's category."""
    random = np.random.default_rng(0)
    values = random.normal(size=(ASSETS * DAYS, 2))
    codes = random.integers(1, 3, (len(values), 1)) if category else None
    signal = 2.0 * codes[:, 0] - 3 if category else np.roll(values[:, 1], 2)
    score = signal + noise * random.normal(size=len(values))
    labels = (score > 0 if task == "classification" else 0.05 + score / 100).astype(np.float32)
    day = np.arange(len(values)) % DAYS
    usable = (day >= 2) & (random.random(len(day)) < 0.9)
    early, late = np.flatnonzero(usable & (day < 80)), np.flatnonzero(usable & (day >= 80))
    return qframe.TrainingSet(
        inputs=block(values, [DAYS] * ASSETS, early, codes),
        labels=labels[early],
        validation=block(values, [DAYS] * ASSETS, late, codes),
        validation_labels=labels[late],
        task=task,
    )


def accuracy(fitted, data):
    return ((fitted.predict(data.validation) > 0.5) == data.validation_labels).mean()


def test_sequences_by_hand():
    # Two assets, of 7 and 4 rows. A row's value is its number plus one; rows 4 and 6 have no label.
    inputs = block(np.arange(1, 12)[:, None], [7, 4], [1, 2, 3, 5, 7, 9], lookback=2)
    first, second = Sequences(inputs, inputs.rows + 100.0, 3).batches(2)
    assert first.sequences[..., 0].tolist() == [[0, 1, 2, 3], [3, 4, 5, 6]]
    assert first.labels.tolist() == [[0, 101, 102], [103, 0, 105]]
    assert first.labelled.tolist() == [[False, True, True], [True, False, True]]
    assert second.sequences[0, :, 0].tolist() == [0, 8, 9, 10]
    assert second.labelled.tolist() == [[True, False, True], [False, False, False]]


@pytest.mark.parametrize("n", [1, 2, 7, 32, 500])
def test_every_label_comes_once_at_the_end_of_its_own_window(n):
    inputs = training_set().inputs
    seen = []
    for batch in Sequences(inputs, np.arange(len(inputs)), n).batches(16):
        windows = np.lib.stride_tricks.sliding_window_view(batch.sequences, LOOKBACK, axis=1)
        which = batch.labels[batch.labelled].astype(int)
        np.testing.assert_array_equal(windows[batch.labelled].swapaxes(1, 2), inputs.windows(which))
        seen += which.tolist()
    assert seen == list(range(len(inputs)))


def test_unshuffled_single_windows_come_by_date_then_asset():
    inputs = block(np.zeros((6, 1)), [3, 3], [1, 2, 3, 4, 5])
    sequences = Sequences(inputs, inputs.rows, 1)
    (batch,) = sequences.batches(5, sequences.by_date())
    assert batch.labels.ravel().tolist() == [3, 1, 4, 2, 5]


@pytest.mark.parametrize("model", [LSTM, AttentionLSTM])
@pytest.mark.parametrize("kernel", [True, False])
def test_it_learns_repeats_and_pickles(model, kernel):
    data, model = training_set(), model(**QUICK, kernel=kernel)
    fitted = model.fit(data, 2**63)
    assert accuracy(fitted, data) > 0.8  # the noise allows 0.91
    predictions = fitted.predict(data.validation)
    assert not np.allclose(model.fit(data, 1).predict(data.validation), predictions)
    for again in model.fit(data, 2**63), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(again.predict(data.validation), predictions)


def test_without_dropout_a_whole_fit_is_the_same_in_keras_and_the_kernels():
    data, options = training_set(), QUICK | {"dropout": 0.0, "epochs": 3}
    ours, theirs = (LSTM(**options, kernel=kernel).fit(data, 0) for kernel in (True, False))
    assert ours.losses[0].train == pytest.approx(theirs.losses[0].train, rel=1e-4)
    assert ours.losses[0].validation == pytest.approx(theirs.losses[0].validation, rel=1e-4)
    assert ours.predict(data.validation) == pytest.approx(theirs.predict(data.validation), abs=1e-4)


def test_it_stops_after_its_patience_and_keeps_the_best_epoch():
    progress = []
    data = replace(training_set(noise=5), progress=progress.append)
    fitted = LSTM(**QUICK | {"labels_per_sequence": 1, "epochs": 200}).fit(data, 0)
    curve = fitted.losses[0].validation
    assert len(curve) == np.argmin(curve) + 1 + 3 == len(fitted.losses[0].train)
    chance = fitted.predict(data.validation)
    loss = -np.log(np.where(data.validation_labels == 1, chance, 1 - chance)).mean()
    assert loss == pytest.approx(min(curve), rel=1e-6)
    assert progress == sorted(progress)
    assert progress[-1] == 1


def test_a_regression_answers_in_the_labels_units():
    data = training_set("regression")
    fitted = LSTM(**QUICK | {"labels_per_sequence": 1}).fit(data, 0)
    error = np.mean((fitted.predict(data.validation) - data.validation_labels) ** 2)
    assert error < 0.2 * data.validation_labels.var()
    assert error == pytest.approx(min(fitted.losses[0].validation), rel=1e-4)


def test_it_learns_from_a_category():
    data = training_set(category=True)
    assert accuracy(LSTM(**QUICK).fit(data, 0), data) > 0.95


def test_it_trains_without_validation_rows():
    data = training_set()
    nothing = block(data.inputs.values, [DAYS] * ASSETS, [])
    fitted = LSTM(**QUICK, validation=0).fit(
        replace(data, validation=nothing, validation_labels=np.zeros(0, np.float32)), 0
    )
    assert fitted.losses[0].validation == ()
    assert accuracy(fitted, data) > 0.8
    assert fitted.predict(nothing).shape == (0,)


@pytest.mark.parametrize("model", [LSTM, AttentionLSTM])
def test_a_prediction_reads_exactly_its_window_whatever_else_is_predicted(model):
    data = training_set()
    fitted, values = model(**QUICK | {"epochs": 1}).fit(data, 0), data.inputs.values
    among_all = fitted.predict(block(values, [DAYS] * ASSETS, np.arange(len(values))))
    read = []
    for row in range(140, 155):
        changed = values.copy()
        changed[row] += 1
        if fitted.predict(block(changed, [DAYS] * ASSETS, [150]))[0] != among_all[150]:
            read.append(row)
    assert read == list(range(150 - LOOKBACK + 1, 151))


@pytest.mark.parametrize("learning_rate", [1e4, 1e30])
def test_divergence_is_an_error_that_names_the_remedy(learning_rate):
    with pytest.raises(qframe.FitError, match=r"diverged in epoch 1.*model\.learning_rate"):
        AttentionLSTM(**QUICK | {"learning_rate": learning_rate}).fit(training_set(), 0)


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda kind: [])
    model = LSTM(**QUICK, device="cuda")
    assert model.uses_gpu
    with pytest.raises(qframe.FitError, match="sees no GPU"):
        model.fit(training_set(), 0)


def test_listing_the_models_loads_no_heavy_library():
    code = (
        "import sys, qframe_plugins.models.keras as m; m.register_models();"
        "sys.exit(any(name in sys.modules for name in ('tensorflow', 'keras', 'numba')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
