"""Rows trained on a second: LIFA-Net against plain Torch with nn.MultiheadAttention.

Both have five factors with 15 lags, the same layers and 512 rows a step. Given the same weights
they must give the same outputs, or nothing is timed.
"""

import harness  # isort: skip

import torch
from torch import nn
from torch_tools import train_plainly, training_set

from qframe_plugins.models.torch import Lifa

ASSETS, DAYS, FACTORS = 200, 500, 5
MODEL = Lifa(epochs=1, patience=0)


class Plain(nn.Module):
    """The paper's network as it is usually written, on the layers of one of ours."""

    def __init__(self, ours: nn.Module) -> None:
        super().__init__()
        self.score = nn.Sequential(ours.lag_hidden, nn.Tanh(), ours.lag_score)
        self.slope, self.level, self.attention = ours.slope, ours.level, ours.attention
        self.perceptron = nn.Sequential()
        for layer, norm in zip(ours.layers, ours.norms, strict=True):
            self.perceptron.extend([layer, norm, nn.ReLU(), nn.Dropout(MODEL.dropout)])
        self.perceptron.append(ours.output)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        lags = windows.mT
        pooled = ((self.score(lags) / MODEL.temperature).softmax(-1) * lags).sum(-1)
        factors = pooled[..., None] * self.slope + self.level
        context = self.attention(factors, factors, factors, need_weights=False)[0].mean(1)
        return self.perceptron(torch.cat([windows.flatten(1), pooled, context], 1))[:, 0]


def main() -> None:
    data = training_set(ASSETS, MODEL.lookback, DAYS, FACTORS, (), MODEL.lookback)
    tensors = [torch.tensor(data.inputs.windows()), torch.tensor(data.labels)]
    network = MODEL.network(FACTORS).eval()
    baseline = Plain(network).eval()
    torch.testing.assert_close(network(tensors[0][:1000]), baseline(tensors[0][:1000]))

    ours = harness.seconds(lambda: MODEL.fit(data, seed=0))
    plain = harness.seconds(lambda: train_plainly(baseline, tensors, MODEL.batch_size))
    rows = len(data.labels)
    harness.row(
        "LIFA-Net training",
        f"Plain Torch, {rows / plain:,.0f} rows/s",
        f"{rows / ours:,.0f} rows/s",
        plain / ours,
    )


if __name__ == "__main__":
    main()
