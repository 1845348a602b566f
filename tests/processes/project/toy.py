"""A fast model that notes each fit in a folder, and gets into the trouble that it finds there."""

import os
import signal
import time
from pathlib import Path

import numpy as np

import qframe


class Line(qframe.Fitted):
    def __init__(self, weights):
        self.weights = weights

    def predict(self, inputs):
        return inputs.table() @ self.weights


class Toy(qframe.Model):
    name = "toy"
    notes: str

    def fit(self, data, seed):
        from toy_helper import solve

        assert os.environ["OMP_NUM_THREADS"] == "1"
        print("A model may print.")
        notes = Path(self.notes)
        earlier = len(list(notes.glob("fit-*")))
        (notes / f"fit-{os.getpid()}-{time.time_ns()}").touch()
        data.progress(0.5)
        if (notes / "slow").exists():
            time.sleep(0.1)
        if earlier >= 3:
            while (notes / "hang").exists():
                time.sleep(0.05)
            if (notes / "diverge").exists():
                return Line(np.full(1, np.inf))
            if (notes / "raise").exists():
                raise ValueError("no such luck")
            if (notes / "die").exists():
                os.kill(os.getpid(), signal.SIGKILL)
        rows = np.random.default_rng(seed).integers(0, len(data.inputs), len(data.inputs))
        return Line(solve(data.inputs.table(rows).astype(float), data.labels[rows]))


@qframe.hookimpl
def register_models():
    return [Toy]
