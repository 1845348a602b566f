"""The `lstm` and `lstm_mha` models against Qlib, and plain Keras on materialised windows.

Plain Keras is the stock layers under `Model.fit`, at the fastest of the batch sizes and XLA
settings tried here. Compiling is left out on both sides. Ours is the whole `fit`, windows included.
"""

from harness import in_peer, row, seconds  # isort: skip

import logging
import time
from dataclasses import replace
from itertools import product

import numpy as np

import keras
import qframe
from qframe_plugins.models.keras import LSTM, AttentionLSTM

LOOKBACK, TRAINING_DAYS, VALIDATION_DAYS = 240, 416, 96


def market(assets: int, validation_days: int = 0) -> qframe.TrainingSet:
    """Unit-variance returns that partly reverse those of the last five days."""
    days = LOOKBACK - 1 + TRAINING_DAYS + validation_days
    shocks = np.random.default_rng(0).normal(size=(assets, days + 6))
    echo = [1, -0.3, -0.2, -0.15, -0.1, -0.05]
    returns = np.array([np.convolve(series, echo, "valid") for series in shocks])
    returns = (returns / returns.std()).astype(np.float32)
    labels = (returns[:, 1:] > 0).astype(np.float32).ravel()
    day = np.tile(np.arange(days), assets)
    first_validation = days - validation_days
    early = np.flatnonzero((day >= LOOKBACK - 1) & (day < first_validation))
    late = np.flatnonzero(day >= first_validation)
    inputs = qframe.Inputs(
        values=returns[:, :-1].reshape(-1, 1),
        names=("return",),
        codes=np.zeros((len(day), 0), int),
        vocabulary_sizes=(),
        depth=day,
        rows=early,
        time=day[early],
        lookback=LOOKBACK,
    )
    return qframe.TrainingSet(
        inputs=inputs,
        labels=labels[early],
        validation=replace(inputs, rows=late, time=day[late]),
        validation_labels=labels[late],
        task="classification",
    )


def plain(attention: bool, xla: bool) -> keras.Model:
    keras.utils.set_random_seed(0)
    windows = keras.Input((LOOKBACK, 1))
    x = keras.layers.Dropout(0.1)(keras.layers.LSTM(25, return_sequences=attention)(windows))
    if attention:
        x = keras.layers.MultiHeadAttention(5, 5)(x, x)[:, -1]
    model = keras.Model(windows, keras.layers.Dense(2, activation="softmax")(x))
    model.compile("rmsprop", "sparse_categorical_crossentropy", jit_compile=xla)
    return model


def best_plain(attention: bool, sizes: list[int], labels: int) -> dict[str, float]:
    """The fastest setting's name and labels a second."""
    data = market(10)
    x, y = data.inputs.windows()[:labels], data.labels[:labels]
    models = {xla: plain(attention, xla) for xla in (True, False)}

    def rate(size: int, xla: bool) -> float:
        return labels / seconds(lambda: models[xla].fit(x, y, batch_size=size, verbose=0), 1)

    best, size, xla = max((rate(size, xla), size, xla) for size, xla in product(sizes, models))
    return {f"Keras (batch {size}, XLA {'on' if xla else 'off'})": best}


def compare(work: str, baselines: dict[str, float], model: LSTM, assets: int) -> None:
    data = market(assets)
    ours = model.epochs * len(data.inputs) / seconds(lambda: model.fit(data, 0), 1)
    for name, rate in baselines.items():
        row(work, f"{name}, {rate:,.0f} labels/s", f"{ours:,.0f} labels/s", ours / rate)


def time_to_equal_loss(size: int = 512) -> None:
    """Until each comes near plain Keras's best of four epochs, both scored on exact windows."""
    data = market(60, VALIDATION_DAYS)
    x, held_back = data.inputs.windows(), (data.validation.windows(), data.validation_labels)
    model = plain(attention=False, xla=True)  # faster than without, at the study's batch size
    model.optimizer.build(model.trainable_variables)
    untrained = [(v, v.numpy()) for v in model.weights + model.optimizer.variables]
    warm_up = slice(size + len(x) % size)
    model.fit(x[warm_up], data.labels[warm_up], size, validation_data=held_back, verbose=0)
    for variable, value in untrained:
        variable.assign(value)
    started = time.process_time()
    history = model.fit(x, data.labels, size, epochs=4, validation_data=held_back, verbose=0)
    theirs = time.process_time() - started
    curve = np.array(history.history["val_loss"])
    target = curve.min() + 0.002  # above the noise of the plateau, so that luck does not decide
    theirs *= (np.argmax(curve <= target) + 1) / len(curve)

    for epochs in range(1, 31):
        started = time.process_time()
        fitted = LSTM(epochs=epochs).fit(data, 0)
        ours = time.process_time() - started
        chance = fitted.predict(data.validation)
        if -np.log(np.where(data.validation_labels == 1, chance, 1 - chance)).mean() <= target:
            work = f"LSTM, time to a validation loss of {target:.4f}"
            return row(work, f"Keras {theirs:.1f} s", f"{ours:.2f} s", theirs / ours)
    raise SystemExit(f"30 epochs did not reach plain Keras's validation loss of {target:.4f}")


if __name__ == "__main__":
    logging.getLogger("tensorflow").setLevel(logging.ERROR)  # each batch size is traced anew
    baseline = best_plain(False, [128, 512, 4096], 4096)
    baseline["Qlib"] = float(in_peer("qlib", "lstm_in_qlib.py").split()[-1])
    compare("LSTM training, 32 labels a sequence", baseline, LSTM(epochs=4), 500)
    single = LSTM(epochs=1, labels_per_sequence=1)
    compare("LSTM training, 1 label a sequence", baseline, single, 100)
    attention = best_plain(True, [32, 128, 512], 512)
    compare("LSTM with attention, training", attention, AttentionLSTM(epochs=2), 500)
    time_to_equal_loss()
