"""The contract of a data source."""

from abc import abstractmethod

from qframe.components.base import Component
from qframe.data import Data


class DataSource(Component):
    """Reads a vendor's data. `qframe.tables.FileSource` is the base for anything held in tables."""

    @abstractmethod
    def load(self) -> Data:
        """Return `Quotes`, `Membership`, `Earnings`, `Factors` or `Observations`.

        Raise `DataError`, naming the file, the row or column and the remedy, for bad input.
        """

    @property
    def simulated(self) -> bool:
        """Whether the data is made up. A run may not mix such sources with real ones."""
        return False
