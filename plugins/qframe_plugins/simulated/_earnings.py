"""Quarterly results, analysts' estimates, and the moment at which each result came out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qframe import Array, Dates, Floats, Ints
from qframe_plugins.simulated._companies import (
    COUNT,
    SECTORS,
    Companies,
    persistent,
    shocks,
    stream,
)

QUARTERS = 48
SHAPE = (QUARTERS, COUNT)
HABIT, HABIT_MEMORY = 0.05, 0.95
"""The deviation of a company's habit of beating the consensus, and what a quarter leaves of it."""
LUCK = 0.10
"""The deviation of the rest of the surprise."""
REACTION, OTHER_NEWS = 0.15, 0.035
"""The price's move for each unit of tanh(surprise), and the deviation of what moves it besides."""
BEFORE, DURING, AFTER = range(3)
TIMES = (
    ("Bef-mkt", BEFORE, 0.25),
    ("07:30", BEFORE, 0.10),
    (None, BEFORE, 0.08),
    ("Dur-mkt", DURING, 0.02),
    ("12:15", DURING, 0.02),
    ("Aft-mkt", AFTER, 0.30),
    ("16:05", AFTER, 0.15),
    (None, AFTER, 0.08),
)
"""What the file says, when the announcement really was, and how often."""
NEXT_SESSION = np.datetime64("2020-01-02")
SCHEDULED_UNTIL = np.datetime64("2020-01-17")


@dataclass(frozen=True)
class Results:
    """The earnings file's rows, and what they do to prices as days x companies returns."""

    table: pd.DataFrame
    overnight: Floats
    intraday: Floats


def draw_results(companies: Companies, dates: Dates, planted: bool) -> Results:
    """Twelve years of quarters, of which the first four come before the prices."""
    rng = stream("earnings")
    habit = planted * HABIT * persistent(rng, HABIT_MEMORY, *SHAPE)
    trend = np.exp(np.cumsum(rng.normal(0.015, 0.04, SHAPE), axis=0) - 16 * 0.015)
    normal_eps = companies.first_price / 60 * trend
    expected = normal_eps * (1 + 0.45 * persistent(rng, 0.8, *SHAPE))
    consensus = np.copysign(np.maximum(np.abs(expected), 0.02), expected).round(3)
    # In proportion to the consensus and rounded about it, so that its size foretells nothing.
    surprise = habit + LUCK * shocks(rng, *SHAPE)
    actual = consensus + (np.abs(consensus) * surprise).round(3)
    move = REACTION * np.tanh(surprise) + OTHER_NEWS * shocks(rng, *SHAPE)

    period_end, announced, kind = _timetable(dates)
    said, session, _ = (np.array(column, object)[kind] for column in zip(*TIMES, strict=True))
    day = np.searchsorted(dates, announced + (session == AFTER))
    in_hours = (session == DURING) & np.isin(announced, dates)
    overnight, intraday = np.zeros((2, len(dates), COUNT))
    priced = (announced >= dates[0]) & (day < len(dates))
    for panel, chosen in (overnight, priced & ~in_hours), (intraday, priced & in_hours):
        panel[day[chosen], np.nonzero(chosen)[1]] = move[chosen]

    fields = _fields(companies, normal_eps, consensus, actual, habit)
    for name, values in fields.items():
        if not name.startswith("BEST_"):
            values[announced > dates[-1]] = np.nan
    columns: dict[str, Array] = {
        "ticker": companies.ticker + " US Equity",
        "date": period_end,
        "ANNOUNCEMENT_DT": announced,
        "ANNOUNCEMENT_TIME": said,
        **fields,
        **_industries(companies.sector),
    }
    public = (companies.first == 0) | (announced > dates[companies.first])
    public &= announced <= np.where(
        companies.delisting_code, dates[companies.last], SCHEDULED_UNTIL
    )
    table = {name: np.broadcast_to(v, SHAPE).T[public.T] for name, v in columns.items()}
    return Results(pd.DataFrame(table), overnight, intraday)


