"""The report's section on a ranked rule's picks: each leg's accuracy and returns."""

import numpy as np
import pandas as pd

import qframe
from qframe.sections import Block, Figure, Section, Table
from qframe.stats import diebold_mariano, performance

_FORMATS = {
    "accuracy": ".2%",
    "base_rate": ".2%",
    "mean": ".3%",
    "deviation": ".2%",
    "sharpe": ".2f",
    "value_at_risk": ".2%",
}


def picks_section(outcome: "qframe.Outcome", leg_size: float) -> Section:
    """Accuracy beside its base rate, and returns before costs, for each leg."""
    signals, weight = outcome.decisions.signals, outcome.decisions.picks[:, 0]
    label = signals.labels_known_by(qframe.NEVER)
    if outcome.strategy.label.task == "regression":
        median = pd.Series(label).groupby(signals.section).median().to_numpy()
        label = np.where(np.isnan(label), np.float32("nan"), label > median[signals.section])
    winners = pd.Series(label).mean()
    held = np.flatnonzero((weight != 0) & ~np.isnan(label))
    picks = pd.DataFrame(
        {
            "time": signals.rows.decided[held],
            "long": weight[held] > 0,
            "right": (label[held] == 1) == (weight[held] > 0),
            "base": np.where(weight[held] > 0, winners, 1 - winners),
        }
    )
    ledger = outcome.ledger
    legs = {}
    if (weight > 0).any():
        legs["Long"] = picks[picks["long"]], ledger.long_profit / leg_size
    if (weight < 0).any():
        legs["Short"] = picks[~picks["long"]], ledger.short_profit / leg_size
    if len(legs) == 2:
        spread = legs["Long"][1] + legs["Short"][1]
        legs |= {"Both, averaged": (picks, spread / 2), "Both, added": (picks, spread)}
    table = pd.DataFrame.from_dict(
        {
            name: {
                "accuracy": chosen["right"].mean(),
                "base_rate": chosen["base"].mean(),
                **performance(returns, outcome.market.calendar.per_year),
            }
            for name, (chosen, returns) in legs.items()
        },
        orient="index",
    )
    note = (
        "A long pick is right when its label is above the median, and a short pick when it is not. "
        "The base rate is what random picks would score. Returns are for one bar, before costs and "
        "interest, on a leg as large as equity; value at risk is the 5% quantile."
    )
    blocks: list[Block] = [Table("legs", "By leg", table[list(_FORMATS)], _FORMATS, note)]
    if len(legs) > 1:
        blocks += _leg_against_leg(picks)
    return Section("picks", "The picks", blocks)


def _leg_against_leg(picks: pd.DataFrame) -> list[Block]:
    by_date = picks.groupby(["time", "long"])[["right", "base"]].mean().unstack().dropna()
    if by_date.shape[1] < 4:
        return []
    errors, beyond_chance = 1 - by_date["right"], by_date["base"] - by_date["right"]
    raw, fair = (
        diebold_mariano(e[False].to_numpy(), e[True].to_numpy()) for e in (errors, beyond_chance)
    )
    return [
        "Diebold-Mariano on each date's error rates: above 2, the long picks are more accurate "
        "than the short. Unequal base rates can cause that alone, so the second test deducts them.",
        Figure("long_against_short", "Diebold-Mariano, long against short", raw.statistic),
        Figure("long_against_short_p", "Its p-value", raw.p_value, ".3f"),
        Figure("beyond_base_rates", "The same, less base rates", fair.statistic),
        Figure("beyond_base_rates_p", "Its p-value, less base rates", fair.p_value, ".3f"),
    ]
