"""The adapter from a scikit-learn estimator to a model."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

import qframe

MAX_TABLE_CELLS = 500_000_000
"""Training rows x columns: 2 GB, before any copy that the estimator makes."""
_BATCH_CELLS = 1_000_000


class SklearnModel(qframe.Model):
    """Any regressor or classifier with scikit-learn's interface.

    Write `estimator`, importing the library inside it. The estimator sees a table with a column
    for each lag of each numeric feature, and categories one-hot. Regression labels are
    standardised for the fit. A classifier's prediction is its probability of 1.
    """

    framework = "sklearn"

    max_rows: int = Field(1_000_000, ge=1)
    """The most training rows laid out as a table. Past it, each member draws its own at random."""

    @abstractmethod
    def estimator(self, task: qframe.Task, seed: int) -> Any:
        """A new estimator for "regression" or "classification" that draws on `seed` alone."""

    def fit(self, data: qframe.TrainingSet, seed: int) -> qframe.Fitted:
        estimator = self.estimator(data.task, seed % 2**31)
        if data.task == "classification" and not hasattr(estimator, "predict_proba"):
            raise qframe.FitError(
                f"The label is yes or no, but {self.name} gave a {type(estimator).__name__}, which "
                "has no predict_proba. Choose a label that is a number, or another model."
            )
        which = self._sample(data.inputs, seed)
        table, labels = data.inputs.table(which), data.labels[which].astype(float)
        if labels.min() == labels.max():
            return _Constant(labels[0])
        if data.task == "classification":
            estimator.fit(table, labels.astype(int))
            return _Classifier(estimator)
        mean, deviation = labels.mean(), labels.std()
        estimator.fit(table, (labels - mean) / deviation)
        return _Regressor(estimator, mean, deviation)

    def _sample(self, inputs: qframe.Inputs, seed: int) -> qframe.Ints:
        size, width = min(len(inputs), self.max_rows), columns(inputs)
        if size * width > MAX_TABLE_CELLS:
            raise qframe.FitError(
                f"{self.name} would train on {size:,} rows x {width:,} columns, past the limit of "
                f"{MAX_TABLE_CELLS:,} cells. Lower model.lookback, or set model.max_rows to "
                f"{MAX_TABLE_CELLS // width:,} or less."
            )
        return np.sort(np.random.default_rng(seed).choice(len(inputs), size, replace=False))


def columns(inputs: qframe.Inputs) -> int:
    """The width of `inputs.table`."""
    return int(inputs.table(slice(0)).shape[1])


def batches(inputs: qframe.Inputs) -> Iterator[slice]:
    """Parts of `inputs.rows` whose tables take a few megabytes each."""
    size = max(_BATCH_CELLS // columns(inputs), 1024)
    return (slice(start, start + size) for start in range(0, len(inputs), size))


class TableFit(qframe.Fitted):
    """Predicts from the table, a batch at a time."""

    @abstractmethod
    def from_table(self, table: qframe.Floats) -> Any:
        """One prediction for each row of the table."""

    def predict(self, inputs: qframe.Inputs) -> qframe.Floats:
        predictions = np.empty(len(inputs))
        for part in batches(inputs):
            predictions[part] = self.from_table(inputs.table(part))
        return predictions


@dataclass
class _Constant(qframe.Fitted):
    """All that labels which never differ can teach. Most classifiers refuse them."""

    value: float

    def predict(self, inputs: qframe.Inputs) -> qframe.Floats:
        return np.full(len(inputs), self.value)


@dataclass
class _Classifier(TableFit):
    estimator: Any

    def from_table(self, table: qframe.Floats) -> Any:
        return self.estimator.predict_proba(table)[:, 1]


@dataclass
class _Regressor(TableFit):
    estimator: Any
    mean: float
    deviation: float

    def from_table(self, table: qframe.Floats) -> Any:
        return self.mean + self.deviation * np.ravel(self.estimator.predict(table))
