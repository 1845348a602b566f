"""How good the predictions were: against their labels, and against prices after the trade."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qframe.arrays import Floats, Ints, ranges, run_starts
from qframe.calendar import close_of
from qframe.components.model import Signal
from qframe.outcome import Outcome
from qframe.report.series import bar_name
from qframe.report.wording import counted
from qframe.rows import Rows
from qframe.samples import schedule_dates
from qframe.sections import Block, Chart, Figure, Section, Table
from qframe.stats import newey_west, rank_correlation_by
from qframe.stats.serial import varies

MOST_ROWS = 500_000
"""Past this many predictions, the comparisons with prices use a sample of the dates."""
_FEWEST_DATES = 250
_QUANTILES = 5
_HORIZONS = {12: (1, 2, 3, 6, 12), 52: (1, 2, 4, 13, 26)}
_DAILY_HORIZONS = (1, 2, 5, 10, 21, 63)
_SCORES = {
    "rank_correlation": ("Rank correlation with the label", ".3f"),
    "rank_correlation_t": ("Its t-statistic", ".1f"),
    "rmse": ("RMSE", "#.4g"),
    "r2": ("R\N{SUPERSCRIPT TWO}", ".3f"),
    "accuracy": ("Accuracy", ".2%"),
    "base_rate": ("Base rate", ".2%"),
    "rows": ("Labelled predictions", ",d"),
}


@dataclass(frozen=True, eq=False)
class Predicted:
    """The traded period's predictions, sorted by fold, then by the group they are ranked within."""

    rows: Rows
    prediction: Floats
    label: Floats
    fold: Ints
    group: Ints
    """A decision date, or for announcements a calendar quarter within a fold."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Predicted":
        """Rows of bars are in that order already, and are not copied."""
        rows, fold = outcome.predicted_rows, outcome.predicted_folds
        prediction, label = (outcome.predictions[k].to_numpy() for k in ("prediction", "label"))
        if rows.event is None:
            return cls(rows, prediction, label, fold, rows.decided)
        quarter = schedule_dates(outcome.market, rows).astype("datetime64[M]").astype(int) // 3
        group = quarter + fold  # both rise with the date, so either one changes the sum
        order = np.argsort(group, kind="stable")
        return cls(rows.take(order), prediction[order], label[order], fold[order], group[order])

    def by_fold(self) -> Iterator[tuple[int, slice]]:
        """Each fold's position in `forecast.folds`, and its rows."""
        edges = np.append(run_starts(self.fold), len(self.fold))
        return ((self.fold[part.start], part) for part in map(slice, edges, edges[1:]))


def forecast_section(outcome: Outcome, predicted: Predicted, *, brief: bool = False) -> Section:
    """Forecast quality overall and, unless `brief`, by fold, by quantile and by horizon."""
    correlations = rank_correlation_by(predicted.prediction, predicted.label, predicted.group)
    fold_of_group = predicted.fold[run_starts(predicted.group)]
    span = _label_span(outcome)

    def scores(part: slice, correlations: Floats) -> dict[str, float]:
        mean, t = _mean_and_t(outcome, correlations, span)
        errors = _errors(outcome, predicted.prediction[part], predicted.label[part])
        return {"rank_correlation": mean, "rank_correlation_t": t} | errors

    overall = scores(slice(None), correlations)
    blocks: list[Block] = [
        *(Figure(key, _SCORES[key][0], value, _SCORES[key][1]) for key, value in overall.items()),
        _how_to_read(outcome, overall),
    ]
    if len(predicted.rows) and not brief:
        folds = {
            str(outcome.forecast.folds[fold].start): scores(
                part, correlations[fold_of_group == fold]
            )
            for fold, part in predicted.by_fold()
        }
        table = _fold_table(folds)
        blocks += [_over_time(outcome, predicted, correlations, table), table]
        blocks += _against_prices(outcome, predicted, span)
    return Section("forecast", "Forecast", blocks)


