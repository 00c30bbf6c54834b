"""One optimizer step on tensors, and bursts of them: run one by one, or replayed as a graph.

The weights are those that Lightning's automatic optimization would give, a batch at a time.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor
from torch.optim import LBFGS, Optimizer

from briskfit.data.batches import Batch, Burst
from briskfit.settings import Schedule
from briskfit.training.graphs import Replays
from briskfit.training.optim.optimizers import set_capturable, stepper
from briskfit.training.optim.schedules import rate_factor

if TYPE_CHECKING:
    from briskfit.training.classifier import Classifier


class Scored(NamedTuple):
    """[members ×] rows × classes, and twice [members ×] rows."""

    outputs: Tensor
    labels: Tensor
    losses: Tensor


def joined(batches: Sequence[Scored], device: torch.device) -> list[Tensor]:
    axis, parts = batches[0].labels.ndim - 1, zip(*batches, strict=True)
    return [torch.cat([tensor.to(device) for tensor in part], axis) for part in parts]


class Step:
    def __init__(self, module: "Classifier", schedule: Schedule, total: int, graphs: bool) -> None:
        self.module, self.schedule, self.total = module, schedule, total
        self.replays = Replays(self._tallied) if graphs else None
        self.rate = 0.0  # of the last step
        self.is_prepared = False

    def __call__(self, rows: Tensor, rates: Sequence[float] | Tensor) -> Scored:
        """Gather, augment, scale, forward, loss, backward, rate and update."""
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = group["lr"].copy_(rate) if isinstance(rate, Tensor) else rate
        passes: list[Scored] = []
        backward = partial(self._backward, self.take(rows), passes)
        if isinstance(self.optimizer, LBFGS):  # which goes over the batch several times
            self.optimizer.step(backward)
        else:
            backward()
            self.update()
        return passes[0]

    def _backward(self, batch: Batch, passes: list[Scored]) -> Tensor:
        loss, scored = self.module.loss_of(batch)
        passes.append(scored)
        for parameter in self.parameters:
            parameter.grad = None
        self.backward(loss)
        return loss

    def _tallied(self, rows: Tensor, rates: Tensor) -> None:
        self.module.train_tally.update(*self(rows, rates))

    def run(self, burst: Burst, optimizer: Optimizer) -> None:
        if not self.is_prepared:
            self._prepare(burst, optimizer)
        self.update = optimizer.step if self.replays else stepper(optimizer)
        rows = [burst.batches.rows(step) for step in burst.steps]
        factors = (rate_factor(self.schedule, step, self.total) for step in burst.steps)
        rates = [[first * factor for first in self.first_rates] for factor in factors]
        self.rate, tally = rates[-1][0], self.module.train_tally
        unscored = max(0, burst.scored_from - burst.steps.start)
        if self.replays:
            if unscored:
                self.replays.run(rows[:unscored], rates[:unscored])
                tally.reset()
            self.replays.run(rows[unscored:], rates[unscored:])
        elif scored := list(map(self, rows, rates))[unscored:]:  # one update costs less than many
            tally.update(*joined(scored, self.module.device))

    def _prepare(self, burst: Burst, optimizer: Optimizer) -> None:
        """At the first burst, by when a checkpoint has been restored."""
        module, batches, self.is_prepared = self.module, burst.batches, True
        self.optimizer, self.parameters = optimizer, list(module.parameters())
        self.first_rates = [
            one.setdefault("initial_lr", one["lr"]) for one in optimizer.param_groups
        ]
        set_capturable(optimizer, bool(self.replays))
        self.backward: Callable[[Tensor], None] = (
            module.manual_backward if module.trainer.world_size > 1 else Tensor.backward
        )
        self.take: Callable[[Tensor], Batch] = batches.take
        if batches.per_epoch == 1 and not batches.transform:
            only = batches.take(batches.rows(0))
            self.take = lambda rows: only
