"""The history of a run, its progress, and its result so far."""

import math
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger

from briskfit import progress
from briskfit.errors import RunFailed
from briskfit.runs.history import COLUMNS, History
from briskfit.runs.record import Record
from briskfit.runs.result import MemberResult, StopReason
from briskfit.training.callbacks import csv_log
from briskfit.training.callbacks.plateau import AccuracyPlateau
from briskfit.training.internals import epochs_done

_STEPS_BETWEEN_LOSS_CHECKS = 50  # on a GPU, where looking at the loss means waiting for it


class Recorder(Callback):
    """Adds a row to `checks` after each of Lightning's epochs, and fails on a loss that is not
    finite. With every checkpoint it brings `record` up to date, for the run's `members`."""

    def __init__(
        self,
        record: Record | None = None,
        members: range = range(1),
        update: progress.Update | None = None,
    ) -> None:
        self.record, self.members, self.update = record, members, update
        self.checks: list[np.ndarray] = []  # each: columns × members
        self._logged: list[csv_log.Row] = []
        self._detail, self._rate, self._checked_at, self._validated_at = "", math.nan, 0, -1
        self._returned: tuple[int, Any] = 0, 0.0  # batches, and the sum of the losses they returned

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        more = (*pl_module.held_out.own, *pl_module.held_out.ours)
        self.columns = (*COLUMNS, *(f"val_{name}" for name in more))

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if isinstance(trainer.logger, CSVLogger):
            checks = [self._means(check) | {"step": check[0, 0]} for check in self.checks]
            csv_log.log_again(trainer.logger, self._logged or checks)

    def on_before_optimizer_step(self, trainer: Trainer, pl_module: Any, optimizer: Any) -> None:
        self._rate = float(trainer.optimizers[0].param_groups[0]["lr"])

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, *_: Any) -> None:
        step = trainer.global_step
        on_cpu = pl_module.device.type == "cpu"
        if outputs and "loss" in outputs:  # all there is, if a subclass has its own training_step
            loss, (batches, total) = outputs["loss"], self._returned
            self._returned = batches + 1, total + (loss.item() if on_cpu else loss.detach())
        if on_cpu or step - self._checked_at >= _STEPS_BETWEEN_LOSS_CHECKS:
            self._checked_at = step
            total = pl_module.train_tally.sums.sum() if pl_module.bursts else self._returned[1]
            _require_finite(float(total), "training", step)
        trainer.should_stop |= step == trainer.max_steps  # so that Lightning validates there too
        if self.update and self.record:
            done = step / self.record.result.planned_steps
            self.update(self.members.start + len(self.members) * done, self._detail)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        pl_module.close("val")
        self._validated_at = -1 if trainer.sanity_checking else trainer.global_step

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        pl_module.scores.pop("train", None)
        pl_module.close("train")
        step, (batches, losses) = trainer.global_step, self._returned
        self._returned, losses = (0, 0.0), float(losses) * trainer.accumulate_grad_batches
        epoch = epochs_done(trainer)
        rate = pl_module.bursts.rate if pl_module.bursts else self._rate
        row = {
            "step": step,
            "epoch": epoch,
            "lr": rate,
            "train_loss": losses / batches if batches else math.nan,
        }
        for part in ("train", "val") if self._validated_at == step else ("train",):
            logged = {
                key: one for key, one in trainer.callback_metrics.items() if key.startswith(part)
            }
            row |= {key: float(logged[key]) for key in self.columns if key in logged}
            for name, values in pl_module.scores.get(part, {}).items():
                row[f"{part}_{name}"] = values
                if name == "loss":
                    _require_finite(
                        values.sum(), "training" if part == "train" else "validation", step
                    )
        cells = (
            np.broadcast_to(row.get(name, math.nan), len(self.members)) for name in self.columns
        )
        self.checks.append(np.stack(list(cells)).astype(float))

        means = self._means(self.checks[-1])
        shown = next((key for key in ("val_accuracy", "train_accuracy") if key in means), None)
        self._detail = f"epoch {epoch:g}" + (
            f", {shown.partition('_')[0]} {means[shown]:.1%}" if shown else ""
        )
        for logger in trainer.loggers if pl_module.bursts else ():  # else the module logs itself
            logger.log_metrics(means, step)

    def _means(self, check: np.ndarray) -> dict[str, float]:
        means = zip(self.columns[1:], check[1:].mean(1).tolist(), strict=True)
        return {name: mean for name, mean in means if not math.isnan(mean)}

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._update_record(trainer)

    def on_exception(self, trainer: Trainer, pl_module: Any, exception: BaseException) -> None:
        if self.checks:
            self._update_record(trainer)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["history"] = torch.from_numpy(np.array(self.checks))
        checkpoint["returned_losses"] = self._returned[0], float(self._returned[1])
        if not pl_module.bursts:  # in which only the checks are logged
            is_checked = bool(self.checks) and self.checks[-1][0, 0] == trainer.global_step
            checkpoint["csv_log"] = csv_log.logged_rows(trainer, is_checked)
        if self.record and not trainer.should_stop:  # or else the next save follows at once
            self._update_record(trainer)
            self.record.save()

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]
    ) -> None:
        self.checks = list(checkpoint["history"].numpy())
        self._logged = checkpoint.get("csv_log", [])
        self._returned = checkpoint.get("returned_losses", self._returned)
        if self.record:
            self.record.result.resumed_from_step = step = checkpoint["global_step"]
            if step < self.record.result.planned_steps and not checkpoint.get("stopped"):
                progress.note(f"Resuming from step {step:,}.")

    def _update_record(self, trainer: Trainer) -> None:
        if not self.record:
            return
        callbacks, step = trainer.callbacks, trainer.global_step  # type: ignore[attr-defined]
        plateau = next((one for one in callbacks if isinstance(one, AccuracyPlateau)), None)
        none = [0] * len(self.members)
        stops, bests = (plateau.stopped_at, plateau.best_steps) if plateau else (none, none)
        result = self.record.result
        length: StopReason = (
            "max_steps" if step == result.identity.settings.get("max_steps") else "epochs"
        )
        last_step, last_epoch = self.checks[-1][:2, 0].tolist() if self.checks else (0, 0)
        is_whole = step >= result.planned_steps or last_epoch == trainer.max_epochs
        otherwise: StopReason = length if is_whole else "callback"
        if last_epoch >= 1:  # a part of the user's may take more or fewer steps than were planned
            result.steps_per_epoch = max(1, round(last_step / last_epoch))
        members = [
            MemberResult(stop or step, best or step, "plateau" if stop else otherwise)
            for stop, best in zip(stops or none, bests or none, strict=True)
        ]
        history = History(self.columns, self.checks, [member.steps for member in members])
        self.record.update(self.members.start, history, members)


def _require_finite(loss: float, which: str, step: int) -> None:
    if not math.isfinite(loss):
        raise RunFailed(
            f"The {which} loss is not finite (NaN or infinite) at step {step:,}. "
            "A lower optimizer.lr is the usual cure."
        )
