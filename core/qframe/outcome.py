"""A finished run in memory: what the report, and components' own sections, are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from qframe.arrays import Ints, stable_order
from qframe.calendar import open_of
from qframe.components.cost import Rates
from qframe.ledger import Ledger, backtest
from qframe.loading import Loaded
from qframe.market import Market
from qframe.portfolio import Decisions
from qframe.rows import Rows
from qframe.samples import Samples, schedule_dates
from qframe.strategy import Strategy
from qframe.targets import Targets
from qframe.walkforward import Forecast, Plan


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """The value of every stage of one run."""

    strategy: Strategy
    loaded: Loaded
    samples: Samples
    plan: Plan
    forecast: Forecast
    decisions: Decisions
    rates: Sequence[Rates]
    """One for each of `strategy.costs`."""
    ledger: Ledger

    @property
    def market(self) -> Market:
        """The market that was traded."""
        return self.loaded.market

    def replay(
        self,
        *,
        targets: Targets | None = None,
        rates: Sequence[Rates] | None = None,
        market: Market | None = None,
    ) -> Ledger:
        """The backtest again, with other targets, costs or prices."""
        return backtest(
            market or self.market,
            targets or self.decisions.targets,
            self.rates if rates is None else rates,
            self.strategy.trading,
            self.plan.first_bar,
            self.plan.last_bar,
        )

    @cached_property
    def returns(self) -> pd.DataFrame:
        """`gross`, `net` and `turnover`, indexed by `date`."""
        columns = {name: getattr(self.ledger, name) for name in ("gross", "net", "turnover")}
        dates = pd.DatetimeIndex(self.ledger.dates, name="date").as_unit("us")
        return pd.DataFrame(columns, index=dates)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """`date`, `asset`, `prediction`, `label` and each member, for the traded period."""
        members = self.forecast.members[self._reported]
        columns = {
            **self._when_and_who(self.predicted_rows.decided, self.predicted_rows.asset),
            "prediction": members.mean(axis=1),
            "label": self.samples.labels.values[self.forecast.index[self._reported]],
        }
        if members.shape[1] > 1:
            columns |= {f"member_{i + 1}": member for i, member in enumerate(members.T)}
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def predicted_rows(self) -> Rows:
        """The row behind each line of `predictions`: sorted by decision, then asset."""
        return self.samples.rows.take(self.forecast.index[self._reported])

    @cached_property
    def predicted_folds(self) -> Ints:
        """For each line of `predictions`, its position in `forecast.folds`."""
        return self.forecast.fold[self._reported]

    @cached_property
    def weights(self) -> pd.DataFrame:
        """`date`, `asset` and `weight`: the non-zero targets, dated when traded."""
        targets = self.decisions.targets
        inside = targets.mark // 2 < self.plan.first_bar + len(self.ledger.dates)
        columns = self._when_and_who(targets.mark[inside], targets.asset[inside])
        return pd.DataFrame(columns | {"weight": targets.weight[inside]}, copy=False)

    @cached_property
    def _reported(self) -> Ints:
        order = np.argsort(self.forecast.index, kind="stable")
        rows = self.samples.rows.take(self.forecast.index[order])
        inside = schedule_dates(self.market, rows) >= self.plan.start
        inside &= rows.traded >= open_of(self.plan.first_bar)
        return order[inside][stable_order(rows.decided[inside])].astype(np.int32)

    def _when_and_who(self, mark: Ints, asset: Ints) -> dict[str, object]:
        dates = self.market.calendar.dates.astype("datetime64[us]")
        names = pd.Categorical.from_codes(asset, pd.Index(self.market.assets))
        return {"date": dates[mark // 2], "asset": names}
