"""LIFA-Net, with the batch as the last axis: the other axes are too short to vectorise."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from qframe import Floats
from qframe_plugins.models.torch._layers import Dropout

if TYPE_CHECKING:
    from qframe_plugins.models.torch.models import Lifa


class LifaNet(nn.Module):
    """Batch x lags x factors to batch."""

    def __init__(self, factors: int, options: "Lifa") -> None:
        super().__init__()
        lags, size = options.lookback, options.embedding
        self.temperature = options.temperature
        self.lag_hidden = nn.Linear(lags, options.lag_hidden)
        self.lag_score = nn.Linear(options.lag_hidden, lags)
        self.slope = nn.Parameter(torch.empty(factors, size).uniform_(-1, 1))
        self.level = nn.Parameter(torch.empty(factors, size).uniform_(-1, 1))
        self.attention = nn.MultiheadAttention(size, options.heads, batch_first=True)
        widths = [lags * factors + factors + size, *options.hidden]
        self.layers = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairwise(widths))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in options.hidden)
        self.dropout = Dropout(options.dropout)
        self.output = nn.Linear(widths[-1], 1)

    def forward(self, windows: Tensor) -> Tensor:
        lags = windows.permute(1, 2, 0).contiguous()
        pooled = (self._lag_weights(lags) * lags).sum(0)
        x = torch.cat([lags.flatten(0, 1), pooled, self._attend(pooled)[0]])
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = self.dropout(norm(_linear(layer, x)[None])[0].relu())
        return _linear(self.output, x)[0]

    def mean_attention(self, windows: Tensor) -> tuple[Floats, Floats]:
        """The mean weights as factors x lags, and as attending factors x attended factors."""
        lags = windows.permute(1, 2, 0).contiguous()
        on_lags = self._lag_weights(lags)
        on_factors = self._attend((on_lags * lags).sum(0))[1]
        return on_lags.mean(2).T.numpy(force=True), on_factors.mean((0, 3)).numpy(force=True)

    def _lag_weights(self, lags: Tensor) -> Tensor:
        """Lags x factors x batch, in and out."""
        scores = _linear(self.lag_score, _linear(self.lag_hidden, lags.flatten(1)).tanh())
        return (scores / self.temperature).softmax(0).view_as(lags)

    def _attend(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """The context, size x batch, and the weights, heads x factors x factors x batch.

        This equals `self.attention` on the vectors `slope * pooled + level`, averaged over the
        factors. Each vector is a line in one number, and so are its query, key and value, so the
        dot products are taken once, between slopes and levels, and not for every row.
        """
        attention, heads, factors = self.attention, self.attention.num_heads, len(pooled)
        slopes = self.slope @ attention.in_proj_weight.T
        levels = nn.functional.linear(self.level, attention.in_proj_weight, attention.in_proj_bias)
        lines = torch.stack([slopes, levels], dim=1).view(2 * factors, 3, heads, -1)
        query, key, value = lines.permute(1, 2, 0, 3)
        products = (query @ key.mT * attention.head_dim**-0.5).view(heads, factors, 2, factors, 2)
        terms = torch.stack([pooled, torch.ones_like(pooled)], dim=1)
        pairs = terms[:, None, :, None] * terms[None, :, None]
        weights = (products.permute(1, 3, 0, 2, 4).flatten(3) @ pairs.flatten(2, 3)).softmax(1)
        shares = weights.mean(0).transpose(0, 1)
        mixed = value.mT @ (shares[:, :, None] * terms).flatten(1, 2)
        return _linear(attention.out_proj, mixed.flatten(0, 1)), weights.permute(2, 0, 1, 3)


def _linear(layer: Any, x: Tensor) -> Tensor:
    """An `nn.Linear` applied to features x batch."""
    if layer.bias is None:
        return torch.mm(layer.weight, x)
    return torch.addmm(layer.bias[:, None], layer.weight, x)
