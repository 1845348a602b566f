"""Layers whose tensors have a leading axis of ensemble members. Each is built for one member."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn


def join(members: Sequence[nn.Module]) -> None:
    """Make the first module hold every member's parameters and buffers."""
    states = [member.state_dict(keep_vars=True) for member in members]
    for name, tensor in states[0].items():
        tensor.data = torch.cat([state[name].data for state in states])


class Dense(nn.Module):
    """`nn.Linear` on members x rows x features."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(1, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(1, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class Norm(nn.Module):
    """`nn.LayerNorm` on members x rows x features."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1, 1, size))
        self.bias = nn.Parameter(torch.zeros(1, 1, size))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.bias, nn.functional.layer_norm(x, x.shape[-1:]), self.weight)


class Dropout(nn.Module):
    """`nn.Dropout` with masks cut at random offsets from one longer mask for each member.

    On a CPU, drawing a fresh mask costs more than the small layers it follows. An input without
    a member axis is fine for a single member.
    """

    _OFFSETS = 2**15
    seeds: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("seeds", torch.randint(2**62, (1,)))
        self._offsets = np.random.default_rng(0)
        self._pool = torch.empty(1, 0)

    def forward(self, x: Tensor) -> Tensor:
        return x * self._mask(x) if self.training and self.rate else x

    def add(self, base: Tensor, x: Tensor) -> Tensor:
        """`base + self(x)` in one pass."""
        return base.addcmul(x, self._mask(x)) if self.training and self.rate else base + x

    def _mask(self, x: Tensor) -> Tensor:
        """Shaped like `x`: 0 for a dropped unit, and 1 / (1 - rate) for a kept one."""
        size = x.numel() // len(self.seeds)
        if self._pool.shape[1] < size + self._OFFSETS:
            self._pool = self._draw(size + self._OFFSETS).to(x)
        offset = int(self._offsets.integers(self._OFFSETS))
        return self._pool[:, offset : offset + size].view(x.shape)

    def train(self, mode: bool = True) -> Self:
        if not mode:
            self._pool = torch.empty(1, 0)
        return super().train(mode)

    def _draw(self, size: int) -> Tensor:
        salt = int(self._offsets.integers(2**62))
        streams = [np.random.default_rng([seed, salt]) for seed in self.seeds.tolist()]
        uniform = np.stack([stream.random(size, np.float32) for stream in streams])
        return torch.from_numpy(uniform >= self.rate) / (1 - self.rate)


class Categories(nn.Module):
    """Appends a learned vector for each categorical feature; zeros for a missing or new value."""

    starts: Tensor
    known: Tensor

    def __init__(self, vocabulary_sizes: Sequence[int], size: int) -> None:
        super().__init__()
        sizes = torch.tensor(vocabulary_sizes, dtype=torch.int64)
        self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
        known = torch.ones(sum(vocabulary_sizes), 1).index_fill(0, self.starts, 0)
        self.register_buffer("known", known, persistent=False)
        self.table = nn.Parameter(0.1 * torch.randn(1, len(known), size))

    def forward(self, values: Tensor, codes: Tensor) -> Tensor:
        """Both are members x batch x steps x features."""
        if not len(self.starts):
            return values
        members = torch.arange(len(self.table), device=codes.device).view(-1, 1, 1, 1)
        index = codes + (self.starts + members * len(self.known))
        vectors = nn.functional.embedding(index, (self.table * self.known).flatten(0, 1))
        return torch.cat([values, vectors.flatten(3)], dim=3)
