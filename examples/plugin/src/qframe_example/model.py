"""A model in plain NumPy."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

import qframe


class Bins(qframe.Model):
    """The mean training label in each column's quantile bin, averaged over the columns."""

    name = "bins"

    bins: int = Field(10, ge=2, le=1000)
    """Into how many equally full bins each column is cut."""

    def fit(self, data: qframe.TrainingSet, seed: int) -> qframe.Fitted:
        table = data.inputs.table()
        edges = np.quantile(table, np.arange(1, self.bins) / self.bins, axis=0).T
        means = []
        for column, cuts in zip(table.T, edges, strict=True):
            which = np.searchsorted(cuts, column)
            count = np.bincount(which, minlength=self.bins)
            total = np.bincount(which, data.labels, self.bins)
            means.append(np.where(count > 0, total / count.clip(1), data.labels.mean()))
        return BinMeans(edges, np.array(means))


@dataclass
class BinMeans(qframe.Fitted):
    """For each column, the edges between its bins and the mean label in each."""

    edges: qframe.Floats
    means: qframe.Floats

    def predict(self, inputs: qframe.Inputs) -> qframe.Floats:
        parts = zip(inputs.table().T, self.edges, self.means, strict=True)
        return np.mean([means[np.searchsorted(cuts, column)] for column, cuts, means in parts], 0)