def _timetable(dates: Dates) -> tuple[Dates, Dates, Ints]:
    """Each quarter's end, its announcement date, and its row of `TIMES`."""
    rng = stream("timetable")
    november_year = rng.random(COUNT) < 0.15
    month = np.datetime64("2008-03") + 3 * np.arange(QUARTERS)[:, None] - november_year
    period_end = (month + 1).astype("datetime64[D]") - 1
    due = period_end + rng.integers(22, 52, COUNT) + rng.integers(-4, 5, SHAPE)
    due[-1, np.flatnonzero(november_year)[:12]] = NEXT_SESSION
    holidays = np.setdiff1d(np.arange(dates[0], NEXT_SESSION), dates)
    announced = np.busday_offset(due, 0, "forward", holidays=holidays)
    on_saturday = (rng.random(SHAPE) < 0.003) & (due < dates[-1])
    announced[on_saturday] = np.busday_offset(due[on_saturday], 0, "backward", weekmask="Sat")
    return period_end, announced, rng.choice(len(TIMES), SHAPE, p=[share for *_, share in TIMES])


def _fields(
    companies: Companies, normal_eps: Floats, consensus: Floats, actual: Floats, habit: Floats
) -> dict[str, Floats]:
    """Totals are in millions and margins in percent. Cash flow and revisions hint at the habit."""
    rng = stream("fields")

    def about(level: float | Floats, deviation: float) -> Floats:
        return np.asarray(level * rng.lognormal(0, deviation, SHAPE))

    def typical(low: float, high: float) -> Floats:
        return about(rng.uniform(low, high, COUNT), 0.04)

    shares = companies.first_shares / 1e6
    normal, income = normal_eps * shares, actual * shares
    revenue, gross_margin = normal / typical(0.05, 0.15), typical(30, 65)
    operating, depreciation = income / 0.72 + about(0.1 * normal, 0.1), about(0.3 * normal, 0.1)
    cash_flow = income + normal * (0.3 + 3 * habit + rng.normal(0, 0.4, SHAPE))
    revision = 0.3 * habit + rng.normal(0, 0.05, SHAPE)
    dispersion = about(0.06 * np.abs(consensus), 0.4)
    optional = {
        "NET_REV": revenue,
        "GROSS_PROFIT": revenue * gross_margin / 100,
        "IS_OPER_INC": operating,
        "PRETAX_INC": income / 0.72,
        "NET_INCOME": income,
        "GROSS_MARGIN": gross_margin,
        "OPER_MARGIN": 100 * operating / revenue,
        "PROF_MARGIN": 100 * income / revenue,
        "BOOK_VAL_PER_SH": normal_eps * typical(15, 45),
        "CASH_FLOW_PER_SH": cash_flow / shares,
        "EBITDA": operating + depreciation,
        "CUR_RATIO": typical(0.8, 3),
        "CF_CASH_FROM_OPER": cash_flow,
        "CF_CASH_FROM_INV_ACT": -about(0.7 * normal, 0.5),
        "CF_CASH_FROM_FNC_ACT": normal * rng.normal(-0.4, 0.6, SHAPE),
        "NET_DEBT": normal * typical(-4, 16),
        "BEST_EPS_STDDEV": dispersion,
        "BEST_EPS_MEDIAN": consensus + dispersion * rng.normal(0, 0.2, SHAPE),
        "BEST_EPS_LO": consensus - about(1.8 * dispersion, 0.2),
        "BEST_EPS_HIGH": consensus + about(1.8 * dispersion, 0.2),
        "BEST_NET_INCOME": about(consensus * shares, 0.01),
        "BEST_EBITDA": consensus * shares / 0.72 + 0.4 * normal,
        "BEST_EPS_CHG_PCT": 100 * (revision / 4 + rng.normal(0, 0.02, SHAPE)),
        "BEST_EPS_4WK_CHG": revision * np.abs(consensus),
    }
    fields = {"IS_COMP_EPS_ADJUSTED": actual, "BEST_EPS": consensus}
    fields["BEST_EPS"] = np.where(rng.random(SHAPE) < 0.01, np.nan, consensus)
    for name, values in optional.items():
        missing = (rng.random(SHAPE) < 0.04) | (rng.random(COUNT) < 0.04)
        fields[name] = np.where(missing, np.nan, values)
    return {name: values.round(3) for name, values in fields.items()}


def _industries(sector: Ints) -> dict[str, Array]:
    """Each level divides the one above in two."""
    first = np.array(SECTORS, object)[sector]
    second, third, fourth = stream("industries").choice(["A", "B"], (3, COUNT)).astype(object)
    return {
        "BICS_LEVEL_1_SECTOR_NAME": first,
        "BICS_LEVEL_2_INDUSTRY_GROUP_NAME": first + " " + second,
        "BICS_LEVEL_3_INDUSTRY_NAME": first + " " + second + third,
        "BICS_LEVEL_4_SUB_INDUSTRY_NAME": first + " " + second + third + fourth,
    }
