"""The perceptron and the LSTM."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from qframe_plugins.models.torch._layers import Dense, Dropout


class Perceptron(nn.Module):
    """Members x batch x steps x features to members x batch."""

    def __init__(self, inputs: int, hidden: Sequence[int], dropout: float) -> None:
        super().__init__()
        widths = [inputs, *hidden]
        self.layers = nn.Sequential()
        for before, after in pairwise(widths):
            self.layers.extend([Dense(before, after), nn.ReLU(), Dropout(dropout)])
        self.layers.append(Dense(widths[-1], 1))

    def forward(self, windows: Tensor) -> Tensor:
        output: Tensor = self.layers(windows.flatten(2))
        return output.squeeze(2)


class Recurrent(nn.Module):
    """Batch x steps x features to batch x steps."""

    def __init__(self, features: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        inputs = [features] + [hidden] * (layers - 1)
        self.layers = nn.ModuleList(nn.LSTM(size, hidden) for size in inputs)
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(hidden, 1)

    def forward(self, windows: Tensor) -> Tensor:
        states = windows.transpose(0, 1)
        for layer in self.layers:
            states = self.dropout(layer(states)[0])
        output: Tensor = self.output(states)
        return output.squeeze(2).T
