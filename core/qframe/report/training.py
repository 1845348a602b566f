"""What the model says of itself: losses by fold, its heat maps, and the tuning grid."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from qframe.components.model import Losses
from qframe.fitting.job import Answer
from qframe.outcome import Outcome
from qframe.report.forecast import Predicted
from qframe.sections import Block, Chart, Heatmap, Section, Table
from qframe.tuning import Tuning, forecast_loss


def model_sections(outcome: Outcome, predicted: Predicted) -> list[Section]:
    """One section, or none for a model with nothing to show."""
    forecast, task = outcome.forecast, outcome.strategy.label.task
    answers: dict[str, Answer] = {}
    tests: dict[str, float] = {}
    for fold, part in predicted.by_fold() if forecast.answers else ():
        start = str(forecast.folds[fold].start)
        answers[start] = forecast.answers[fold]
        if answers[start].losses:
            losses = forecast_loss(predicted.prediction[part], predicted.label[part], task)
            tests[start] = pd.Series(losses).mean()
    blocks: list[Block] = []
    if tests:
        loss = "squared error in the label's units" if task == "regression" else "cross-entropy"
        blocks += [f"The loss is the mean {loss}."]
        blocks += _loss_blocks({start: answers[start].losses for start in tests}, tests)
    blocks += _mean_heatmaps([each for answer in answers.values() for each in answer.heatmaps])
    if forecast.tuning:
        blocks.append(_grid(forecast.tuning))
    return [Section("model", "Model", blocks)] if blocks else []


def _loss_blocks(folds: dict[str, Sequence[Losses]], tests: dict[str, float]) -> list[Block]:
    means = {start: pd.DataFrame(map(_kept_epoch, each)).mean() for start, each in folds.items()}
    frame = pd.DataFrame(means).dropna(how="all").T.assign(test=pd.Series(tests))
    several = any(len(members) > 1 for members in folds.values())
    epoch = (
        "the epoch with the lowest validation loss" if "validation" in frame else "the last epoch"
    )
    note = f"Each fit is taken at {epoch}."
    note += " The test loss is the ensemble's; the others are means over members." * several
    firsts = {start: members[0] for start, members in folds.items()}
    whose = "The first member of each fold's ensemble." * several
    if len(folds) == 1:
        ((start, losses),) = firsts.items()
        level = (tests[start],) * len(losses.train)
        lines = {"Training": losses.train, "Validation": losses.validation, "Test": level}
        charts = [Chart("Loss by epoch", _by_epoch(lines), ".4g", note=whose)]
    else:
        training = _by_epoch({start: losses.train for start, losses in firsts.items()})
        validation = _by_epoch({start: losses.validation for start, losses in firsts.items()})
        charts = [
            Chart("Training loss by epoch, for each fold", training, ".4g", note=whose),
            Chart("Validation loss by epoch, for each fold", validation, ".4g", note=whose),
            Chart("Loss by fold", frame.drop(columns="epochs").rename(columns=str.title), ".4g"),
        ]
    formats = dict.fromkeys(frame.columns, "#.4g") | {"epochs": ".0f"}
    table = Table("losses", "Losses", frame.rename_axis("Fold from"), formats, note)
    return [*(chart for chart in charts if not chart.frame.empty), table]


def _kept_epoch(losses: Losses) -> dict[str, float]:
    train, validation = (pd.Series(each, dtype=float) for each in (losses.train, losses.validation))
    best = validation.idxmin() if validation.count() else len(train) - 1
    return {
        "epochs": len(train),
        "training": train.get(best, math.nan),
        "validation": validation.get(best, math.nan),
    }


def _by_epoch(curves: dict[str, tuple[float, ...]]) -> pd.DataFrame:
    frame = pd.DataFrame({name: pd.Series(curve) for name, curve in curves.items() if len(curve)})
    return frame.set_axis(pd.Index(np.arange(1, len(frame) + 1), name="Epoch"))


def _mean_heatmaps(heatmaps: Sequence[Heatmap]) -> list[Heatmap]:
    by_key: defaultdict[str, list[Heatmap]] = defaultdict(list)
    for heatmap in heatmaps:
        by_key[heatmap.key].append(heatmap)

    def mean(same: list[Heatmap]) -> Heatmap:
        if len(same) == 1:
            return same[0]
        stacked = pd.concat(heatmap.frame for heatmap in same)
        frame = stacked.groupby(level=list(range(stacked.index.nlevels)), sort=False).mean()
        return replace(same[0], frame=frame, note=f"{same[0].note} The mean over all fits.")

    return [mean(same) for same in by_key.values()]


def _grid(tuning: Tuning) -> Table:
    numbers = pd.RangeIndex(1, len(tuning.choices) + 1, name="Trial")
    frame = pd.DataFrame(tuning.choices, numbers, dtype=object)
    frame["development_loss"], frame["chosen"] = tuning.losses, numbers == tuning.best + 1
    period = tuning.development
    note = (
        f"Each trial is scored on the development period, from {period.start} up to {period.stop}, "
        "which ends before anything is traded. The lowest loss is chosen."
    )
    formats = dict.fromkeys(frame.columns, "g") | {"development_loss": ".6g"}
    return Table(
        "tuning", "Tuning grid", frame.sort_values("development_loss", kind="stable"), formats, note
    )
