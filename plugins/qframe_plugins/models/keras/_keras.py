"""The definition of the networks, in Keras. Importing this module loads TensorFlow."""

# mypy: allow-subclassing-any
import os
from functools import lru_cache
from typing import Any

import numpy as np

from qframe import FitError, Floats

from ._network import Design, Network
from ._sequences import Batch

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its notice ignores the log level
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

import tensorflow as tf

import keras


class Forecaster(keras.Model):
    """LSTM, dropout, attention if it has heads, and a dense layer that gives logits or a value."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.lookback = design.lookback
        self.lstm = keras.layers.LSTM(design.units, return_sequences=True)
        self.dropout = keras.layers.Dropout(design.dropout)
        self.attention = None
        if design.heads:
            self.attention = keras.layers.MultiHeadAttention(design.heads, design.head_size)
        self.head = keras.layers.Dense(design.outputs)
        self.build((None, None, design.features))

    def build(self, shape: tuple[int | None, ...]) -> None:
        states = (None, None, self.lstm.units)
        self.lstm.build(shape)
        if self.attention:
            self.attention.build(states, states)
        self.head.build(states)

    def call(self, sequences: Any, training: bool = False) -> Any:
        return self.read(self.dropout(self.lstm(sequences), training=training))

    def read(self, states: Any) -> Any:
        """The outputs at the steps with a whole window behind them. Only those steps query."""
        last = states[:, self.lookback - 1 :]
        if self.attention:
            ahead = np.arange(states.shape[1]) - np.arange(last.shape[1])[:, None]
            in_window = (ahead >= 0) & (ahead < self.lookback)
            last = self.attention(last, states, attention_mask=tf.constant(in_window[None]))
        return self.head(last)


def initial_weights(design: Design, seed: int) -> Floats:
    """What Keras's initialisers draw for this seed, on the CPU so that every device agrees."""
    keras.utils.set_random_seed(seed)
    with tf.device("CPU"):
        return _flat(Forecaster(design))


def _flat(model: Forecaster) -> Floats:
    return np.concatenate([weight.numpy().ravel() for weight in model.trainable_variables])


def mean_loss(outputs: Any, labels: Any, labelled: Any) -> Any:
    """Squared error, or the cross-entropy of a softmax, averaged over the labelled steps."""
    if outputs.shape[-1] == 1:
        loss = keras.losses.mean_squared_error(labels[..., None], outputs)
    else:
        loss = keras.losses.sparse_categorical_crossentropy(labels, outputs, from_logits=True)
    weights = tf.cast(labelled, loss.dtype)
    return tf.reduce_sum(loss * weights) / tf.reduce_sum(weights)


class KerasNetwork(Network):
    """Trains and predicts through TensorFlow: under XLA on a CPU, with cuDNN on a GPU."""

    def __init__(self, design: Design, device: str) -> None:
        self.device = "CPU" if device == "cpu" else "GPU"
        if not tf.config.list_physical_devices(self.device):
            raise FitError(
                'model.device is "cuda", but TensorFlow sees no GPU. '
                'Install "tensorflow[and-cuda]", or set model.device = "cpu".'
            )
        tf.config.experimental.enable_op_determinism()
        with tf.device(self.device):
            self.model = Forecaster(design)
            self.optimizer = keras.optimizers.RMSprop(design.learning_rate)
            self.optimizer.build(self.model.trainable_variables)
        self._untrained = [variable.numpy() for variable in self.optimizer.variables]
        self._call = tf.function(self.model, jit_compile=device == "cpu")
        self._train = tf.function(self._step, jit_compile=device == "cpu")

    def _step(self, sequences: Any, labels: Any, labelled: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = mean_loss(self.model(sequences, training=True), labels, labelled)
        self.optimizer.apply(tape.gradient(loss, self.model.trainable_variables))
        return loss

    def restart(self, weights: Floats, seed: int) -> None:
        """Forget all training, and begin again from these weights."""
        variables = self.model.trainable_variables
        parts = np.split(weights, np.cumsum([np.prod(v.shape) for v in variables[:-1]]))
        for variable, part in zip(variables, parts, strict=True):
            variable.assign(part.reshape(variable.shape))
        self.optimizer.set_weights(self._untrained)
        for state in self.model.dropout.variables:
            state.assign([seed, 0])

    def outputs(self, sequences: Floats) -> Floats:
        with tf.device(self.device):
            return np.asarray(self._call(sequences))

    def train(self, batch: Batch) -> float:
        with tf.device(self.device):
            return float(self._train(batch.sequences, batch.labels, batch.labelled))

    def weights(self) -> Floats:
        return _flat(self.model)


_compiled = lru_cache(maxsize=4)(KerasNetwork)


def network(design: Design, device: str, weights: Floats, seed: int = 0) -> KerasNetwork:
    """The process's one network of this design, restarted: TensorFlow never frees a graph."""
    compiled = _compiled(design, device)
    compiled.restart(weights, seed)
    return compiled
