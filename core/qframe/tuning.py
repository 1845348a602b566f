"""Choosing a model's options on a development period that ends before anything is traded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qframe.arrays import Floats
from qframe.calendar import Span
from qframe.components.model import Model
from qframe.errors import DataError
from qframe.fitting.fitter import Fitter
from qframe.folds import Fold
from qframe.inputs import Task
from qframe.settings import Tune, parse_length


@dataclass(frozen=True)
class Tuning:
    """Every combination of the grid, and its loss on the development period."""

    development: Fold
    choices: list[dict[str, Any]]
    losses: list[float]
    best: int
    model: Model


def forecast_loss(prediction: Floats, label: Floats, task: Task) -> Floats:
    """Each row's squared error, or cross-entropy for a classification."""
    prediction, label = np.asarray(prediction, float), np.asarray(label, float)
    if task == "regression":
        return (prediction - label) ** 2
    chance = prediction.clip(1e-7, 1 - 1e-7)
    return np.asarray(-(label * np.log(chance) + (1 - label) * np.log1p(-chance)))


def tune(fitter: Fitter, options: Tune, first: Fold) -> Tuning:
    """Score the grid on the period just before the first fold, with labels known by then."""
    strategy, splitter = fitter.strategy, fitter.splitter
    calendar, labels = splitter.market.calendar, splitter.samples.labels
    length = parse_length(options.development)
    if isinstance(length, float):
        bars = np.diff(calendar.bar_of([first.train_start, first.start])).item()
        length = Span(max(round(length * bars), 1), "bar")
    start = calendar.shift(first.start, length, -1)
    development = replace(first, start=start, stop=first.start)
    choices, models = zip(*strategy.candidates(), strict=True)
    split = splitter.split(development, max(model.validation_share for model in models))
    cutoff = splitter.split(first).cutoff
    scored = (labels.known[split.test] < cutoff) & np.isfinite(labels.values[split.test])
    if not len(split.train) or not scored.any():
        raise DataError(
            f"tune.development: {options.development} from {start} leaves no rows to "
            f"{'score' if len(split.train) else 'train on'}. It is the end of the first training "
            f"window, {first.train_start} to {first.start}."
        )
    answers = fitter.answers([(model, development) for model in models], "Tuning")
    actual, task = labels.values[split.test][scored], strategy.label.task
    losses = [
        float(forecast_loss(answer.predictions[scored].mean(axis=1), actual, task).mean())
        for answer in answers
    ]
    best = int(np.argmin(losses))
    return Tuning(development, list(choices), losses, best, models[best])
