"""What the Torch benchmarks share: random training rows, and a plain training loop."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import qframe


def training_set(
    assets: int, context: int, steps: int, features: int, sizes: tuple[int, ...], lookback: int
) -> qframe.TrainingSet:
    """Each asset has `context` rows of history, then `steps` rows to train on."""
    random = np.random.default_rng(0)
    depth = np.tile(np.arange(context + steps), assets)
    rows = np.flatnonzero(depth >= context)
    block = {
        "values": random.standard_normal((len(depth), features), np.float32),
        "names": tuple(f"x{number}" for number in range(features)),
        "codes": random.integers(1, sizes, (assets, len(sizes))).repeat(context + steps, axis=0),
        "vocabulary_sizes": sizes,
        "depth": depth,
        "lookback": lookback,
    }
    labels = block["values"][rows, 0] + random.standard_normal(len(rows), np.float32)
    return qframe.TrainingSet(
        inputs=qframe.Inputs(**block, rows=rows, time=depth[rows]),
        labels=labels,
        validation=qframe.Inputs(**block, rows=rows[:0], time=rows[:0]),
        validation_labels=labels[:0],
        task="regression",
    )


def train_plainly(network: nn.Module, tensors: list[torch.Tensor], batch_size: int) -> None:
    """One epoch, on inputs that are already laid out in memory. The last tensor is the labels."""
    optimiser = torch.optim.Adam(network.parameters())
    network.train()
    for *inputs, labels in DataLoader(TensorDataset(*tensors), batch_size, shuffle=True):
        optimiser.zero_grad()
        nn.functional.mse_loss(network(*inputs), labels).backward()
        optimiser.step()
