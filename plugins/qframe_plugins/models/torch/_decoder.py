"""The causal transformer, for all the members of an ensemble at once."""

import torch
from torch import Tensor, nn

from qframe_plugins.models.torch._attention import attend
from qframe_plugins.models.torch._layers import Dense, Dropout, Norm

_SHORT = 64
"""Up to this many steps, `attend` trains faster on a CPU than Torch's own attention."""


def positions(steps: int, size: int) -> Tensor:
    """Steps x size: the sines and cosines of Vaswani et al. (2017)."""
    column = torch.arange(size)
    angle = torch.arange(steps)[:, None] * 10_000 ** (-(column - column % 2) / size)
    return torch.where(column % 2 == 0, angle.sin(), angle.cos())


class Layer(nn.Module):
    """`nn.TransformerEncoderLayer` with a causal mask, on members x (steps x batch) x size."""

    def __init__(self, size: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = Dense(size, 3 * size), Dense(size, size)
        self.widen, self.narrow = Dense(size, feedforward), Dense(feedforward, size)
        self.first_norm, self.second_norm = Norm(size), Norm(size)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, steps: int) -> Tensor:
        in_lanes = self.training and x.is_cpu and steps <= _SHORT
        mixed = self._attend_in_lanes(x, steps) if in_lanes else self._attend(x, steps)
        x = self.first_norm(self.dropout.add(x, self.merge(mixed)))
        output: Tensor = self.second_norm(self.dropout.add(x, self.narrow(self.widen(x).relu_())))
        return output

    def _attend(self, x: Tensor, steps: int) -> Tensor:
        members, _, size = x.shape
        parts = self.project(x).view(members, steps, -1, 3, self.heads, size // self.heads)
        query, key, value = parts.permute(3, 0, 2, 4, 1, 5).flatten(1, 2)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return torch.unflatten(mixed, 0, (members, -1)).permute(0, 3, 1, 2, 4).reshape(x.shape)

    def _attend_in_lanes(self, x: Tensor, steps: int) -> Tensor:
        members, _, size = x.shape
        # Projecting the transpose puts the batch last for free.
        parts = torch.baddbmm(self.project.bias.mT, self.project.weight.mT, x.mT)
        parts = parts.view(members, 3, self.heads, size // self.heads, steps, -1)
        mixed = attend(*parts.permute(1, 4, 3, 0, 2, 5).flatten(3))
        mixed = torch.unflatten(mixed, 2, (members, self.heads, -1)).permute(2, 3, 1, 0, 4)
        return mixed.reshape(members, size, -1).mT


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
        x = self.embed(windows.flatten(1, 2)).view(members, batch, steps, -1)
        x = self.dropout((x + positions(steps, self.size).to(x)).transpose(1, 2).flatten(1, 2))
        for layer in self.layers:
            x = layer(x, steps)
        output: Tensor = self.output(x)
        return output.view(members, steps, batch).mT
