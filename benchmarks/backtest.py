"""The ledger against vectorbt and bt: 500 assets x 5,750 days, 200 held, rebalanced daily.

The peers run in their own environment, on the same prices and weights.
"""

import harness  # isort: skip

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

DAYS, ASSETS, HELD, BT_DAYS = 5750, 500, 200, 500


def main() -> None:
    import qframe
    from qframe.ledger import backtest
    from qframe.targets import Targets

    rng = np.random.default_rng(0)
    prices = 50 * np.exp(rng.normal(0, 0.02, (DAYS, ASSETS)).cumsum(axis=0))
    rank = rng.random(prices.shape).argsort(axis=1)
    weights = ((rank < HELD // 2) * 1.0 - (rank >= ASSETS - HELD // 2)) / HELD
    market = qframe.Market(
        calendar=qframe.Calendar(np.busday_offset("1993-01-04", np.arange(DAYS))),
        assets=tuple(f"{i:03}" for i in range(ASSETS)),
        total_return=prices,
        delisted=np.full(ASSETS, qframe.NEVER),
    )

    def ours(days: int = DAYS) -> np.ndarray:
        targets = Targets.from_matrix(qframe.close_of(np.arange(days)), weights[:days])
        return backtest(market, targets, [qframe.Rates()], qframe.Trading(), 0, days - 1).net

    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "given.npz"), prices=prices, weights=weights)
        harness.in_peer("backtesters", "backtest.py", folder)
        theirs = json.loads(Path(folder, "answers.json").read_text())
    for peer, days in (("vectorbt", DAYS), ("bt", BT_DAYS)):
        gap = np.abs(ours(days) - theirs[peer]["returns"]).max()
        time, peer_time = harness.seconds(lambda days=days: ours(days), 5), theirs[peer]["seconds"]
        work = f"Backtest, {ASSETS} assets x {days:,} days (returns differ by {gap:.0e} at most)"
        harness.row(work, f"{peer} {peer_time:.2f} s", f"{time:.4f} s", peer_time / time)


def peers(folder: Path) -> None:
    import bt
    import pandas as pd
    import vectorbt

    given = np.load(folder / "given.npz")
    dates = pd.bdate_range("1993-01-04", periods=DAYS)
    prices, weights = (pd.DataFrame(given[name], dates).rename(columns=str) for name in given)

    def with_vectorbt() -> pd.Series:
        return vectorbt.Portfolio.from_orders(
            prices,
            weights,
            size_type="targetpercent",
            group_by=True,
            cash_sharing=True,
            call_seq="auto",
            init_cash=1e6,
            freq="D",
        ).returns()

    def with_bt() -> pd.Series:
        steps = [bt.algos.WeighTarget(weights[:BT_DAYS]), bt.algos.Rebalance()]
        test = bt.Backtest(bt.Strategy("", steps), prices[:BT_DAYS], integer_positions=False)
        test.run()
        return test.strategy.prices.pct_change().iloc[1:]

    answers = {
        name: {"returns": work().tolist(), "seconds": harness.seconds(work, repeats)}
        for name, work, repeats in (("vectorbt", with_vectorbt, 3), ("bt", with_bt, 1))
    }
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    peers(Path(sys.argv[1])) if len(sys.argv) > 1 else main()
