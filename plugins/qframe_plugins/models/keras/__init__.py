"""LSTM networks in Keras, with and without attention, after Ligthart (2021)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import Field

import qframe

from ._network import Design
from ._sequences import width
from ._training import train

_INSTALL = 'pip install ".[keras]" in the qframe folder'


class LSTM(qframe.Model):
    """One LSTM layer over an asset's last `lookback` rows, then dropout and a dense layer.

    A classification label gets a two-way softmax and cross-entropy, and the prediction is the
    probability of 1. Any other label is standardised on the training rows and fitted by squared
    error. Categorical features enter one-hot. RMSprop trains until the validation loss has not
    fallen for `patience` epochs, and the best epoch's weights are kept. A prediction reads exactly
    `lookback` rows, with zeros before the listing. Source: Fischer and Krauss (2018), as set out
    in Ligthart (2021), section 4.4.
    """

    name = "lstm"
    framework = "tensorflow"
    requires: ClassVar[Mapping[str, str]] = {"tensorflow": _INSTALL, "keras": _INSTALL}

    lookback: int = Field(240, ge=1, le=10_000)
    """How many of an asset's rows, the current one included, a prediction reads."""
    units: int = Field(25, ge=1, le=1024)
    """The size of the hidden state."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The share of the hidden states' entries that is zeroed in training, after the recurrence."""
    learning_rate: float = Field(0.001, gt=0)
    """RMSprop's step size. Its other settings are Keras's defaults."""
    epochs: int = Field(1000, ge=1)
    """The most passes over the training rows."""
    patience: int = Field(10, ge=1)
    """Training stops after this many epochs without a new lowest validation loss."""
    validation: float = Field(0.2, ge=0, lt=1)
    """The share of the training period held back, from its end. At 0 the training loss decides."""
    batch_size: int = Field(512, ge=1, le=65_536)
    """About how many labels a step learns from. The kernel is fastest on multiples of 16
    sequences, that is of 16 times `labels_per_sequence`."""
    labels_per_sequence: int = Field(32, ge=1, le=10_000)
    """Train and validate on sequences of `lookback - 1 + n` rows with a loss on the last n, which
    is nearly n times faster. A label's state then carries up to n - 1 rows more than `lookback`,
    and never a later one. 1 gives every label its own window."""
    shuffle: bool = True
    """Draw a new order of sequences each epoch. Off, they come by date, then asset: with
    `labels_per_sequence = 1`, that is Ligthart's procedure."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where to train and predict. "cuda" is the first GPU that TensorFlow sees, and is untried."""
    kernel: bool = True
    """On a CPU, compute the Keras model's outputs, gradients and steps with Numba kernels. Off,
    TensorFlow does, several times slower. The two draw different dropout masks."""

    @property
    def validation_share(self) -> float:
        return self.validation

    @property
    def uses_gpu(self) -> bool:
        return self.device == "cuda"

    def fit(self, data: qframe.TrainingSet, seed: int) -> qframe.Fitted:
        return train(self, self._design(data), data, seed)

    def _design(self, data: qframe.TrainingSet) -> Design:
        return Design(
            features=width(data.inputs),
            lookback=data.inputs.lookback,
            units=self.units,
            outputs=2 if data.task == "classification" else 1,
            dropout=self.dropout,
            learning_rate=self.learning_rate,
        )


class AttentionLSTM(LSTM):
    """The `lstm` model with multi-head self-attention between its dropout and its dense layer.

    Each head gives softmax(q K' / sqrt(head_size)) V, where the keys and values are projections of
    the LSTM's states on a label's `lookback` rows. Only the last position is read, so only its
    query is computed. Source: Ligthart (2021), sections 4.3 and 4.4.
    """

    name = "lstm_mha"

    heads: int = Field(5, ge=1, le=64)
    """How many attention heads there are."""
    head_size: int = Field(5, ge=1, le=256)
    """The length of each head's queries, keys and values."""

    def _design(self, data: qframe.TrainingSet) -> Design:
        return replace(super()._design(data), heads=self.heads, head_size=self.head_size)


@qframe.hookimpl
def register_models() -> list[type[qframe.Model]]:
    return [LSTM, AttentionLSTM]
