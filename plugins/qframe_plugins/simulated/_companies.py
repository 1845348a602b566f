"""Who is in the simulated market, and when it trades."""

import zlib
from dataclasses import dataclass

import numpy as np

from qframe import Array, Bools, Dates, Floats, Ints

SEED = 0
SURVIVORS, LEAVERS, ENTRANTS = 200, 20, 20
COUNT = SURVIVORS + LEAVERS + ENTRANTS
SECTORS = (
    "Communications",
    "Consumer",
    "Energy",
    "Financials",
    "Health Care",
    "Industrials",
    "Materials",
    "Technology",
)
MERGER, FAILURE = 233, 574
"""CRSP's delisting codes."""
UNRECORDED_LOSS = -0.3


def stream(purpose: str) -> np.random.Generator:
    """Random numbers for one purpose, so that a change to one part leaves the others alone."""
    return np.random.default_rng([SEED, zlib.crc32(purpose.encode())])


def shocks(rng: np.random.Generator, *shape: int) -> Floats:
    """Symmetric, fat-tailed draws of unit variance: Student's t with 5 degrees of freedom."""
    return np.asarray(rng.standard_t(5, shape).clip(-12, 12) * np.sqrt(3 / 5))


def persistent(rng: np.random.Generator, memory: float, *shape: int) -> Floats:
    """Standard normal series down the first axis, with that first-order autocorrelation."""
    series = rng.standard_normal(shape)
    for step in range(1, len(series)):
        series[step] = memory * series[step - 1] + np.sqrt(1 - memory**2) * series[step]
    return series


def trading_days() -> Dates:
    """The New York Stock Exchange's sessions of 2012 to 2019."""
    import exchange_calendars

    exchange = exchange_calendars.get_calendar("XNYS", start="2012-01-03", end="2019-12-31")
    return np.asarray(exchange.sessions, "datetime64[D]")


@dataclass(frozen=True)
class Companies:
    """One entry for each company. `first` and `last` are its first and last trading days."""

    ticker: Array
    permno: Ints
    datastream_code: Array
    sector: Ints
    first: Ints
    last: Ints
    delisting_code: Ints
    """0 for a company that lives to the end."""
    delisting_return: Floats
    """NaN where there is none, or CRSP would not know it."""
    first_price: Floats
    first_shares: Floats

    def alive(self, days: int) -> Bools:
        """Days x companies: whether each is listed."""
        day = np.arange(days)[:, None]
        return (self.first <= day) & (day <= self.last)


def draw_companies(days: int) -> Companies:
    """Leavers and entrants are spread over the years, and nothing foretells who they are."""
    rng = stream("companies")
    leavers, entrants, _ = np.split(rng.permutation(COUNT), [LEAVERS, LEAVERS + ENTRANTS])
    first, last = np.zeros(COUNT, int), np.full(COUNT, days - 1)
    first[entrants] = np.linspace(60, days - 200, ENTRANTS) + rng.integers(-30, 30, ENTRANTS)
    last[leavers] = np.linspace(150, days - 90, LEAVERS) + rng.integers(-30, 30, LEAVERS)
    failures = leavers[2::3]
    code, final = np.zeros(COUNT, int), np.full(COUNT, np.nan)
    code[leavers], final[leavers] = MERGER, rng.uniform(0, 0.25, LEAVERS)
    code[failures], final[failures] = FAILURE, rng.uniform(-0.6, -0.1, len(failures))
    final[failures[::3]] = np.nan
    number = np.arange(1, COUNT + 1)
    price = rng.lognormal(np.log(45), 0.45, COUNT)
    return Companies(
        ticker=np.array([f"SIM{n:03}" for n in number], object),
        permno=900_000 + number,
        datastream_code=np.array([f"0SM{n:03}" for n in number], object),
        sector=rng.integers(len(SECTORS), size=COUNT),
        first=first,
        last=last,
        delisting_code=code,
        delisting_return=final.round(6),
        first_price=price,
        first_shares=(rng.lognormal(np.log(1e10), 0.9, COUNT) / price).round(-3),
    )
