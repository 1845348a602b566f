"""The causal transformer, for all the members of an ensemble at once."""

import torch
from torch import Tensor, nn

from qframe_plugins.models.torch._layers import Dense, Dropout, Norm


def positions(steps: int, size: int) -> Tensor:
    """Steps x size: the sines and cosines of Vaswani et al. (2017)."""
    column = torch.arange(size)
    angle = torch.arange(steps)[:, None] * 10_000 ** (-(column - column % 2) / size)
    return torch.where(column % 2 == 0, angle.sin(), angle.cos())


class Layer(nn.Module):
    def __init__(self, size: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = Dense(size, 3 * size), Dense(size, size)
        self.widen, self.narrow = Dense(size, feedforward), Dense(feedforward, size)
        self.first_norm, self.second_norm = Norm(size), Norm(size)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, steps: int) -> Tensor:
        parts = self.project(x).view(-1, steps, 3, self.heads, x.shape[2] // self.heads)
        query, key, value = (part.transpose(1, 2) for part in parts.unbind(2))
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = self.first_norm(x + self.dropout(self.merge(mixed.transpose(1, 2).reshape(x.shape))))
        output: Tensor = self.second_norm(x + self.dropout(self.narrow(self.widen(x).relu())))
        return output


class CausalTransformer(nn.Module):
    """Members x batch x steps x features to members x batch x steps."""

    def __init__(
        self, features: int, size: int, layers: int, heads: int, feedforward: int, dropout: float
    ) -> None:
        super().__init__()
        self.size = size
        self.embed = Dense(features, size)
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(Layer(size, heads, feedforward, dropout) for _ in range(layers))
        self.output = Dense(size, 1)

    def forward(self, windows: Tensor) -> Tensor:
        members, batch, steps, _ = windows.shape
        x = self.embed(windows.flatten(1, 2))
        x = self.dropout(x + positions(steps, self.size).to(x).repeat(batch, 1))
        for layer in self.layers:
            x = layer(x, steps)
        output: Tensor = self.output(x)
        return output.view(members, batch, steps)
