"""The quantstats tear sheet: its table and its series, on qframe's page."""

import math
import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from qframe.outcome import Outcome
from qframe.report import series
from qframe.report.blocks import Plot
from qframe.sections import Block, Chart, Heatmap, Section, Table
from qframe.stats.serial import varies

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LEFT_OUT = (
    "All-time (ann.)",  # CAGR again
    "Expected Yearly",  # and again, with part years counted as whole
    "Recovery Factor",  # has no sign, so that a loss reads as a gain
    "Risk of Ruin",  # zero even for a run that was ruined
    "Risk-Adjusted Return",  # takes any bar for a day
    "Treynor Ratio",  # takes one year's risk-free rate from the whole period's return
)
_NEED_THE_RATE = ("Prob. Sharpe Ratio", "Smart ", "Sortino", "Omega")
"""quantstats ignores a negative risk-free rate, so these would not match the Sharpe ratio."""
_STRATEGY_ONLY = ("Smart ", "R^2", "Information Ratio")
"""Rows whose benchmark cell quantstats fills from the strategy's returns."""
_TRAILING = {"3M": 3, "6M": 6, "1Y": 12, "3Y (ann.)": 35, "5Y (ann.)": 59, "10Y (ann.)": 119}
"""Rows that quantstats fills even when the run is shorter, with the months that each reads."""
_RENAMED = {
    "CAGR\N{SMALL PERCENT SIGN}": "CAGR",
    "R^2": "R\N{SUPERSCRIPT TWO} vs Benchmark",
    "Alpha": "Alpha vs Benchmark",
    "Information Ratio": "Information Ratio (Daily)",
}


@cache
def load_quantstats() -> Any:
    """Import quantstats, and undo what that does to matplotlib and to the warning filters."""
    import matplotlib
    from matplotlib import colors, dates, units  # noqa: F401 (`dates` registers its converters)

    registries: list[Any] = [units.registry, colors.get_named_colors_mapping()]
    saved = [dict(registry) for registry in registries]
    with matplotlib.rc_context(), warnings.catch_warnings():
        import quantstats
    for registry, content in zip(registries, saved, strict=True):
        registry.clear()
        for key, value in content.items():
            registry[key] = value
    return quantstats


def tear_sheet_section(outcome: Outcome) -> Section:
    """The tear sheet of net returns, against the benchmark if there is one."""
    columns = {"Strategy": outcome.ledger.net}
    if (benchmark := series.benchmark_returns(outcome)) is not None:
        columns["Benchmark"] = benchmark
    returns = series.dated(outcome, columns)
    blocks: list[Block] = ["There is no tear sheet, because the returns never vary."]
    if series.has_traded(outcome) and varies(outcome.ledger.net):
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # of undefined figures, which the page shows as dashes
            blocks = _Sheet(outcome, returns).blocks()
    return Section("tear_sheet", "Tear sheet", blocks)


def drawdowns(returns: "pd.Series[float]") -> "pd.Series[float]":
    """The fall from the highest equity so far, the starting equity included."""
    equity = (1 + returns).cumprod()
    return equity / equity.cummax().clip(lower=1) - 1


def _spells(returns: "pd.Series[float]") -> pd.DataFrame:
    """Each run of bars under water, the deepest first.

    quantstats' own list is empty for a series that starts under water and stays there.
    """
    depth = drawdowns(returns)
    under = depth < 0
    runs = depth[under].groupby((~under).cumsum())
    days = depth.index.to_series()[under].groupby((~under).cumsum())
    spells = pd.DataFrame(
        {
            "started": days.first(),
            "valley": runs.idxmin(),
            "ended": days.last(),
            "drawdown": runs.min(),
        }
    )
    spells["days"] = (spells["ended"] - spells["started"]).dt.days + 1
    return spells.sort_values("drawdown", kind="stable")


def _taken_for_prices(returns: pd.DataFrame) -> bool:
    return bool(((returns.min() >= 0) & (returns.max() >= 1)).any())


def _parsed(text: Any) -> tuple[float | str, str]:
    """One of quantstats' cells as a value and a format."""
    text = str(text).replace(",", "")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return (text, "") if text[:1].isdigit() else (math.nan, "")
    if text.endswith("%"):
        return round(number / 100, 4), ",.2%"
    return number, ".2f" if "." in text else ",.0f"


