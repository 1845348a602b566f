"""From samples to out-of-sample predictions, fold by fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qframe.arrays import Floats, Ints, ReadOnly
from qframe.blame import blame
from qframe.calendar import close_of
from qframe.components.model import Signal
from qframe.errors import DataError
from qframe.fitting.fitter import Compute, Fitter
from qframe.fitting.job import Answer
from qframe.folds import Fold, Splitter, lay_out_folds
from qframe.market import Market
from qframe.samples import Samples, one_per_row
from qframe.strategy import Strategy
from qframe.tuning import Tuning, tune


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """The folds and the traded period, settled before anything is fitted."""

    splitter: Splitter
    folds: tuple[Fold, ...]
    """The folds that run, warm-up folds first."""
    skipped: dict[Fold, str]
    """The others, each with the reason."""
    first_bar: int
    last_bar: int
    start: np.datetime64
    """Rows dated before this are warm-up."""
    signal: Floats | None
    """Every row's prediction, for a model that fits nothing."""

    def summary(self, validation_share: float) -> pd.DataFrame:
        """Each fold's dates, its part in the run, and its numbers of rows."""
        lines = []
        for fold in sorted([*self.folds, *self.skipped], key=lambda fold: fold.start):
            split, fitted = self.splitter.split(fold, validation_share), self.signal is None
            role = "warm-up" if fold.warmup else "traded"
            lines.append(
                {
                    "training from": str(fold.train_start) if fitted else "",
                    "testing from": str(fold.start),
                    "to": str(min(fold.stop - 1, self.splitter.last_date)),
                    "role": f"skipped: {self.skipped[fold]}" if fold in self.skipped else role,
                    "training rows": len(split.train) * fitted,
                    "validation rows": len(split.validation),
                    "test rows": len(split.test),
                }
            )
        return pd.DataFrame(lines)


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast(ReadOnly):
    """Out-of-sample predictions, warm-up rows included."""

    index: Ints
    """Each prediction's position in the samples."""
    members: Floats
    """Predictions x ensemble members."""
    fold: Ints
    """Each prediction's position in `folds`; -1 for a signal's rows from before them all."""
    folds: tuple[Fold, ...]
    answers: tuple[Answer, ...] = ()
    """Each fold's loss curves and heat maps; none for a model that fits nothing."""
    tuning: Tuning | None = None
    trained: int = 0
    reused: int = 0


def make_plan(
    strategy: Strategy, market: Market, samples: Samples, horizon: int | None = None
) -> Plan:
    """Lay out the folds for decisions up to the mark `horizon`, by default the last close."""
    calendar, schedule, model = market.calendar, strategy.schedule, strategy.model
    last_bar = market.last_bar
    if schedule.end:
        last_bar = min(last_bar, calendar.last_bar_by(np.datetime64(schedule.end)).item())
    signal = None
    if isinstance(model, Signal):
        table = samples.features
        with blame("model", model):
            given = model.predict(dict(zip(table.names, table.values.T, strict=True)))
            signal = one_per_row(np.asarray(given, np.float32), samples.rows, "the prediction")
    usable = None if signal is None else np.isfinite(signal)
    horizon = close_of(last_bar) if horizon is None else horizon
    splitter = Splitter(strategy, market, samples, horizon, usable)
    folds, skipped, first_decision = [], {}, None
    warmup = strategy.portfolio.warmup_folds
    for fold in lay_out_folds(schedule, calendar, warmup, splitter.last_date):
        split = splitter.split(fold, model.validation_share)
        if not len(split.test):
            skipped[fold] = "no eligible rows to predict"
        elif signal is None and len(split.train) < 2:
            skipped[fold] = "no labelled rows to train on"
        else:
            folds.append(fold)
            if first_decision is None and not fold.warmup:
                first_decision = fold, samples.rows.bar[split.test].min()
    if first_decision is None:
        raise DataError(
            f"No fold can run: there are {' and '.join(sorted(set(skipped.values())))}. Check that "
            "the sources cover the same dates and names, and that [universe] and the features' "
            "windows leave some assets."
        )
    start = first_decision[0].start
    if schedule.start:
        start = np.datetime64(schedule.start, "D")
    elif not strategy.per_announcement:
        start = calendar.dates[first_decision[1]]
    first_bar = max(calendar.bar_of(start).item(), 0)
    return Plan(
        splitter=splitter,
        folds=tuple(folds),
        skipped=skipped,
        first_bar=first_bar,
        last_bar=last_bar,
        start=start,
        signal=signal,
    )


def walk_forward(
    strategy: Strategy, plan: Plan, compute: Compute, folds: tuple[Fold, ...] | None = None
) -> Forecast:
    """Predict the test rows of the plan's folds, or of only some of them."""
    folds, splitter = folds or plan.folds, plan.splitter
    tests = {i: splitter.rows(fold.start, fold.stop, fold) for i, fold in enumerate(folds)}
    if plan.signal is not None and strategy.portfolio.warmup_folds:
        tests[-1] = splitter.rows(splitter.market.calendar.dates[0], folds[0].start, folds[0])
    index = np.concatenate(list(tests.values()))
    number = np.repeat(np.array(list(tests), np.int32), [len(rows) for rows in tests.values()])
    if plan.signal is not None:
        return Forecast(index=index, members=plan.signal[index, None], fold=number, folds=folds)
    fitter = Fitter(strategy, splitter, compute)
    options = strategy.tune
    tuning = tune(fitter, options, plan.folds[0]) if options and options.enabled else None
    model = tuning.model if tuning else strategy.model
    answers = fitter.answers([(model, fold) for fold in folds], "Fitting")
    return Forecast(
        index=index,
        members=np.concatenate([answer.predictions for answer in answers]),
        fold=number,
        folds=folds,
        answers=tuple(answers),
        tuning=tuning,
        trained=fitter.trained,
        reused=fitter.reused,
    )
