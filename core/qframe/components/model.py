"""The contract of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from qframe.arrays import Floats
from qframe.components.base import Component
from qframe.errors import FitError
from qframe.inputs import Inputs, TrainingSet
from qframe.sections import Heatmap


@dataclass(frozen=True)
class Losses:
    """One member's loss at each epoch: squared error in the label's units, or cross-entropy."""

    train: tuple[float, ...]
    validation: tuple[float, ...] = ()


class Fitted(ABC):
    """What a fit learned. It is pickled into the cache and only ever opened in a worker."""

    losses: Sequence[Losses] = ()
    """One entry for each member that was trained in epochs."""

    @abstractmethod
    def predict(self, inputs: Inputs) -> Floats:
        """One prediction for each of `inputs.rows`, or rows x members for a whole ensemble."""

    def explain(self, inputs: Inputs) -> Sequence[Heatmap]:
        """Diagnostics on a fold's test rows. The report averages them over folds, by key."""
        return ()


class Model(Component):
    """Learns from one fold. Fitting returns a new object, so nothing passes between folds."""

    framework: ClassVar[str] = "numpy"
    """The heavy library that `fit` imports. A worker process serves only one."""

    members: int = Field(1, ge=1, le=1000)
    """How many copies are trained from different seeds."""
    lookback: int = Field(1, ge=1, le=10_000)
    """How many of an asset's rows, the current one included, a prediction may read."""

    @abstractmethod
    def fit(self, data: TrainingSet, seed: int) -> Fitted:
        """Train one member. The same data and seed must give the same numbers."""

    def fit_ensemble(self, data: TrainingSet, seeds: Sequence[int]) -> Fitted:
        """Train a member for each seed. Override it where training them together is faster."""

        def part(number: int) -> TrainingSet:
            return replace(data, progress=lambda done: data.progress((number + done) / len(seeds)))

        return _Ensemble([self.fit(part(number), seed) for number, seed in enumerate(seeds)])

    @property
    def validation_share(self) -> float:
        """The share of the training period, from its end, to hold back for early stopping."""
        return 0.0

    @property
    def uses_gpu(self) -> bool:
        """Whether fits run on a GPU, in which case one local worker has it to itself."""
        return False


class Signal(Model):
    """A model that fits nothing: it predicts straight from unscaled features."""

    @abstractmethod
    def predict(self, features: dict[str, Floats]) -> Floats:
        """One prediction for each row, from that row's numeric features alone. NaN is no view."""

    def fit(self, data: TrainingSet, seed: int) -> Fitted:
        raise TypeError(f"{self.name} fits nothing")


class _Ensemble(Fitted):
    def __init__(self, members: Sequence[Fitted]) -> None:
        if strange := [type(m).__name__ for m in members if not isinstance(m, Fitted)]:
            raise FitError(f"`fit` must return a qframe.Fitted, not {strange[0]}.")
        self.members = members
        self.losses = [losses for member in members for losses in member.losses]

    def predict(self, inputs: Inputs) -> Floats:
        return np.column_stack([member.predict(inputs) for member in self.members])

    def explain(self, inputs: Inputs) -> Sequence[Heatmap]:
        return [heatmap for member in self.members for heatmap in member.explain(inputs)]
