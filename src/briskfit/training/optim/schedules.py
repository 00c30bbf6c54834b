"""The learning rate, as a share of the optimizer's own, over the course of training."""

import math
from collections.abc import Callable
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from briskfit.settings import Schedule

# Returns a scheduler, or the dictionary with its `interval` that Lightning takes.
MakeScheduler = Callable[[Optimizer], Any]


def rate_factor(schedule: Schedule, step: int, total_steps: float) -> float:
    """A straight rise over the warm-up; then level, straight down to zero, or half a cosine."""
    warmup = schedule.warmup * total_steps
    if step + 1 <= warmup:
        return (step + 1) / warmup
    if schedule.kind == "constant":
        return 1.0
    done = min(max((step - warmup) / (total_steps - warmup), 0), 1)
    return 1 - done if schedule.kind == "one_cycle" else (1 + math.cos(math.pi * done)) / 2


class Scheduler(LRScheduler):
    """`rate_factor` as a torch scheduler. Its only state is the step, so a run can be extended."""

    def __init__(self, optimizer: Optimizer, schedule: Schedule, total_steps: float) -> None:
        self.schedule, self.total_steps = schedule, total_steps
        super().__init__(optimizer)

    def get_lr(self) -> list[Any]:
        step = min(self.last_epoch, int(self.total_steps) - 1)
        return [
            first * rate_factor(self.schedule, step, self.total_steps) for first in self.base_lrs
        ]

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.last_epoch = state_dict["last_epoch"]
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = rate
