"""Exact linear regression, in memory that does not grow with the number of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

import qframe
from qframe_plugins.models.sklearn.base import TableFit, batches, columns

MAX_COLUMNS = 10_000


class LeastSquares(qframe.Model):
    """Linear regression with an intercept on every lag of every feature, and categories one-hot.

    It minimises the mean squared error plus `ridge` times the sum of squared slopes, exactly. Where
    columns repeat each other it takes the smallest slopes that fit. For a yes-or-no label it is
    the linear probability model, clipped to between 0 and 1.
    """

    name = "least_squares"

    ridge: float = Field(0.0, ge=0)
    """The penalty on squared slopes; 0 is ordinary least squares."""

    def fit(self, data: qframe.TrainingSet, seed: int) -> qframe.Fitted:
        inputs, width = data.inputs, columns(data.inputs)
        if width > MAX_COLUMNS:
            raise qframe.FitError(
                f"{self.name} would have {width:,} columns, past the limit of {MAX_COLUMNS:,}. "
                "Lower model.lookback, or drop a categorical feature with many values."
            )
        # Moments about a typical row lose no digits to a feature's level.
        origin, level = inputs.table(slice(256)).mean(0, dtype=float), data.labels.mean(dtype=float)
        mean, products, towards = np.zeros(width), np.zeros((width, width)), np.zeros(width)
        for part in batches(inputs):
            table = inputs.table(part) - origin
            mean += table.sum(0) / len(inputs)
            products += table.T @ table / len(inputs)
            towards += (data.labels[part] - level) @ table / len(inputs)
            data.progress(min(part.stop / len(inputs), 1))
        covariance = products - np.outer(mean, mean) + self.ridge * np.eye(width)
        # Solving in correlations lets one cut-off find repeated columns, whatever their units.
        scale = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
        correlation = covariance / np.outer(scale, scale)
        slopes = np.linalg.lstsq(correlation, towards / scale, rcond=1e-10)[0] / scale
        return _Line(slopes, float(level - (origin + mean) @ slopes), data.task)


@dataclass
class _Line(TableFit):
    slopes: qframe.Floats
    intercept: float
    task: qframe.Task

    def from_table(self, table: qframe.Floats) -> Any:
        # Unlike a matrix product, this rounds a row the same way wherever it is in the batch.
        predictions = (table * self.slopes).sum(axis=1) + self.intercept
        return predictions.clip(0, 1) if self.task == "classification" else predictions
