"""A model's networks behind one interface, and what they predict once trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

import qframe
from qframe.sections import Heatmap
from qframe_plugins.models.torch._examples import gather
from qframe_plugins.models.torch._layers import Categories, join
from qframe_plugins.models.torch.base import TorchModel

_NARROW = 128
"""Up to this many numbers in a row's windows, calls cost more than sums, so batches are longer."""
_EXPLAINED = 4096
"""At most this many test rows, evenly spaced, go into heat maps."""


class Members(nn.Module):
    """Members x batch windows to members x batch x outputs: one output, or one for each step."""

    def __init__(self, model: TorchModel, inputs: qframe.Inputs, seeds: Sequence[int]) -> None:
        super().__init__()
        features = len(inputs.names) + model.category_size * len(inputs.vocabulary_sizes)
        categories, networks = [], []
        for seed in seeds:
            torch.manual_seed(seed)
            networks.append(model.network(features))
            categories.append(Categories(inputs.vocabulary_sizes, model.category_size))
        if len(seeds) > 1:
            join(categories)
            join(networks)
        self.categories, self.network = categories[0], networks[0]
        self.model, self.count, self.steps = model, len(seeds), inputs.lookback
        # Prediction batches all have one size, so that rounding does not depend on the other rows.
        self.batch = 1024 if self.count * self.steps * features <= _NARROW else 256
        self.device = torch.device(model.device)
        self.to(self.device)

    def windows(self, inputs: qframe.Inputs, which: qframe.Ints) -> Tensor:
        """What the network is given for members x batch positions in `inputs.rows`."""
        windows: Tensor = self.categories(*gather(inputs, which, self.device))
        return windows if self.model.stacked else windows[0]

    def forward(self, inputs: qframe.Inputs, which: qframe.Ints) -> Tensor:
        windows = self.windows(inputs, which)
        output: Tensor = self.network(windows)
        expected = windows.shape[: -1 if self.model.causal else -2]
        if output.shape not in (expected, (*expected, 1)):
            raise qframe.FitError(
                f"The network of {self.model.name} returned shape {tuple(output.shape)} for "
                f"windows of shape {tuple(windows.shape)}. It must return {tuple(expected)}."
            )
        return output.reshape(*which.shape, -1)

    @torch.inference_mode()
    def outputs(self, inputs: qframe.Inputs) -> Tensor:
        """Members x rows: the output at the end of each row's window."""
        self.eval()
        inputs = replace(inputs, lookback=self.steps)
        outputs = torch.empty(self.count, len(inputs) + self.batch)
        for start in range(0, len(inputs), self.batch):
            which = np.minimum(np.arange(start, start + self.batch), len(inputs) - 1)
            output = self(inputs, np.tile(which, (self.count, 1)))
            outputs[:, start : start + self.batch] = output[:, :, -1]
        return outputs[:, : len(inputs)]


@dataclass
class Trained(qframe.Fitted):
    """Trained members, and what turns their outputs back into the label's units."""

    members: Members
    task: qframe.Task
    mean: float
    deviation: float
    losses: Sequence[qframe.Losses]

    def predict(self, inputs: qframe.Inputs) -> qframe.Floats:
        outputs = self.members.outputs(inputs).numpy().T.astype(float)
        if self.task == "classification":
            outputs = np.exp(-np.logaddexp(0, -outputs))
        predictions: qframe.Floats = self.mean + self.deviation * outputs
        return predictions if self.members.count > 1 else predictions[:, 0]

    @torch.inference_mode()
    def explain(self, inputs: qframe.Inputs) -> Sequence[Heatmap]:
        members, model = self.members, self.members.model
        if type(model).explain is TorchModel.explain or not len(inputs):
            return ()
        which = np.linspace(0, len(inputs) - 1, min(len(inputs), _EXPLAINED)).astype(int)
        windows = members.windows(
            replace(inputs, lookback=members.steps), np.tile(which, (members.count, 1))
        )
        embedded = [
            f"category {number + 1}.{part + 1}"
            for number in range(len(inputs.vocabulary_sizes))
            for part in range(model.category_size)
        ]
        return model.explain(members.network, windows, [*inputs.names, *embedded])
