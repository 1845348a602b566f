"""What the engine expects of each kind of component, checked by running it as the engine does."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from qframe.arrays import Floats
from qframe.audit import audit
from qframe.components.base import Component
from qframe.components.cost import TERMS, CostModel
from qframe.components.feature import Feature
from qframe.components.label import Label
from qframe.components.model import Model, Signal
from qframe.components.rule import PortfolioRule
from qframe.components.source import DataSource
from qframe.digest import digest
from qframe.errors import QframeError
from qframe.fitting.fitter import Compute
from qframe.ledger import cost_rates
from qframe.loading import load_market
from qframe.market import Market
from qframe.portfolio import decide
from qframe.samples import build_rows, build_samples, compute_feature, compute_label
from qframe.settings import Trading
from qframe.strategy import Strategy, validate
from qframe.testing.made_up import made_up_data
from qframe.testing.models import model_problems
from qframe.testing.sources import source_problems
from qframe.testing.stand_ins import Sources, stand_in_strategy
from qframe.walkforward import make_plan, walk_forward

_Problems = Iterator[str]
_NOT_REPEATABLE = (
    "It gave two answers for the same data. Keep no state between calls, and seed anything random "
    "from an option."
)


class ContractError(AssertionError):
    """A component that breaks its contract. The message says what to fix."""


def check_component(component: Component, *, data: Sources | None = None, **parts: Any) -> None:
    """Raise `ContractError` unless a component of any kind keeps its contract.

    It runs on `made_up_data()`, in a strategy whose other parts are stand-ins.
    `data` adds or replaces tables by name, and `parts` replace the stand-ins by the names that
    `Strategy` takes, as in `trading=qframe.Trading(announcement="before")`.
    """
    __tracebackhide__ = True  # pytest shows the caller's line instead
    if not isinstance(component, Component):
        raise ContractError(f"Give a component with its options, as in Mine(), not {component!r}.")
    title = type(component).__name__
    if not isinstance(getattr(component, "name", None), str) or "name" in vars(component):
        raise ContractError(f'{title} needs a name with no type, as in: name = "mine"')
    problems = list(_declaration_problems(component))
    try:
        if first := next(_behaviour_problems(component, data or {}, parts), None):
            problems.append(first)
    except QframeError as error:
        problems.append(str(error))
    if problems:
        raise ContractError("\n- ".join([f"{title} breaks its contract:", *problems]))


def _declaration_problems(component: Component) -> _Problems:
    cls = type(component)
    if not (cls.__doc__ or "").strip():
        yield "It has no docstring. Say what it computes: `qframe plugins` shows the first line."
    for name, field in cls.model_fields.items():
        if not field.description and _lacks_docstring(cls, name):
            yield f"The option {name} is not documented. Put a docstring on the line below it."
    try:
        validate(cls, component.model_dump(mode="json", exclude_unset=True))
        cls.model_json_schema()
    except (ValidationError, ValueError, TypeError, RuntimeError) as error:
        yield (
            "A strategy file could not give its options. Use numbers, text, dates, Literal, tuples "
            f"and dicts. {str(error).splitlines()[0]}"
        )


def _lacks_docstring(cls: type, option: str) -> bool:
    """Whether the source shows none. Pydantic misses them in notebooks and files loaded twice."""
    owner = next(base for base in cls.__mro__ if option in inspect.get_annotations(base))
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    return not any(
        ast.unparse(field.target) == option and isinstance(below, ast.Expr)
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign)
    )


def _behaviour_problems(component: Component, data: Sources, parts: dict[str, Any]) -> _Problems:
    """Only the first is asked for, since each check relies on those before it."""
    if isinstance(component, DataSource):
        yield from source_problems(component)
        return
    kind = next(kind for kind in _KINDS if isinstance(component, kind))
    key, check = _KINDS[kind]
    parts = parts | {key: [component] if key in ("features", "costs") else component}
    strategy = stand_in_strategy({**made_up_data(), **data}, **parts)
    market = load_market(strategy).market
    yield from check(strategy, market)
    for variant in [strategy] if "trading" in parts else _every_timing(strategy):
        for leak in audit(variant, market):
            yield (
                f"{leak} Use only what was known at each decision: trailing windows, gaps filled "
                "forward, and no statistic of the whole period. A label is known at the last mark "
                "that it reads."
            )


def _every_timing(strategy: Strategy) -> list[Strategy]:
    if strategy.per_announcement:
        timings = [Trading(announcement="before"), Trading(announcement="after")]
    else:
        timings = [Trading(at="same_close"), Trading(at="next_open"), Trading(at="next_close")]
    return [strategy.replace(trading=trading) for trading in timings]


def _feature_problems(strategy: Strategy, market: Market) -> _Problems:
    rows = build_rows(strategy, market)[0]
    columns, again = (compute_feature(strategy.features[0], market, rows) for _ in range(2))
    if all(pd.isna(column).all() for column in columns.values()):
        yield (
            "It has no value for any row, so nothing could be checked. If it needs more than two "
            "years or other columns, pass them as `data`."
        )
    if not pd.DataFrame(columns).equals(pd.DataFrame(again)):
        yield _NOT_REPEATABLE


def _label_problems(strategy: Strategy, market: Market) -> _Problems:
    rows = build_rows(strategy, market)[0]
    labels, again = (compute_label(strategy.label, market, rows) for _ in range(2))
    if not (np.isfinite(labels.values) & (labels.known // 2 <= market.last_bar)).any():
        yield "No label is ever known, so nothing could be trained. Check `values` and `known`."
    if digest(labels) != digest(again):
        yield _NOT_REPEATABLE


def _model_problems(strategy: Strategy, market: Market) -> _Problems:
    samples = build_samples(strategy, market)
    plan, again = (make_plan(strategy, market, samples) for _ in range(2))
    if not isinstance(strategy.model, Signal):
        yield from model_problems(strategy, plan)
    elif digest(plan.signal) != digest(again.signal):
        yield _NOT_REPEATABLE


def _rule_problems(strategy: Strategy, market: Market) -> _Problems:
    plan = make_plan(strategy, market, build_samples(strategy, market))
    forecast = walk_forward(strategy, plan, Compute(jobs=1))
    picks, again = (decide(strategy, market, plan, forecast).picks for _ in range(2))
    if not picks.any():
        yield "Every weight is zero, so nothing could be checked. Use options that make it trade."
    if not np.array_equal(picks, again):
        yield _NOT_REPEATABLE


def _cost_problems(strategy: Strategy, market: Market) -> _Problems:
    rates, again = cost_rates(strategy.costs * 2, market)
    for term in TERMS:
        rate: Floats = np.asarray(getattr(rates, term))
        if rate.min() < 0:
            yield f"Its {term} rate falls to {rate.min():g}. A cost is positive on either side."
    if digest(rates) != digest(again):
        yield _NOT_REPEATABLE


_KINDS = {
    Feature: ("features", _feature_problems),
    Label: ("label", _label_problems),
    Model: ("model", _model_problems),
    PortfolioRule: ("portfolio", _rule_problems),
    CostModel: ("costs", _cost_problems),
}
