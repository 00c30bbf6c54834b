"""Exact resume, as a callback."""

import os
import time
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, StochasticWeightAveraging
from torch import distributed

from briskfit import draws, signals
from briskfit.data.batches import Bursts, Epochs
from briskfit.training import internals
from briskfit.training.callbacks.checkpoints import Checkpoints
from briskfit.training.classifier import Classifier


class Resume(Checkpoint):
    """Saves checkpoints in `folder`, and makes `Trainer.fit` go on from the newest whole one.

    It saves at an epoch's end unless the last checkpoint is younger than `least_seconds`, and every
    `most_seconds` within an epoch if the loader can go on from there, as briskfit's can. Ctrl-C and
    SIGTERM save after the current batch and exit with 130 and 143; a second signal exits at once.
    `trust` allows unpickling, for callbacks and schedulers whose state is more than plain values.

    Being a `Checkpoint`, it runs after all other callbacks, and so saves their final state.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        least_seconds: float = 1.0,
        most_seconds: float = 30.0,
        prefix: str = "",
        trust: bool = False,
    ) -> None:
        self.folder, self.prefix, self.trust = folder, prefix, trust
        self.least_seconds, self.most_seconds = least_seconds, most_seconds
        self.resumed_from_step: int | None = None
        self._restored: dict[str, Any] = {}
        self._signal = 0
        self._handlers = ExitStack()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        folder = self.folder or Path(trainer.default_root_dir) / "checkpoints"
        self._checkpoints = Checkpoints(Path(folder), self.prefix)
        self._pass_on = signals.present_handlers()  # before Lightning adds its own
        # With fit(ckpt_path=...), Lightning loads that file in place of this one.
        checkpoint = self._checkpoints.load(self.trust) if trainer.is_global_zero else None
        if checkpoint := trainer.strategy.broadcast(checkpoint):
            internals.restore_from(trainer, checkpoint)

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        self.resumed_from_step = checkpoint["global_step"]
        self._restored = {key: checkpoint.get(key) for key in ("random_states", "stopped", "epoch")}
        if isinstance(pl_module, Classifier):
            pl_module.take_up_scores(checkpoint)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Lightning skips the loop of a run that was saved at its very end, and so `on_train_end`,
        where a callback may set the weights. Its limits are raised until the loop is entered."""
        loop = trainer.fit_loop
        self._limits = loop.max_epochs, loop.max_steps
        if self._restored and loop.max_epochs == self._restored["epoch"] + 1:
            loop.max_epochs = self._restored["epoch"] + 2
        if self._restored and loop.max_steps == self.resumed_from_step:
            loop.epoch_loop.max_steps += 1

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._saved_at, self._signal = time.monotonic(), 0
        self._handlers.enter_context(signals.handled_by(self._note_signal))
        restored, self._restored = self._restored, {}
        if not restored:
            return
        trainer.fit_loop.max_epochs, trainer.fit_loop.epoch_loop.max_steps = self._limits
        trainer.should_stop |= bool(restored["stopped"])
        internals.start_cleanly(trainer)
        if _resumes_within_epochs(trainer):  # which Lightning would warn that the loader cannot
            self._handlers.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="lightning.pytorch.loops.training_epoch_loop")
        device, rank = pl_module.device, trainer.global_rank
        draws.seed(trainer.global_step + rank, device)  # for a process or a device that is new
        for own in (restored["random_states"] or [])[rank : rank + 1]:
            draws.restore(own, device)
            for generator, state in zip(_generators(trainer), own.get("loaders", ()), strict=False):
                generator.set_state(state)

    def _note_signal(self, signum: int) -> None:
        if self._signal:
            self._pass_on(signum)
        self._signal = signum

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # Resuming from a batch that validation follows would skip it.
        loop, every = trainer.fit_loop, trainer.val_check_batch or 1
        done = 1 + (loop.batch_idx if trainer.check_val_every_n_epoch else loop.total_batch_idx)
        is_checked = trainer.is_last_batch or trainer.should_stop or done % every == 0
        if not is_checked and not internals.is_accumulating(trainer):
            self._save_if_due(trainer, self.most_seconds, _resumes_within_epochs(trainer))

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        internals.step_plateau_schedulers(trainer)
        is_last = (
            trainer.should_stop
            or trainer.current_epoch + 1 == trainer.max_epochs
            or trainer.global_step == trainer.max_steps
        )
        self._save_if_due(trainer, 0 if is_last else self.least_seconds, True)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._handlers.close()
        if self._signal and trainer.world_size == 1:  # it came during the last save
            self._pass_on(self._signal)

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: Any) -> None:
        self._handlers.close()

    def _save_if_due(self, trainer: Trainer, seconds: float, can_save: bool) -> None:
        signum, due = self._signal, int(time.monotonic() - self._saved_at >= seconds)
        if trainer.world_size > 1:  # all processes must decide alike
            flags = torch.tensor([signum, due], device=trainer.strategy.root_device)
            distributed.all_reduce(flags, distributed.ReduceOp.MAX)
            signum, due = flags.tolist()
        if can_save and (signum or due):
            self._save(trainer)
        if signum:
            self._signal = 0
            self._pass_on(signum)

    def _save(self, trainer: Trainer) -> None:
        checkpoint = internals.dump_checkpoint(trainer)
        if trainer.is_global_zero:
            self._checkpoints.save(checkpoint)
        trainer.strategy.barrier()
        self._saved_at = time.monotonic()

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if isinstance(pl_module, Classifier):
            checkpoint |= pl_module.unfinished_scores()
        # Lightning forgets that EarlyStopping has stopped.
        checkpoint["stopped"] = trainer.should_stop and trainer.global_step != trainer.max_steps
        own = draws.state(pl_module.device)
        own["loaders"] = [generator.get_state() for generator in _generators(trainer)]
        checkpoint["random_states"] = [own] * trainer.world_size
        if trainer.world_size > 1:
            distributed.all_gather_object(checkpoint["random_states"], own)


def _resumes_within_epochs(trainer: Trainer) -> bool:
    """Any other loader starts its epoch anew, and that callback sets itself up at the start."""
    loader, callbacks = trainer.train_dataloader, trainer.callbacks  # type: ignore[attr-defined]
    return not any(isinstance(one, StochasticWeightAveraging) for one in callbacks) and (
        isinstance(loader, Bursts) or (isinstance(loader, Epochs) and loader.position is not None)
    )


def _generators(trainer: Trainer) -> list[torch.Generator]:
    """Those that a user's DataLoader shuffles with."""
    owners = [trainer.train_dataloader, getattr(trainer.train_dataloader, "batch_sampler", None)]
    owners += [getattr(owner, "sampler", None) for owner in owners]
    found = (getattr(owner, "generator", None) for owner in owners)
    return [generator for generator in found if isinstance(generator, torch.Generator)]
