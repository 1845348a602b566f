"""One fold's work, as it runs in a worker."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cloudpickle
import numpy as np

from qframe.arrays import Floats, Ints
from qframe.blame import blame
from qframe.components.model import Fitted, Losses, Model
from qframe.errors import FitError, LookAheadError
from qframe.fitting.blocks import Scaler, gather
from qframe.inputs import Task, TrainingSet
from qframe.samples import FeatureTable
from qframe.sections import Heatmap

_one_fit_at_a_time = threading.Lock()
"""Frameworks keep their random state per process, and a cluster's worker may have threads."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """Everything but the feature table. No test row's label is in it."""

    name: str
    model: Model
    seeds: tuple[int, ...]
    task: Task
    train: Ints
    labels: Floats
    validation: Ints
    validation_labels: Floats
    test: Ints
    fit: bytes | None = None
    """A cached fit, where only the predictions are missing."""


@dataclass(frozen=True, eq=False)
class Answer:
    """A fold's predictions, rows x members, and its diagnostics."""

    predictions: Floats
    losses: Sequence[Losses] = ()
    heatmaps: Sequence[Heatmap] = ()


def run_job(
    table: FeatureTable, job: Job, progress: Callable[[float], None] = lambda done: None
) -> tuple[bytes, Answer]:
    """Fit, unless the job brings a fit, and predict. The fit returns as bytes, to stay unopened."""
    with _one_fit_at_a_time, blame(f"model, {job.name}", job.model):
        fit = job.fit or _fit(table, job, progress)
        # Predicting from the stored form makes a cold cache and a warm one take the same path.
        scaler, fitted = cloudpickle.loads(fit)
        (inputs,) = scaler.apply(*gather(table, job.model.lookback, job.test))
        predictions = np.asarray(fitted.predict(inputs), np.float32)
        shape = len(inputs), len(job.seeds)
        if predictions.shape[:1] != shape[:1] or predictions.size != shape[0] * shape[1]:
            raise FitError(f"predict gave shape {predictions.shape}, not rows x members, {shape}.")
        if not np.isfinite(predictions).all():
            raise FitError(
                "the fit diverged: some predictions are not finite. "
                "Lower the learning rate, or check the features for extreme values."
            )
        _check_causal(table, job, scaler, fitted, predictions.reshape(shape))
        heatmaps = tuple(fitted.explain(inputs))
        return fit, Answer(predictions.reshape(shape), tuple(fitted.losses), heatmaps)


def _check_causal(
    table: FeatureTable, job: Job, scaler: Scaler, fitted: Fitted, predictions: Floats
) -> None:
    """A fold is predicted in one go, so make sure that its first rows ignore the later ones."""
    decided = table.decided[job.test]
    early = decided <= np.quantile(decided, 0.01)
    (inputs,) = scaler.apply(*gather(table, job.model.lookback, job.test[early]))
    alone = np.reshape(fitted.predict(inputs), predictions[early].shape)
    rounding = 0.02 * predictions.std() + 1e-4 * np.abs(predictions).max()
    if not np.allclose(alone, predictions[early], rtol=0, atol=rounding):
        raise LookAheadError(
            "its first predictions change when the later test rows are left out. A prediction may "
            "use only its own row and `lookback` earlier ones, and must not be random."
        )


def _fit(table: FeatureTable, job: Job, progress: Callable[[float], None]) -> bytes:
    unscaled = gather(table, job.model.lookback, job.train, job.validation)
    scaler = Scaler.fit(unscaled[0], table.scales)
    train, validation = scaler.apply(*unscaled)
    del unscaled
    data = TrainingSet(
        inputs=train,
        labels=job.labels,
        validation=validation,
        validation_labels=job.validation_labels,
        task=job.task,
        progress=progress,
    )
    return bytes(cloudpickle.dumps((scaler, job.model.fit_ensemble(data, job.seeds))))
