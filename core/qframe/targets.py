"""Target weights: what the portfolio should be at each mark where it trades."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from qframe.arrays import Floats, Ints, ReadOnly


@dataclass(frozen=True, kw_only=True, eq=False)
class Targets(ReadOnly):
    """At `marks[k]` the whole portfolio is the entries `offsets[k]:offsets[k + 1]`, if any."""

    marks: Ints
    offsets: Ints
    asset: Ints
    weight: Floats
    """Fractions of equity before costs."""

    @classmethod
    def from_matrix(cls, marks: Ints, weights: Any) -> Self:
        """Take a dense or sparse array of marks x assets."""
        matrix: Any = sparse.csr_array(weights, dtype=np.float64)
        matrix.data[np.abs(matrix.data) < 1e-15] = 0  # what is left where tranches cancel
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return cls(
            marks=np.asarray(marks, np.int64),
            offsets=matrix.indptr.astype(np.int64),
            asset=matrix.indices.astype(np.int32),
            weight=matrix.data,
        )

    @property
    def mark(self) -> Ints:
        """The mark of each entry."""
        return np.repeat(self.marks, np.diff(self.offsets))

    def delayed(self, bars: int) -> Self:
        """The same targets, traded later."""
        return replace(self, marks=self.marks + 2 * bars)
