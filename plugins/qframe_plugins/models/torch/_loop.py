"""The one training loop of every Torch model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

import qframe
from qframe_plugins.models.torch._ensemble import Members, Trained
from qframe_plugins.models.torch._examples import sequences
from qframe_plugins.models.torch.base import TorchModel

_DIVERGED = 100
"""A last training loss above this is a failure: a constant forecast scores at most 1."""


def train(model: TorchModel, data: qframe.TrainingSet, seeds: Sequence[int]) -> Trained:
    """Train a member for each seed, side by side. Only a stacked model takes more than one."""
    _check(model, data)
    mean, deviation = 0.0, 1.0
    if data.task == "regression":
        mean, deviation = float(data.labels.mean(dtype=float)), float(data.labels.std(dtype=float))
    inputs, labels = data.inputs, (data.labels[:, None] - mean) / (deviation or 1)
    held_back = torch.from_numpy((data.validation_labels - mean) / (deviation or 1))
    if model.causal:
        inputs, labels = sequences(inputs, labels[:, 0])
    batches = min(max(round(len(data.labels) / model.batch_size), 1), max(len(inputs) // 2, 1))
    shufflers = [np.random.default_rng(seed) for seed in seeds]

    members = Members(model, inputs, seeds)
    optimiser, history = _Adam(members, model), _History(members, model)
    with _fast_cpu():
        for epoch in range(model.epochs):
            members.train()
            total = torch.zeros(len(seeds), device=members.device)
            order = np.stack([shuffler.permutation(len(inputs)) for shuffler in shufflers])
            for which in np.array_split(order, batches, axis=1):
                targets = torch.from_numpy(labels[which]).to(members.device)
                loss = _loss(members(inputs, which), targets, data.task)
                total += loss.detach().sum((1, 2)) / len(data.labels)
                if model.huber and data.task == "regression":
                    loss = _softened(loss, model.huber)
                optimiser.step(loss.sum() * (batches / len(data.labels)))
            validation = None
            if model.patience:
                validation = _loss(members.outputs(data.validation), held_back, data.task).mean(1)
            history.record(total, validation)
            data.progress((epoch + 1) / model.epochs)
            if not history.running:
                break
    losses = history.finish(deviation**2)
    data.progress(1.0)
    return Trained(members.eval(), data.task, mean, deviation, losses)


def _loss(outputs: Tensor, labels: Tensor, task: qframe.Task) -> Tensor:
    """The loss of each output; 0 where its label is NaN."""
    labelled, labels = ~labels.isnan(), labels.nan_to_num().expand_as(outputs)
    if task == "regression":
        return nn.functional.mse_loss(outputs, labels, reduction="none") * labelled
    return (
        nn.functional.binary_cross_entropy_with_logits(outputs, labels, reduction="none") * labelled
    )


def _softened(squares: Tensor, limit: float) -> Tensor:
    """Twice Huber's loss, from squared errors."""
    beyond = 2 * limit * squares.clamp(min=limit**2).sqrt() - limit**2
    return torch.where(squares > limit**2, beyond, squares)


def _check(model: TorchModel, data: qframe.TrainingSet) -> None:
    kind, _, number = model.device.partition(":")
    if kind != "cpu" and int(number or 0) >= getattr(torch, kind).device_count():
        raise qframe.FitError(
            f'Torch {torch.__version__} finds no device "{model.device}" here. Set model.device '
            'to "cpu", or install a build of Torch that supports your GPU.'
        )
    if len(data.inputs) < 2:
        raise qframe.FitError(
            f"{model.name} needs at least 2 training rows, and has {len(data.inputs)}. "
            "Lengthen schedule.train."
        )
    if model.patience and not len(data.validation):
        raise qframe.FitError(
            f"{model.name} has no validation rows to stop early on. Raise model.validation "
            f"(now {model.validation:g}), lengthen schedule.train, or set model.patience = 0."
        )


@contextmanager
def _fast_cpu() -> Iterator[None]:
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it hands
    # them back after every step, and a fifth of the time goes on page faults.
    np.empty(31 << 20, np.uint8)
    # Weight decay drives unused weights towards denormal numbers, on which CPUs crawl.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class _Adam:
    """Torch's fused Adam without `torch.optim.Adam`, which spends seconds importing a compiler."""

    def __init__(self, members: Members, model: TorchModel) -> None:
        self.model = model
        self.parameters: list[Tensor] = [p for p in members.parameters() if p.requires_grad]
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.steps = [torch.zeros((), device=p.device) for p in self.parameters]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self.parameters,
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.model.learning_rate,
                weight_decay=self.model.weight_decay,
                eps=1e-8,
                maximize=False,
            )


class _History:
    """Each member's losses, and the weights to keep: its best epoch's, or its last epochs' mean.

    A member that has stopped still moves with the rest, but nothing more of it is kept.
    """

    def __init__(self, members: Members, model: TorchModel) -> None:
        self.model = model
        self.running = list(range(members.count))
        self.train: list[list[float]] = [[] for _ in self.running]
        self.validation: list[list[float]] = [[] for _ in self.running]
        self.members = members
        self.kept = {name: tensor.clone() for name, tensor in members.state_dict().items()}

    def record(self, train: Tensor, validation: Tensor | None) -> None:
        """Note one epoch's losses, one for each member."""
        for member in self.running.copy():
            self.train[member].append(float(train[member]))
            if validation is not None:
                self.validation[member].append(float(validation[member]))
            if not np.isfinite(self.train[member][-1:] + self.validation[member][-1:]).all():
                raise self._diverged(member, "is no longer a finite number")
            if validation is not None:
                self._stop_or_keep(member)
        if validation is None:
            self._average()

    def finish(self, units: float) -> list[qframe.Losses]:
        """Restore the weights that were kept, and give the losses times `units`."""
        for member, losses in enumerate(self.train):
            if losses[-1] > _DIVERGED:
                raise self._diverged(
                    member, f"is {losses[-1]:.3g}, where a constant scores 1 or less"
                )
        self.members.load_state_dict(self.kept)
        return [
            qframe.Losses(*(tuple(units * loss for loss in losses) for losses in both))
            for both in zip(self.train, self.validation, strict=True)
        ]

    def _average(self) -> None:
        wanted = max(round(self.model.averaging * self.model.epochs), 1)
        count = len(self.train[0]) - (self.model.epochs - wanted)
        for name, tensor in self.members.state_dict().items() if count > 0 else ():
            if count > 1 and tensor.is_floating_point():
                self.kept[name].lerp_(tensor, 1 / count)
            else:
                self.kept[name].copy_(tensor)

    def _stop_or_keep(self, member: int) -> None:
        losses = self.validation[member]
        waited = len(losses) - 1 - np.argmin(losses)
        if waited == 0:
            part = member if self.members.count > 1 else ...
            for name, tensor in self.members.state_dict().items():
                self.kept[name][part] = tensor[part]
        elif waited >= self.model.patience:
            self.running.remove(member)

    def _diverged(self, member: int, symptom: str) -> qframe.FitError:
        return qframe.FitError(
            f"{self.model.name} diverged: in epoch {len(self.train[member])} its loss {symptom}. "
            f"Lower model.learning_rate (now {self.model.learning_rate:g}), and give features "
            'with huge values scale = "rank" or "standard".'
        )
