"""The names that `import qframe` offers."""

from qframe.arrays import Array, Bools, Dates, Floats, Ints, fill_forward, lag, ranges, run_starts
from qframe.calendar import Calendar, Span, SpanText, close_of, open_of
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
from qframe.hookspecs import hookimpl
from qframe.inputs import Inputs, Task, TrainingSet
from qframe.market import Market
from qframe.places import cache_folder
from qframe.rows import Rows
from qframe.signals import Signals

__all__ = [
    "Array",
    "Bools",
    "Calendar",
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
    "Location",
    "LookAheadError",
    "Losses",
    "Market",
    "Membership",
    "Model",
    "Note",
    "Observations",
    "Options",
    "PortfolioRule",
    "QframeError",
    "Quotes",
    "Rates",
    "Rows",
    "Scale",
    "Signal",
    "Signals",
    "Span",
    "SpanText",
    "StrategyError",
    "Task",
    "TrainingSet",
    "cache_folder",
    "check_panel_size",
    "close_of",
    "fill_forward",
    "hookimpl",
    "lag",
    "listing",
    "open_of",
    "ranges",
    "run_starts",
    "suggest",
]