class _Sheet:
    def __init__(self, outcome: Outcome, returns: pd.DataFrame) -> None:
        self.outcome, self.returns, self.quantstats = outcome, returns, load_quantstats()
        self.per_year = outcome.market.calendar.per_year
        self.rate = outcome.strategy.trading.risk_free
        self.compared = "Benchmark" in returns
        self.spells = {name: _spells(returns[name]) for name in returns.columns}

    def blocks(self) -> list[Block]:
        intro = "The QuantStats tear sheet of returns after costs."
        if caveat := series.dividend_caveat(self.outcome, "benchmark"):
            intro += f" The benchmark is {caveat}."
        versus = " vs Benchmark" if self.compared else ""
        growth = (1 + self.returns).cumprod() - 1
        yearly = self._compounded("Y").rename(index=str).rename_axis(None)
        monthly = self._compounded("M")["Strategy"]
        worst = self.spells["Strategy"].head(10)
        periods = tuple(zip(worst["started"][:5], worst["ended"][:5], strict=True))
        underwater = drawdowns(self.returns["Strategy"]).to_frame()
        return [
            intro,
            Chart(f"Cumulative Returns{versus}", growth, ".0%"),
            Plot(f"Cumulative Returns{versus} (Log Scaled)", growth, ".0%", style="log"),
            Chart(f"EOY Returns{versus}", yearly, ".0%", bars=True),
            _histogram(monthly),
            *self._rolling(),
            Plot("Worst 5 Drawdown Periods", growth[["Strategy"]], ".0%", shaded=periods),
            Plot("Underwater Plot", underwater, ".0%", style="area"),
            _calendar(monthly),
            self._metrics(),
            Table("years", f"EOY Returns{versus}", yearly.rename_axis("Year"), ".2%"),
            _worst_table(worst),
        ]

    def _compounded(self, frequency: str) -> pd.DataFrame:
        periods = pd.DatetimeIndex(self.returns.index).to_period(frequency)
        return (1 + self.returns).groupby(periods).prod() - 1

    def _rolling(self) -> list[Chart]:
        stats, returns, window = self.quantstats.stats, self.returns, math.ceil(self.per_year / 2)
        if len(returns) <= window:
            return []
        excess = self.quantstats.utils.to_excess_returns(
            returns[["Strategy"]], self.rate, self.per_year
        )
        volatility = stats.rolling_volatility(returns, window, self.per_year, False)
        sharpe = stats.rolling_sharpe(excess, 0.0, window, True, self.per_year, False)
        sharpe = sharpe.where(volatility[["Strategy"]] > 1e-7)
        charts = [
            Chart("Rolling Volatility (6-Months)", volatility, ".0%"),
            Chart("Rolling Sharpe (6-Months)", sharpe),
        ]
        if self.compared:
            own, benchmark = returns["Strategy"], returns["Benchmark"]
            betas = {
                name: own.rolling(bars).cov(benchmark) / benchmark.rolling(bars).var()
                for name, bars in (("6-Months", window), ("12-Months", self.per_year))
            }
            charts.insert(0, Chart("Rolling Beta to Benchmark", pd.DataFrame(betas)))
        return charts

    def _metrics(self) -> Table:
        """quantstats' table, in which each figure that qframe defines too has qframe's value."""
        cells: dict[str, dict[str, float | str]] = {}
        formats: dict[str, str] = {}
        for row, line in self._quantstats_rows().iterrows():
            for column, text in line.items():
                value, spec = _parsed(text)
                cells.setdefault(str(row), {})[str(column)] = value
                formats[str(row)] = formats.get(str(row)) or spec
        for column in self.returns.columns:
            for row, (value, spec) in self._own_rows(column).items():
                cells.setdefault(row, {})[column], formats[row] = value, spec
        frame = pd.DataFrame(cells, index=self.returns.columns, dtype=object).T
        names = {row: self._row_name(row) for row in cells}
        note = (
            "Value at risk is the 5% quantile of returns, and expected shortfall the mean below it."
        )
        if _taken_for_prices(self.returns):
            note += " Other rows are left out: QuantStats would read these returns as prices."
        return Table(
            "metrics",
            "Key Performance Metrics",
            frame.rename(index=names).rename_axis("Metric"),
            {names[row]: spec for row, spec in formats.items()},
            note,
        )

    def _quantstats_rows(self) -> pd.DataFrame:
        returns, last = self.returns, self.returns.index[-1]
        if _taken_for_prices(returns):
            return pd.DataFrame()
        table: pd.DataFrame = self.quantstats.reports.metrics(
            returns["Strategy"].copy(),
            returns["Benchmark"].copy() if self.compared else None,
            rf=self.rate,
            display=False,
            mode="full",
            periods_per_year=self.per_year,
            prepare_returns=False,
            match_dates=False,
            internal="True",
        )
        if self.compared:
            table.loc[table.index.str.startswith(_STRATEGY_ONLY), "Benchmark"] = "-"
        unfit = list(_LEFT_OUT)
        for row, months in _TRAILING.items():
            since = last - pd.DateOffset(months=months)
            if since < returns.index[0] or _taken_for_prices(returns.loc[since:]):
                unfit.append(row)
        if self.rate < 0:
            unfit += [row for row in table.index if row.startswith(_NEED_THE_RATE)]
        return table.drop(index=unfit, errors="ignore")

    def _own_rows(self, column: str) -> dict[str, tuple[float | str, str]]:
        returns, spells = self.returns[column], self.spells[column]
        own = series.measure(self.outcome, returns.to_numpy())
        deepest = spells.iloc[0] if len(spells) else dict.fromkeys(spells.columns, math.nan)
        invested = self.outcome.ledger.long + self.outcome.ledger.short > 0
        rows: dict[str, tuple[float | str, str]] = {
            "Risk-Free Rate": (self.rate, ".2%"),
            "Time in Market": (invested.mean().item() if column == "Strategy" else 1.0, ".1%"),
            "Cumulative Return": (own["total_return"], ",.2%"),
            "CAGR\N{SMALL PERCENT SIGN}": (own["annual_return"], ",.2%"),
            "Sharpe": (own["sharpe"], ".2f"),
            "Max Drawdown": (own["max_drawdown"], ".2%"),
            "Max DD Date": (deepest["valley"], ""),
            "Max DD Period Start": (deepest["started"], ""),
            "Max DD Period End": (deepest["ended"], ""),
            "Longest DD Days": (spells["days"].max(), ",.0f"),
            "Volatility (ann.)": (own["annual_volatility"], ",.2%"),
            "Daily Value-at-Risk": (own["value_at_risk"], ".2%"),
            "Expected Shortfall (cVaR)": (returns[returns <= own["value_at_risk"]].mean(), ".2%"),
            "Avg. Drawdown": (spells["drawdown"].mean(), ".2%"),
            "Avg. Drawdown Days": (spells["days"].mean(), ",.0f"),
        }
        if self.compared and column == "Strategy":
            alpha, beta = series.against_benchmark(self.outcome)
            rows |= {"Beta": (beta, ".2f"), "Alpha": (alpha, ".2%")}
        return rows

    def _row_name(self, row: str) -> str:
        """quantstats calls any bar a day."""
        name = _RENAMED.get(row, row)
        if self.outcome.market.calendar.daily or "DD" in name or "Drawdown" in name:
            return name
        return name.replace("Daily", "Bar").replace("Day", "Bar")


def _histogram(monthly: "pd.Series[float]") -> Chart:
    counts, edges = np.histogram(monthly, bins=min(max(len(monthly) // 3, 5), 24))
    centres = [f"{centre:z.1%}" for centre in (edges[1:] + edges[:-1]) / 2]
    frame = pd.DataFrame({"Months": counts}, centres)
    return Chart("Distribution of Monthly Returns", frame, ".0f", bars=True)


def _calendar(monthly: "pd.Series[float]") -> Heatmap:
    months = pd.PeriodIndex(monthly.index)
    frame = monthly.set_axis([months.year, months.month]).unstack().reindex(columns=range(1, 13))
    return Heatmap("months", "Monthly Returns", frame.set_axis(_MONTHS, axis=1), ".1%")


def _worst_table(spells: pd.DataFrame) -> Table:
    frame = spells.drop(columns="valley").set_index("started").rename_axis("Started")
    return Table("drawdowns", "Worst 10 Drawdowns", frame, {"drawdown": ".2%"})
