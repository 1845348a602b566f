"""Models in PyTorch, and the base class of any other. Importing this does not import Torch."""

import qframe
from qframe_plugins.models.torch.base import TorchModel
from qframe_plugins.models.torch.models import Decoder, Lifa, Linear, Mlp, TorchLstm

__all__ = ["Decoder", "Lifa", "Linear", "Mlp", "TorchLstm", "TorchModel"]


@qframe.hookimpl
def register_models() -> list[type[qframe.Model]]:
    return [Linear, Mlp, TorchLstm, Decoder, Lifa]
