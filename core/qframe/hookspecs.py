"""The six hooks through which a plugin offers its component classes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from qframe import CostModel, DataSource, Feature, Label, Model, PortfolioRule

hookspec = pluggy.HookspecMarker("qframe")
hookimpl = pluggy.HookimplMarker("qframe")


@hookspec
def register_data_sources() -> Iterable[type[DataSource]]:  # type: ignore[empty-body]
    """Classes for `[data.NAME]` tables."""


@hookspec
def register_features() -> Iterable[type[Feature]]:  # type: ignore[empty-body]
    """Classes for `[[features]]` tables."""


@hookspec
def register_labels() -> Iterable[type[Label]]:  # type: ignore[empty-body]
    """Classes for the `[label]` table."""


@hookspec
def register_models() -> Iterable[type[Model]]:  # type: ignore[empty-body]
    """Classes for the `[model]` table."""


@hookspec
def register_portfolio_rules() -> Iterable[type[PortfolioRule]]:  # type: ignore[empty-body]
    """Classes for the `[portfolio]` table."""


@hookspec
def register_cost_models() -> Iterable[type[CostModel]]:  # type: ignore[empty-body]
    """Classes for `[[costs]]` tables."""
