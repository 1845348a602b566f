"""The one training loop of the Keras models, and what it leaves behind."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qframe import FitError, Fitted, Floats, Inputs, Losses, TrainingSet

from ._network import Design, Network, loss_and_gradient, probability
from ._sequences import Sequences

if TYPE_CHECKING:
    from . import LSTM

_DIVERGED = 100.0
"""A training loss that no working fit reaches: a constant forecast has at most 1."""


def _network(model: "LSTM", design: Design, weights: Floats, seed: int = 0) -> Network:
    if model.kernel and not model.uses_gpu:
        from ._layers import KernelNetwork

        return KernelNetwork(design, weights, seed)
    from ._keras import network

    return network(design, model.device, weights, seed)


@dataclass
class FittedLSTM(Fitted):
    """Plain arrays and options, so it pickles without Keras."""

    model: "LSTM"
    design: Design
    weights: Floats
    centre: float
    scale: float
    """With `centre`, what a regression's labels were standardised by."""
    losses: tuple[Losses, ...] = ()

    def predict(self, inputs: Inputs) -> Floats:
        network = _network(self.model, self.design, self.weights)
        windows = Sequences(inputs, np.zeros(len(inputs)), 1)
        outputs = np.empty((len(inputs), self.design.outputs))
        size = self.model.batch_size
        for number, batch in enumerate(windows.batches(size)):
            outputs[number * size :][:size] = network.outputs(batch.sequences)[batch.labelled]
        if self.design.outputs == 2:
            return probability(outputs)
        return outputs[:, 0] * self.scale + self.centre


def train(model: "LSTM", design: Design, data: TrainingSet, seed: int) -> FittedLSTM:
    """Train until the validation loss stops falling, and keep the best epoch's weights."""
    from ._keras import initial_weights

    centre, scale = 0.0, 1.0
    if data.task == "regression":
        centre, scale = float(data.labels.mean()), float(data.labels.std()) or 1.0
    n = model.labels_per_sequence
    training = Sequences(data.inputs, (data.labels - centre) / scale, n)
    validation = Sequences(data.validation, (data.validation_labels - centre) / scale, n)
    size = max(round(model.batch_size / n), 1)

    random = np.random.default_rng(seed)
    weights_seed, dropout_seed = random.integers(2**31, size=2).tolist()
    best = initial_weights(design, weights_seed)
    network = _network(model, design, best, dropout_seed)
    trained: list[float] = []
    validated: list[float] = []
    done = 0.0
    for epoch in range(1, model.epochs + 1):
        order = random.permutation(len(training)) if model.shuffle else training.by_date()
        with np.errstate(all="ignore"):  # an overflow is reported just below
            total = sum(network.train(b) * b.count for b in training.batches(size, order))
            trained.append(total / len(data.inputs))
            if len(validation):
                validated.append(_total_loss(network, validation, size) / len(data.validation))
        watched = validated or trained
        if not (trained[-1] < _DIVERGED and np.isfinite([watched[-1], *network.weights()]).all()):
            raise FitError(
                f"{model.name} diverged in epoch {epoch}, at a loss of {trained[-1]:.3g}. "
                f"Lower model.learning_rate from {model.learning_rate:g}, "
                "or look for extreme values in the features."
            )
        best_epoch = int(np.argmin(watched)) + 1
        if best_epoch == epoch:
            best = network.weights()
        last_epoch = min(best_epoch + model.patience, model.epochs)
        data.progress(done := max(done, epoch / last_epoch))
        if epoch == last_epoch:
            break
    losses = Losses(*(tuple(loss * scale**2 for loss in curve) for curve in (trained, validated)))
    return FittedLSTM(model, design, best, centre, scale, (losses,))


def _total_loss(network: Network, sequences: Sequences, size: int) -> float:
    return sum(
        loss_and_gradient(network.outputs(b.sequences), b.labels, b.labelled.astype(float))[0]
        for b in sequences.batches(size)
    )
