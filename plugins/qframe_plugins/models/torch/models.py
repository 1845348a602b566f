"""The bundled Torch models: their options here, their networks in private siblings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Self

import pandas as pd
from pydantic import Field, model_validator

from qframe.sections import Heatmap
from qframe_plugins.models.torch.base import TorchModel

if TYPE_CHECKING:
    from torch import Tensor, nn

Width = Annotated[int, Field(ge=1, le=8192)]
Layers = Annotated[int, Field(ge=1, le=64)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Linear(TorchModel):
    """Linear or logistic regression on the flattened window, by gradient descent.

    The first baseline of Liu, Ouyang and Xu (2022). `least_squares` solves the regression exactly.
    """

    name = "linear"
    stacked = True

    def network(self, features: int) -> "nn.Module":
        from qframe_plugins.models.torch._networks import Perceptron

        return Perceptron(self.lookback * features, hidden=(), dropout=0)


class Mlp(TorchModel):
    """A multilayer perceptron on the flattened window, with ReLU and dropout after each layer.

    A baseline of both Liu, Ouyang and Xu (2022) and Xu's LIFA-Net paper.
    """

    name = "mlp"
    stacked = True

    hidden: tuple[Width, ...] = Field((24, 24), min_length=1)
    """The width of each hidden layer."""
    dropout: Rate = 0.2
    """The share of hidden units dropped in training."""

    def network(self, features: int) -> "nn.Module":
        from qframe_plugins.models.torch._networks import Perceptron

        return Perceptron(self.lookback * features, self.hidden, self.dropout)


class _History(TorchModel):
    """What the two sequence models of Liu, Ouyang and Xu (2022) share."""

    causal = True

    lookback: int = Field(20, ge=1, le=10_000)
    """The most rows of an asset, the current one included, that one sequence holds."""
    weight_decay: float = Field(5e-3, ge=0, le=1e12)
    """Adam's L2 penalty on every parameter. Regression labels are standardised for the loss."""
    averaging: float = Field(0.5, ge=0, le=1)
    """Without `patience`, keep the mean of the weights over this last share of the epochs, which
    removes the noise of the last few steps. 0 keeps the last weights."""
    layers: Layers = 2
    """How many layers are stacked."""


class TorchLstm(_History):
    """A stacked LSTM over an asset's rows, with a linear output at every step.

    It trains on each asset's history in sequences of up to `lookback` rows, with a loss at every
    training row, and predicts from the window that ends at the decision. The defaults are the best
    values in Appendix D of Liu, Ouyang and Xu (2022).
    """

    name = "torch_lstm"

    hidden: Width = 24
    """The size of the hidden state."""
    dropout: Rate = 0.15
    """The share of each layer's outputs dropped in training."""

    def network(self, features: int) -> "nn.Module":
        from qframe_plugins.models.torch._networks import Recurrent

        return Recurrent(features, self.hidden, self.layers, self.dropout)


class _Heads(TorchModel):
    """The options of multi-head attention."""

    embedding: Width = 24
    """The size of the vectors that attend to each other; a multiple of `heads`."""
    heads: Layers = 4
    """How many attention heads there are."""
    dropout: Rate = 0.2
    """The share of hidden units dropped in training."""

    @model_validator(mode="after")
    def _heads_divide_embedding(self) -> Self:
        if self.embedding % self.heads:
            raise ValueError(
                f"embedding = {self.embedding} must be a multiple of heads = {self.heads}"
            )
        return self


class Decoder(_History, _Heads):
    """A causal transformer over an asset's rows, with a linear output at every step.

    Rows are projected to `embedding` and given sinusoidal positions. Each layer is masked
    self-attention, then a ReLU feed-forward block, each with dropout, a residual connection and
    layer normalisation (Vaswani et al., 2017). It trains on each asset's history in sequences of up
    to `lookback` rows, with a loss at every training row, and predicts at the last position of the
    window that ends at the decision. The defaults are the best values in Appendix D of Liu, Ouyang
    and Xu (2022).
    """

    name = "decoder"
    stacked = True

    feedforward: Width = 48
    """The width of each feed-forward block."""

    def network(self, features: int) -> "nn.Module":
        from qframe_plugins.models.torch._decoder import CausalTransformer

        return CausalTransformer(
            features, self.embedding, self.layers, self.heads, self.feedforward, self.dropout
        )


class Lifa(_Heads):
    """LIFA-Net: attention over each factor's lags, attention across factors, then a perceptron.

    A tanh feed-forward network, shared by the factors, scores a factor's lags, and a softmax at
    `temperature` pools them into one number. Each pooled factor is projected to `embedding`, the
    factors attend to each other, and their mean is the context. The raw lags, pooled factors and
    context feed layers with batch normalisation, ReLU and dropout. The report shows both kinds of
    attention. From Xu, "A Feature-Attention Neural Framework for Multi-Factor Stock Return
    Forecasting".
    """

    name = "lifa"

    lookback: int = Field(15, ge=1, le=10_000)
    """How many lags of each factor are read, the current one included."""
    epochs: int = Field(100, ge=1, le=100_000)
    """Passes over the training rows; with `patience`, the most there can be."""
    patience: int = Field(30, ge=0)
    """Stop after this many epochs without a lower validation loss, and keep the best epoch's
    weights. 0 trains for all the epochs, on all the training rows."""
    learning_rate: float = Field(5e-4, gt=0, le=1e12)
    """Adam's step size."""
    lag_hidden: Width = 16
    """The width of the network that scores lags."""
    temperature: float = Field(2.0, gt=0)
    """Divides the lags' scores before the softmax; higher is more even."""
    hidden: tuple[Width, ...] = Field((64, 32), min_length=1)
    """The width of each layer of the perceptron."""

    def network(self, features: int) -> "nn.Module":
        from qframe_plugins.models.torch._lifa import LifaNet

        return LifaNet(features, self)

    def explain(
        self, network: "nn.Module", windows: "Tensor", names: list[str]
    ) -> Sequence[Heatmap]:
        lags, factors = network.mean_attention(windows)  # type: ignore[operator]
        return [
            Heatmap(
                "lag_attention",
                "Attention to each lag",
                pd.DataFrame(lags[:, ::-1], names, [str(lag) for lag in range(self.lookback)]),
                note="The mean weight on test rows. Lag 0 is the decision's row; rows sum to 1.",
            ),
            Heatmap(
                "factor_attention",
                "Attention between factors",
                pd.DataFrame(factors, names, names),
                note="The mean weight, over heads and test rows, that each row gives each column.",
            ),
        ]
