"""What a Torch model declares. The training loop is in `_loop`, which is imported on first use."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

import qframe
from qframe.sections import Heatmap

if TYPE_CHECKING:
    from torch import Tensor, nn


class TorchModel(qframe.Model):
    """A network trained by Adam on squared error, or on cross-entropy for a yes-or-no label.

    Write `network`, importing Torch inside it. Seeds, batches, category embeddings, label
    scaling, early stopping, devices and ensembles are taken care of.
    """

    framework = "torch"

    causal: ClassVar[bool] = False
    """Whether the network returns batch x steps, each output reading only its own and earlier
    steps. One pass over a window then trains on every label in it. Windows have `lookback`
    steps, or as many as the longest history in training if that is fewer."""
    stacked: ClassVar[bool] = False
    """Whether the network's input, output, parameters and buffers all have a leading axis of
    members, of length 1 as built. An ensemble is then joined along it and trained in one pass."""

    epochs: int = Field(40, ge=1, le=100_000)
    """Passes over the training rows; with `patience`, the most there can be."""
    patience: int = Field(0, ge=0)
    """Stop after this many epochs without a lower validation loss, and keep the best epoch's
    weights. 0 trains for all the epochs, on all the training rows."""
    validation: float = Field(0.2, gt=0, lt=1)
    """The share of the training period, from its end, that `patience` holds back."""
    averaging: float = Field(0.0, ge=0, le=1)
    """Without `patience`, keep the mean of the weights over this last share of the epochs, which
    removes the noise of the last few steps. 0 keeps the last weights."""
    batch_size: int = Field(512, ge=2)
    """About how many labels each step learns from."""
    learning_rate: float = Field(2e-3, gt=0, le=1e12)
    """Adam's step size."""
    weight_decay: float = Field(0.0, ge=0, le=1e12)
    """Adam's L2 penalty on every parameter. Regression labels are standardised for the loss."""
    huber: float = Field(0.0, ge=0)
    """In regression, errors beyond this many deviations of the label count linearly in training,
    so that a few extreme labels do not steer the fit. 0 is plain squared error."""
    category_size: int = Field(4, ge=1, le=1024)
    """The length of the vector that is learned for each value of a categorical feature."""
    device: str = Field("cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    """Where to train and predict: "cpu", "cuda", "cuda:N" or "mps"."""

    @abstractmethod
    def network(self, features: int) -> "nn.Module":
        """A new module that maps batch x lookback x `features` to one number for each window.

        Steps run oldest first, and are zero before an asset's listing. The features are the
        numeric ones, then the embedded categories. For a yes-or-no label the output is a logit.
        """

    def explain(
        self, network: "nn.Module", windows: "Tensor", names: list[str]
    ) -> Sequence[Heatmap]:
        """Heat maps for the report, from a trained network and a sample of its test windows."""
        return ()

    def fit(self, data: qframe.TrainingSet, seed: int) -> qframe.Fitted:
        from qframe_plugins.models.torch._loop import train

        return train(self, data, [seed])

    def fit_ensemble(self, data: qframe.TrainingSet, seeds: Sequence[int]) -> qframe.Fitted:
        from qframe_plugins.models.torch._loop import train

        return train(self, data, seeds) if self.stacked else super().fit_ensemble(data, seeds)

    @property
    def validation_share(self) -> float:
        return self.validation if self.patience else 0.0

    @property
    def uses_gpu(self) -> bool:
        return self.device != "cpu"
