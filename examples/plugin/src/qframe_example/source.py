"""A data source. `FileSource` reads CSV, Excel, Parquet and DataFrames alike."""

import pandas as pd

import qframe
from qframe.tables import Date, FileSource, Number


class PolicyRate(FileSource):
    """A central bank's rate as the column `rate`, a fraction, used a day after each change."""

    name = "policy_rate"

    made_up: bool = False
    """Whether the file is invented, and so belongs with the simulated market."""

    @property
    def simulated(self) -> bool:
        return self.made_up

    def load(self) -> qframe.Observations:
        table = self.read({"date": Date("announced"), "rate": Number("new rate")})
        values = pd.DataFrame({"date": table.dates("date"), "rate": table.numbers("rate") / 100})
        return qframe.Observations(values=values, lag=qframe.Span(1, "day"), notes=table.notes)
