"""Forecast losses by date, on the rows that two variants share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qframe.arrays import Floats, Ints, run_starts
from qframe.digest import digest
from qframe.inputs import Task
from qframe.outcome import Outcome
from qframe.result import Result
from qframe.tuning import forecast_loss

_DAY, _ASSET = 2**40, 2**8
"""A row's key is its day, its asset, and its place among that asset's rows of that day."""


@dataclass(frozen=True, eq=False)
class _Scored:
    key: Ints
    label: Floats
    loss: Floats


class ForecastStore:
    """Each distinct forecast's loss by row. It waits on disk, as it can have millions of rows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._assets: dict[str, int] = {}

    def add(self, predictions: pd.DataFrame, task: Task) -> str:
        """Score predictions and return their name, which equal forecasts share."""
        key = self._keys(predictions)
        order = np.argsort(key, kind="stable")
        key = key[order]
        starts = run_starts(key)
        key += np.arange(len(key)) - np.repeat(starts, np.diff(starts, append=len(key)))
        label, prediction = (
            predictions[name].to_numpy()[order] for name in ("label", "prediction")
        )
        loss = forecast_loss(prediction, label, task)
        known = np.isfinite(loss)
        arrays: Any = {"key": key[known], "label": label[known], "loss": loss[known]}
        name = digest(arrays)
        if not (self.folder / f"{name}.npz").exists():
            np.savez(self.folder / name, **arrays)
        return name

    def paired_losses(
        self, a: Sequence[str], b: Sequence[str], dates: pd.DatetimeIndex
    ) -> pd.DataFrame | str:
        """By date, each side's mean loss over shared rows and its seeds, or why there is none."""
        first, second = self._mean(a), self._mean(b)
        key, left, right = np.intersect1d(first.key, second.key, True, return_indices=True)
        if not len(key):
            return "they forecast no rows in common"
        if not np.allclose(first.label[left], second.label[right], rtol=1e-5, atol=1e-8):
            return "they forecast different labels"
        losses = pd.DataFrame({"a": first.loss[left], "b": second.loss[right]})
        by_day = losses.groupby(key // _DAY).mean()
        by_day.index = pd.DatetimeIndex(by_day.index.to_numpy().astype("datetime64[D]"))
        return by_day.loc[dates[0] : dates[-1]]

    def _keys(self, predictions: pd.DataFrame) -> Ints:
        codes, names = pd.factorize(predictions["asset"])
        numbers = [self._assets.setdefault(name, len(self._assets)) for name in names]
        day = predictions["date"].to_numpy("datetime64[D]").astype(np.int64)
        return day * _DAY + np.array(numbers, np.int64)[codes] * _ASSET

    def _mean(self, seeds: Sequence[str]) -> _Scored:
        """The seeds of one variant predict the same rows."""
        loss: Any = 0.0
        for name in seeds:
            with np.load(self.folder / f"{name}.npz") as stored:
                key, label, loss = stored["key"], stored["label"], loss + stored["loss"]
        return _Scored(key, label, loss / len(seeds))


def pick_errors(result: Outcome | Result, timing: str) -> pd.DataFrame | None:
    """By date traded, the share of `all`, `long` and `short` positions on the wrong side.

    A position is judged by the class of the row decided for that trade: 1 is right for a long.
    """
    delay = {"same_close": 0, "next_open": 1, "next_close": 1}.get(timing)
    if delay is None:
        return None
    dates, weights = result.returns.index, result.weights
    decided = pd.Series(dates, dates).shift(delay)
    held = weights.assign(traded=weights["date"], date=decided.reindex(weights["date"]).to_numpy())
    picks = held.merge(result.predictions[["date", "asset", "label"]]).dropna()
    long = picks["weight"] > 0
    wrong = (long != (picks["label"] == 1)).astype(float)
    legs = pd.DataFrame({"all": wrong, "long": wrong[long], "short": wrong[~long]})
    return legs.groupby(picks["traded"]).mean()
