"""The names that `import qframe` offers."""

from qframe.api import Checked, check, predict, run
from qframe.arrays import Array, Bools, Dates, Floats, Ints, fill_forward, lag, ranges, run_starts
from qframe.calendar import NEVER, Calendar, Span, SpanText, close_of, open_of
from qframe.comparison import Comparison, compare
from qframe.components.base import Component, Location, Options
from qframe.components.cost import CostModel, Rates
from qframe.components.feature import Feature, Scale
from qframe.components.label import Label, Labels
from qframe.components.model import Fitted, Losses, Model, Signal
from qframe.components.rule import PortfolioRule
from qframe.components.source import DataSource
from qframe.data import (
    Delisting,
    Earnings,
    Factors,
    Membership,
    Note,
    Observations,
    Quotes,
    check_panel_size,
)
from qframe.errors import (
    DataError,
    FitError,
    LookAheadError,
    QframeError,
    StrategyError,
    listing,
    suggest,
)
from qframe.events import Events
from qframe.forecasting import NextTrade
from qframe.hookspecs import hookimpl
from qframe.inputs import Inputs, Task, TrainingSet
from qframe.ledger import Ledger
from qframe.market import Market
from qframe.outcome import Outcome
from qframe.places import cache_folder
from qframe.progress import Progress
from qframe.result import Result, load_run
from qframe.rows import Rows
from qframe.settings import Schedule, Screen, Trading, Tune, Universe
from qframe.signals import Signals
from qframe.strategy import Strategy
from qframe.strategy_file import load_strategy

__all__ = [
    "NEVER",
    "Array",
    "Bools",
    "Calendar",
    "Checked",
    "Comparison",
    "Component",
    "CostModel",
    "DataError",
    "DataSource",
    "Dates",
    "Delisting",
    "Earnings",
    "Events",
    "Factors",
    "Feature",
    "FitError",
    "Fitted",
    "Floats",
    "Inputs",
    "Ints",
    "Label",
    "Labels",
    "Ledger",
    "Location",
    "LookAheadError",
    "Losses",
    "Market",
    "Membership",
    "Model",
    "NextTrade",
    "Note",
    "Observations",
    "Options",
    "Outcome",
    "PortfolioRule",
    "Progress",
    "QframeError",
    "Quotes",
    "Rates",
    "Result",
    "Rows",
    "Scale",
    "Schedule",
    "Screen",
    "Signal",
    "Signals",
    "Span",
    "SpanText",
    "Strategy",
    "StrategyError",
    "Task",
    "Trading",
    "TrainingSet",
    "Tune",
    "Universe",
    "cache_folder",
    "check",
    "check_panel_size",
    "close_of",
    "compare",
    "fill_forward",
    "hookimpl",
    "lag",
    "listing",
    "load_run",
    "load_strategy",
    "open_of",
    "predict",
    "ranges",
    "run",
    "run_starts",
    "suggest",
]
