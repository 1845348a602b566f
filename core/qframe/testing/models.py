"""The contract of a model that is fitted, checked on one fold in a real worker."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qframe.fitting.fitter import Compute, Fitter
from qframe.fitting.process import Process
from qframe.fitting.workers import local_workers
from qframe.strategy import Strategy
from qframe.walkforward import Plan


def model_problems(strategy: Strategy, plan: Plan) -> Iterator[str]:
    """Fit twice, and predict again with less of the data in view."""
    fitter = Fitter(strategy, plan.splitter, Compute())
    table, job = fitter.table, fitter._job(strategy.model, plan.folds[0])
    decided = table.decided[job.test]
    now = decided == np.sort(decided)[len(decided) // 2]
    with local_workers(table, [Process()]) as workers:
        fit, answer = workers.submit(job).result()
        again = workers.submit(job).result()[1]
        alone = workers.submit(replace(job, fit=fit, test=job.test[now])).result()[1]
    predictions = answer.predictions
    if job.task == "classification" and (predictions.min() < 0 or predictions.max() > 1):
        yield "For a yes-or-no label it must predict a probability, between 0 and 1."
    if not np.array_equal(predictions, again.predictions):
        yield (
            "Two fits with the same data and seed differ. Draw everything random from `seed`, as "
            "with np.random.default_rng(seed), and keep no state between fits."
        )
    rounding = 1e-3 * predictions.std() + 1e-5 * np.abs(predictions).max()
    if not np.allclose(alone.predictions, predictions[now], rtol=0, atol=rounding):
        yield (
            "One date's predictions change when other dates are predicted with it. Read only each "
            "row's own `lookback` rows, as `inputs.windows()` and `inputs.table()` do."
        )
