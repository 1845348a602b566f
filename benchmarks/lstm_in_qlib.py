"""Print the labels a second of Qlib's LSTM on the study's shape. It runs in Qlib's environment.

The loader is built as Qlib's own `fit` builds it, in this process so that all of its time counts.
"""

import harness  # isort: skip

import numpy as np
import pandas as pd
import torch
from qlib.contrib.model.pytorch_lstm_ts import LSTM
from qlib.data.dataset import TSDataSampler
from qlib.model.utils import ConcatDataset
from torch.utils.data import DataLoader

LOOKBACK, DAYS, ASSETS, BATCH = 240, 256, 32, 512

if __name__ == "__main__":
    dates = pd.bdate_range("2000-01-03", periods=LOOKBACK - 1 + DAYS)
    index = pd.MultiIndex.from_product([dates, range(ASSETS)], names=["datetime", "instrument"])
    values = np.random.default_rng(0).standard_normal((len(index), 2), np.float32)
    frame = pd.DataFrame(values, index, ["return", "label"])
    rows = TSDataSampler(frame, dates[LOOKBACK - 1], dates[-1], LOOKBACK, "ffill+bfill")
    loader = DataLoader(ConcatDataset(rows, np.ones(len(rows))), BATCH, shuffle=True)
    model = LSTM(d_feat=1, hidden_size=25, num_layers=1, batch_size=BATCH, GPU=-1, seed=0)
    torch.set_flush_denormal(True)  # in its favour: gradients decay over 240 steps
    print(len(rows) / harness.seconds(lambda: model.train_epoch(loader)))
