"""The LightningModule."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, get_args

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer
from torchmetrics import Metric

from briskfit.data.batches import Batch, Burst
from briskfit.errors import UserError, suggestion
from briskfit.inference.outputs import row_losses
from briskfit.metrics import Tally
from briskfit.models.mixture import Mixture
from briskfit.settings import Loss, MetricName, Schedule
from briskfit.training import internals
from briskfit.training.epoch_scores import EpochScores
from briskfit.training.optim.optimizers import share_decay, spare_from_decay
from briskfit.training.optim.schedules import MakeScheduler, Scheduler
from briskfit.training.step import Scored, Step, joined

_TALLIED_AT_ONCE = 25  # batches; one update costs little more than one batch's would


class Classifier(LightningModule):
    """Trains any module that gives one output a class, on batches of (inputs, labels).

    Once an epoch it logs `train_accuracy` and `train_loss`, the same for `val` and `test`, and for
    those two also `metric` and each of `metrics`. `loss` may be a module from outputs and labels
    to a loss. `optimizer` makes an optimizer from parameters, as `partial(SGD, lr=0.1)` does, and
    `schedule` may likewise make a scheduler from the optimizer.
    """

    def __init__(
        self,
        model: nn.Module,
        num_classes: int,
        loss: Loss | Callable[[Tensor, Tensor], Tensor] = "cross_entropy",
        label_smoothing: float = 0.0,
        optimizer: Callable[[Iterable[nn.Parameter]], Optimizer] = torch.optim.Adam,
        schedule: Schedule | MakeScheduler | None = None,
        metrics: Mapping[str, Metric] | None = None,
        metric: MetricName = "accuracy",
        bfloat16: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(loss, str) and loss not in get_args(Loss):
            raise UserError(f"loss={loss} is unknown. {suggestion(loss, get_args(Loss))}")
        self.model, self.num_classes, self.in_bfloat16 = model, num_classes, bfloat16
        self.loss, self.label_smoothing = loss, label_smoothing
        self.make_optimizer, self.schedule = optimizer, schedule or Schedule()
        self.train_tally = Tally()
        self._untallied: list[Scored] = []
        self.held_out = EpochScores(
            metric, metrics or {}, "mse" if loss == "mse" else "cross_entropy"
        )
        self.scores: dict[str, dict[str, np.ndarray]] = {}  # by part and name, a value a member
        self.bursts: Step | None = None
        self.logs_test_scores = True

    def __setattr__(self, name: str, value: Any) -> None:
        """Lightning notes the name of each hook here, dozens of times a step. Text is no parameter,
        buffer or module, so torch's checks for those can be spared."""
        is_plain = (value is None or type(value) is str) and name in self.__dict__
        (object.__setattr__ if is_plain else LightningModule.__setattr__)(self, name, value)

    def forward(self, inputs: Tensor) -> Tensor:
        with self._in_its_precision():
            return self.model(inputs)

    def _in_its_precision(self) -> AbstractContextManager[Any]:
        if self.in_bfloat16 and self.training:
            return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)
        return nullcontext()

    def loss_of(self, batch: Batch) -> tuple[Tensor, Scored]:
        """The loss of a batch, and what scoring it takes. Every kind of step comes through here."""
        inputs, labels = batch
        mixture = self.model if self.training and isinstance(self.model, Mixture) else None
        if mixture:  # each variant's rows count as rows of their own
            with self._in_its_precision():
                outputs = mixture.each(inputs).flatten(-3, -2).float()
            labels = labels.tile(len(mixture.variants))
        else:
            outputs = self(inputs).float()
        if outputs.shape[-1] != self.num_classes:
            raise UserError(
                f"The model gives {outputs.shape[-1]} outputs for {self.num_classes} classes."
            )
        if isinstance(self.loss, str):
            losses = row_losses(outputs, labels, self.loss, self.label_smoothing * self.training)
        elif self.training:
            losses = self.loss(outputs, labels).mean().expand(labels.shape)
        else:  # a user's loss knows nothing of padding
            real = labels >= 0
            losses = self.loss(outputs[real], labels[real]).mean().expand(labels.shape)
        # The members of a stack add up, so that each has the gradient that it would have alone.
        loss = losses.mean() if losses.ndim == 1 else losses.mean(1).sum()
        if mixture:
            loss = loss * len(mixture.variants) + mixture.penalty()
        return loss, Scored(outputs.detach(), labels, losses.detach())

    def training_step(self, batch: Batch | Burst, batch_idx: int) -> Tensor | None:
        if isinstance(batch, Burst):
            assert self.bursts
            self.bursts.run(batch, self.trainer.optimizers[0])
            internals.count_steps(self.trainer, len(batch.steps))
            return None
        loss, scored = self.loss_of(batch)
        self._untallied.append(scored)
        if len(self._untallied) == _TALLIED_AT_ONCE or self.trainer.world_size > 1:
            self._tally()
        return loss

    def _tally(self) -> None:
        if self._untallied:
            self.train_tally.update(*joined(self._untallied, self.device))
            self._untallied.clear()

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self.held_out.update(*self.loss_of(batch)[1])

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.held_out.update(*self.loss_of(batch)[1])

    def predict_step(self, batch: Batch | Tensor, batch_idx: int) -> Tensor:
        return self(batch if isinstance(batch, Tensor) else batch[0])

    def step_in_bursts(self, total_steps: int, graphs: bool = False) -> None:
        """Take `Burst`s as batches, and step the optimizer without Lightning."""
        assert isinstance(self.schedule, Schedule)
        self.automatic_optimization = False
        self.bursts = Step(self, self.schedule, total_steps, graphs)

    def configure_optimizers(self) -> Any:
        of_loss = list(self.loss.parameters()) if isinstance(self.loss, nn.Module) else []
        optimizer = self.make_optimizer(self.parameters())
        spare_from_decay(optimizer, of_loss)
        if isinstance(self.model, Mixture):
            share_decay(optimizer, self.model)
        if self.bursts or self.schedule == Schedule():
            return optimizer
        if not isinstance(self.schedule, Schedule):
            return {"optimizer": optimizer, "lr_scheduler": self.schedule(optimizer)}
        total: float = self.trainer.max_steps
        total = total if total > 0 else self.trainer.estimated_stepping_batches
        if not 0 < total < math.inf:
            raise UserError("A schedule needs a Trainer with max_epochs or max_steps.")
        scheduler = {"scheduler": Scheduler(optimizer, self.schedule, total), "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def on_validation_start(self) -> None:
        # Each process has its own batch statistics. The first one's are those that are saved.
        for buffer in self.model.buffers() if self.trainer.world_size > 1 else ():
            torch.distributed.broadcast(buffer, src=0)

    def on_train_epoch_end(self) -> None:
        self.close("train")

    def on_validation_epoch_end(self) -> None:
        self.close("val")

    def on_test_epoch_end(self) -> None:
        self.close("test")

    def close(self, part: str) -> None:
        """Take the scores of the pass that has just ended, unless they were taken, and log them."""
        if part == "train":
            self._tally()
        if scores := self.train_tally.take() if part == "train" else self.held_out.take():
            self.scores[part] = scores
            if not self.bursts:  # where nothing listens, and logging takes as long as a step
                means = {f"{part}_{name}": float(values.mean()) for name, values in scores.items()}
                is_kept = part != "test" or self.logs_test_scores
                self.log_dict(
                    means, prog_bar=True, logger=None if is_kept else False, sync_dist=True
                )

    def unfinished_scores(self) -> dict[str, Any]:
        """For `Resume`. Not in `on_save_checkpoint`, which subclasses override without `super`."""
        untallied = [tuple(scored) for scored in self._untallied]
        return {"train_tally": self.train_tally.sums, "untallied": untallied}

    def take_up_scores(self, checkpoint: dict[str, Any]) -> None:
        self.train_tally.sums = checkpoint.get("train_tally", self.train_tally.sums)
        self._untallied = [Scored(*scored) for scored in checkpoint.get("untallied", ())]