def _label_span(outcome: Outcome) -> int:
    """The bars from a trade until its label is known, at least one."""
    samples = outcome.samples
    index = outcome.forecast.index[:: max(len(outcome.forecast.index) // 1000, 1)]
    index = index[np.isfinite(samples.labels.values[index])]
    marks = samples.labels.known[index] - samples.rows.traded[index]
    return max(int(np.median(marks)) // 2, 1) if len(index) else 1


def _mean_and_t(outcome: Outcome, correlations: Floats, span: int) -> tuple[float, float]:
    known = correlations[np.isfinite(correlations)]
    mean = float(known.mean()) if len(known) else math.nan
    if not varies(known):
        return mean, math.nan
    if outcome.strategy.per_announcement:
        return mean, mean / float(known.std(ddof=1)) * math.sqrt(len(known))
    fit = newey_west(known)
    if fit.lags < 2 * span:
        fit = newey_west(known, lags=2 * span)
    # With hardly more dates than lags, the estimated error collapses and t would be huge.
    return mean, float(fit.t[0]) if len(known) >= 3 * fit.lags else math.nan


def _errors(outcome: Outcome, prediction: Floats, label: Floats) -> dict[str, float]:
    """A signal is in no particular unit, so only a fitted model's errors mean anything."""
    known = np.isfinite(label)
    count = int(np.count_nonzero(known))
    if isinstance(outcome.strategy.model, Signal):
        return {"rows": count}
    prediction, label = prediction[known], label[known]

    def mean(values: Floats) -> float:
        return float(values.mean(dtype=float)) if count else math.nan

    if outcome.strategy.label.task == "classification":
        ones, right = mean(label), mean((prediction > 0.5) == (label == 1))
        return {"accuracy": right, "base_rate": max(ones, 1 - ones), "rows": count}
    error, spread = mean((prediction - label) ** 2), mean((label - mean(label)) ** 2)
    r2 = 1 - error / spread if varies(label) else math.nan
    return {"rmse": math.sqrt(error), "r2": r2, "rows": count}


def _how_to_read(outcome: Outcome, overall: dict[str, float]) -> str:
    if not overall["rows"]:
        return "No prediction of the traded period has a label, so none can be scored."
    text = "Every prediction is out of sample. The rank correlation is Spearman's, taken " + (
        "over each quarter's announcements and then averaged, with t across quarters."
        if outcome.strategy.per_announcement
        else "across assets on each decision date and then averaged, with a Newey-West t."
    )
    if "base_rate" in overall:
        text += " The base rate is the accuracy of always naming the commoner class."
    if "r2" in overall:
        text += (
            " An R\N{SUPERSCRIPT TWO} below zero is worse than guessing the period's mean label."
        )
    return text


def _fold_table(folds: dict[str, dict[str, float]]) -> Table:
    frame = pd.DataFrame.from_dict(folds, orient="index").drop(columns="rank_correlation_t")
    formats = {key: spec for key, (_, spec) in _SCORES.items()}
    return Table("folds", "By fold", frame.rename_axis("Fold from"), formats)


def _over_time(outcome: Outcome, predicted: Predicted, correlations: Floats, folds: Table) -> Chart:
    if len(folds.frame) > 1:
        return Chart("Rank correlation by fold", folds.frame[["rank_correlation"]], bars=True)
    dates = schedule_dates(outcome.market, predicted.rows.take(run_starts(predicted.group)))
    years = pd.DataFrame(correlations).groupby(pd.DatetimeIndex(dates).year).mean()
    return Chart("Rank correlation by year", years, bars=True)


def _against_prices(outcome: Outcome, predicted: Predicted, span: int) -> list[Block]:
    sample, stride = _sample(predicted.group)
    caveat = f"It is an estimate, from a sample of one date in {stride}." * (stride > 1)
    rows, prediction = predicted.rows.take(sample), predicted.prediction[sample]
    group, bar = predicted.group[sample], bar_name(outcome)

    def returns_until(end: Ints) -> Floats:
        returns = outcome.market.return_between(rows.asset, rows.traded, end)
        return np.where(end <= close_of(outcome.plan.last_bar), returns, np.nan)

    held = (
        "over each trade"
        if rows.closed is not None
        else f"in the {counted(span, bar)} after the trade"
    )
    earned = returns_until(rows.traded + 2 * span if rows.closed is None else rows.closed)
    quantiles = _by_quantile(prediction, earned, group)
    horizons = _HORIZONS.get(outcome.market.calendar.per_year, _DAILY_HORIZONS)

    def foresight(bars: int) -> tuple[float, float]:
        daily = rank_correlation_by(prediction, returns_until(rows.traded + 2 * bars), group)
        return _mean_and_t(outcome, daily, math.ceil(bars / stride))

    names = pd.Index([counted(bars, bar) for bars in horizons], name="Horizon")
    decay = pd.DataFrame(map(foresight, horizons), names, ["rank_correlation", "t"])
    by_quantile = f"The mean return {held}, from prices and before costs. {caveat}"
    by_horizon = f"Of the prediction with the return from the trade to that horizon. {caveat}"
    return [
        Chart("Return by quantile of prediction", quantiles[["mean_return"]], ".2%", bars=True),
        Table("quantiles", "By quantile", quantiles, {"mean_return": ".3%"}, by_quantile),
        Chart("Rank correlation with later returns", decay[["rank_correlation"]], ".3f", bars=True),
        Table("horizons", "By horizon", decay, {"t": ".1f"}, by_horizon),
    ]


def _sample(group: Ints) -> tuple[Ints | slice, int]:
    """The rows of one group in every so many, and how many that is.

    Each is drawn at random from its stretch, so that they do not fall in step with the week.
    """
    edges = np.append(run_starts(group), len(group))
    groups = len(edges) - 1
    stride = min(math.ceil(len(group) / MOST_ROWS), groups // _FEWEST_DATES)
    if stride <= 1:
        return slice(None), 1
    stretches = np.arange(0, groups, stride)
    chosen = np.random.default_rng(0).integers(stretches, np.minimum(stretches + stride, groups))
    return ranges(edges[chosen], edges[chosen + 1]), stride


def _by_quantile(prediction: Floats, earned: Floats, group: Ints) -> pd.DataFrame:
    """Each group's mean return in each of its own quantiles, averaged over groups."""
    ranked = pd.Series(prediction).groupby(group)
    place = (ranked.rank() - 0.5) / ranked.transform("size")
    cells = (
        pd.Series(earned).groupby([(place * _QUANTILES).astype(int), group]).agg(["mean", "count"])
    )
    frame = cells.groupby(level=0).agg({"mean": "mean", "count": "sum"}).reindex(range(_QUANTILES))
    names = ["1 (lowest)", *map(str, range(2, _QUANTILES)), f"{_QUANTILES} (highest)"]
    return pd.DataFrame(
        {"mean_return": frame["mean"], "rows": frame["count"].fillna(0).astype(int)}
    ).set_axis(pd.Index(names, name="Quantile"))
