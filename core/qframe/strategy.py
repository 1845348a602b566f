"""A whole strategy, validated before any work starts."""

import json
from collections.abc import Iterator, Mapping
from datetime import date
from importlib.util import find_spec
from itertools import product
from typing import Any, Self, TypeVar

from pydantic import Field, InstanceOf, ValidationError, field_validator, model_validator

from qframe.components.base import Component, Options
from qframe.components.cost import CostModel
from qframe.components.feature import Feature
from qframe.components.label import Label
from qframe.components.model import Model, Signal
from qframe.components.rule import PortfolioRule
from qframe.components.source import DataSource
from qframe.errors import suggest
from qframe.settings import Schedule, Screen, Trading, Tune, Universe

_Options = TypeVar("_Options", bound=Options)


def validate(cls: type[_Options], table: Mapping[str, Any]) -> _Options:
    """Check a table strictly in its JSON form: `true` is no number, but an array is a tuple."""

    def as_text(value: object) -> str:
        return value.isoformat() if isinstance(value, date) else str(value)

    return cls.model_validate_json(json.dumps(table, default=as_text), strict=True)


class Strategy(Options):
    """Everything that a strategy file says, as objects."""

    title: str = "Untitled strategy"
    """The report's heading."""
    seed: int = Field(0, ge=0)
    """The root of every random choice."""
    data: dict[str, InstanceOf[DataSource]]
    """Sources by name, as in {"prices": Ohlcv(path=...)}."""
    features: tuple[InstanceOf[Feature], ...]
    """The model's inputs, as in [Return()]."""
    label: InstanceOf[Label]
    """What is forecast, as in ForwardReturn()."""
    schedule: Schedule = Field(default_factory=Schedule)
    model: InstanceOf[Model]
    """What forecasts it; Passthrough() uses a feature as it is."""
    portfolio: InstanceOf[PortfolioRule]
    """How forecasts become weights, as in MedianRank(k=10)."""
    costs: tuple[InstanceOf[CostModel], ...] = ()
    universe: Universe = Field(default_factory=Universe)
    trading: Trading = Field(default_factory=Trading)
    screen: Screen = Field(default_factory=Screen)
    tune: Tune | None = None

    @property
    def per_announcement(self) -> bool:
        """Whether each row is an announcement, not an asset at a bar."""
        return self.label.per_announcement or self.trading.announcement is not None

    @property
    def timing(self) -> str:
        """`before` or `after` for announcements, else the mark at which decisions trade."""
        if self.per_announcement:
            return self.trading.announcement or "before"
        return self.trading.at or "next_close"

    @property
    def simulated(self) -> bool:
        """Whether the data is made up."""
        return self.data["prices"].simulated

    @property
    def oracle(self) -> bool:
        """Whether a feature reads the future on purpose, so that the result is not tradable."""
        return any(feature.oracle for feature in self.features)

    def replace(self, **parts: Any) -> Self:
        """A validated copy with other parts. Another kind of model drops the tuning grid."""
        if type(parts.get("model", self.model)) is not type(self.model):
            parts = {"tune": None} | parts
        return type(self)(**dict(self) | parts)

    def components(self) -> dict[str, Component]:
        """Every component, by its key in a strategy file."""
        return {
            **{f"data.{name}": source for name, source in self.data.items()},
            **{f"features.{i}": feature for i, feature in enumerate(self.features)},
            "label": self.label,
            "model": self.model,
            "portfolio": self.portfolio,
            **{f"costs.{i}": cost for i, cost in enumerate(self.costs)},
        }

    def candidates(self) -> list[tuple[dict[str, Any], Model]]:
        """Each combination of the tuning grid, with the model that it makes."""
        if not self.tune or not self.tune.enabled:
            return []
        grid, base = self.tune.grid, self.model.model_dump(mode="json", exclude_unset=True)
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        return [(choice, validate(type(self.model), base | choice)) for choice in choices]

    def as_tables(self) -> dict[str, Any]:
        """The strategy as plain data, with every default spelled out."""

        def plain(value: Any) -> Any:
            if isinstance(value, Component):
                return value.as_table()
            if isinstance(value, Options):
                return value.model_dump(mode="json")
            if isinstance(value, dict):
                return {key: plain(item) for key, item in value.items()}
            return [plain(item) for item in value] if isinstance(value, tuple) else value

        return {name: plain(value) for name, value in self}

    @field_validator("features", "costs", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return (value,) if isinstance(value, Component | type) else value

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        checks = self._data_problems, self._timing_problems, self._model_problems
        if problems := [problem for check in checks for problem in check()]:
            raise ValueError("\n".join(problems))
        return self

    def _data_problems(self) -> Iterator[str]:
        if "prices" not in self.data:
            yield "data.prices: missing. Add a [data.prices] table with `use` and `path`."
        if self.per_announcement and "earnings" not in self.data:
            yield "data.earnings: missing. A strategy that trades announcements needs this table."
        made_up = [name for name, source in self.data.items() if source.simulated]
        for name in made_up if len(made_up) < len(self.data) else ():
            yield (
                f"data.{name}.path: still simulated data, while other sources are real. Point it "
                f"at your own file, or remove the table with --set data.{name}="
            )
        if not self.features:
            yield "features: missing. Add at least one [[features]] table."
        if self.universe.largest and self.universe.members == "fold":
            yield 'universe.largest: ranks each date\'s members, so it needs members = "daily".'

    def _timing_problems(self) -> Iterator[str]:
        rule = self.portfolio
        if self.per_announcement:
            if self.trading.at:
                yield (
                    "trading.at: an earnings strategy trades around each announcement. Remove it, "
                    'and set trading.announcement to "before" or "after".'
                )
            for key in ("rebalance", "hold"):
                if getattr(rule, key) != PortfolioRule.model_fields[key].default:
                    yield f"portfolio.{key}: each announcement sets its own marks. Remove it."
        if rule.warmup_folds and not self.schedule.test:
            yield f'schedule.test: {rule.name} needs a warm-up fold. Set it, as in "1 quarter".'

    def _model_problems(self) -> Iterator[str]:
        for key, component in self.components().items():
            if not hasattr(type(component), "name"):
                yield f'{key}: {type(component).__name__} needs a name, as in: name = "mine"'
                return
            if missing := [module for module in component.requires if not find_spec(module)]:
                remedy = component.requires[missing[0]]
                yield f"{key}: {component.name} needs {missing[0]}, which is missing. Run: {remedy}"
        if isinstance(self.model, Signal):
            if self.tune and self.tune.enabled:
                yield f"tune: {self.model.name} fits nothing, so there is nothing to tune."
            return
        if not self.schedule.train:
            yield f'schedule.train: {self.model.name} needs a training window, such as "3 years".'
        options = type(self.model).model_fields
        unknown = [key for key in (self.tune.grid if self.tune else ()) if key not in options]
        for key in unknown:
            yield f"tune.grid.{key}: not an option of {self.model.name}. {suggest(key, options)}"
        try:
            if not unknown:
                self.candidates()
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, ("tune.grid", *first["loc"][:1])))
            yield f"{key}: {first['msg']}, not {first['input']!r}."
