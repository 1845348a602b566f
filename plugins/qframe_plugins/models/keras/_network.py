"""What the training loop asks of a network, whether Keras or the kernels compute it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from qframe import Floats

from ._sequences import Batch


@dataclass(frozen=True, kw_only=True)
class Design:
    """All that fixes a network apart from its weights."""

    features: int
    lookback: int
    units: int
    heads: int = 0
    """With 0 there is no attention layer."""
    head_size: int = 0
    outputs: int
    """Two logits, or one number for a regression."""
    dropout: float
    learning_rate: float


class Network(ABC):
    """Gives an output at each step of a sequence that has `lookback` steps up to it."""

    @abstractmethod
    def outputs(self, sequences: Floats) -> Floats:
        """Sequences x labels x outputs, with dropout off."""

    @abstractmethod
    def train(self, batch: Batch) -> float:
        """Take one step of RMSprop, and return the batch's mean loss before it."""

    @abstractmethod
    def weights(self) -> Floats:
        """A copy of the weights, flattened and joined in Keras's order."""


def probability(logits: Floats) -> Floats:
    """The second entry of a two-way softmax."""
    return 0.5 + 0.5 * np.tanh(0.5 * (logits[..., 1] - logits[..., 0]))


def loss_and_gradient(outputs: Floats, labels: Floats, shares: Floats) -> tuple[float, Floats]:
    """Squared error or cross-entropy, weighted by `shares`, and its gradient in the outputs."""
    if outputs.shape[-1] == 1:
        error = outputs[..., 0] - labels
        return float((shares * error**2).sum()), (2 * shares * error)[..., None]
    margin = outputs[..., 1] - outputs[..., 0]
    loss = np.logaddexp(0, margin) - labels * margin
    slope = shares * (probability(outputs) - labels)
    return float((shares * loss).sum()), np.stack([-slope, slope], axis=-1)
