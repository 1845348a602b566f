"""Cutting a fold's inputs out of the feature table, and scaling them from its training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qframe.arrays import Floats, Ints, ranges, run_starts
from qframe.components.feature import Scale
from qframe.inputs import Inputs
from qframe.samples import FeatureTable

_MOST_KNOTS = 2048


def gather(table: FeatureTable, lookback: int, *selections: Ints) -> list[Inputs]:
    """Unscaled inputs for each selection of rows, sharing one block that holds their history."""
    wanted = np.sort(np.concatenate(selections))
    firsts = run_starts(table.asset[wanted])
    listing = np.searchsorted(table.asset, table.asset[wanted[firsts]])
    starts = np.maximum(wanted[firsts] - (lookback - 1), listing)
    stops = wanted[np.append(firsts, len(wanted))[1:] - 1] + 1
    block = ranges(starts, stops)
    values, codes = table.values.take(block, axis=0), table.codes.take(block, axis=0)
    depth = (block - np.repeat(starts, stops - starts)).astype(np.int32)
    return [
        Inputs(
            values=values,
            names=table.names,
            codes=codes,
            vocabulary_sizes=(),
            depth=depth,
            rows=np.searchsorted(block, rows),
            time=table.decided[rows],
            lookback=lookback,
        )
        for rows in selections
    ]


@dataclass(frozen=True, eq=False)
class Scaler:
    """What one fold learned about its features' sizes and categories."""

    scales: tuple[Scale, ...]
    statistics: tuple[Floats | None, ...]
    """Mean and deviation, or sorted values. None silences a column that training never saw vary."""
    vocabularies: tuple[Ints, ...]

    @classmethod
    def fit(cls, train: Inputs, scales: tuple[Scale, ...]) -> Self:
        """Learn from `train.rows` alone."""
        statistics: list[Floats | None] = []
        for position, scale in enumerate(scales):
            column = train.values[train.rows, position]
            column = column[~np.isnan(column)]
            if not len(column) or (scale != "none" and column.min() == column.max()):
                statistics.append(None)
            elif scale == "rank":
                knots = np.linspace(0, len(column) - 1, min(len(column), _MOST_KNOTS))
                statistics.append(np.sort(column)[knots.round().astype(int)])
            else:
                statistics.append(np.array([column.mean(dtype=float), column.std(dtype=float)]))
        seen = [np.unique(codes[codes >= 0]) for codes in train.codes[train.rows].T]
        return cls(scales, tuple(statistics), tuple(seen))

    def apply(self, inputs: Inputs, *sharing: Inputs) -> list[Inputs]:
        """Scale a block and fill its gaps with zero, for each of the inputs that share it."""
        values = np.zeros_like(inputs.values)
        for position, (scale, learned) in enumerate(zip(self.scales, self.statistics, strict=True)):
            column = inputs.values[:, position]
            if learned is None:
                continue
            if scale == "standard":
                scaled = (column - learned[0]) / learned[1]
            elif scale == "rank":
                places = np.searchsorted(learned, column) + np.searchsorted(
                    learned, column, "right"
                )
                scaled = (places / len(learned) - 1) * 3**0.5  # uniform, with deviation 1
            else:
                scaled = column
            values[:, position] = np.where(np.isnan(column), 0, scaled)
        codes = np.zeros_like(inputs.codes)
        for position, vocabulary in enumerate(self.vocabularies):
            raw = inputs.codes[:, position]
            codes[:, position] = np.isin(raw, vocabulary) * (np.searchsorted(vocabulary, raw) + 1)
        sizes = tuple(len(vocabulary) + 1 for vocabulary in self.vocabularies)
        return [
            replace(each, values=values, codes=codes, vocabulary_sizes=sizes)
            for each in (inputs, *sharing)
        ]
