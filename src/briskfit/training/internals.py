"""Every private name of Lightning that briskfit uses. Each has a contract test."""

from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.loops.loop import _Loop

from briskfit.data.batches import Bursts


def count_steps(trainer: Trainer, steps: int) -> None:
    """Add to `global_step`, as Lightning's wrapper of an optimizer would, without its hooks."""
    trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress.total.completed += steps


def epochs_done(trainer: Trainer) -> float:
    """Passes over the data, as of the last batch."""
    if isinstance(loader := trainer.train_dataloader, Bursts):
        return trainer.global_step / loader.pace.epoch
    share = (trainer.fit_loop.batch_idx + 1) / trainer.num_training_batches
    return trainer.current_epoch + (trainer.is_last_batch or share)


def is_accumulating(trainer: Trainer) -> bool:
    return trainer.fit_loop._should_accumulate()


def dump_checkpoint(trainer: Trainer) -> dict[str, Any]:
    return trainer._checkpoint_connector.dump_checkpoint(weights_only=False)


def restore_from(trainer: Trainer, checkpoint: dict[str, Any]) -> None:
    """In `setup`: have Lightning restore this, as it would the file of `fit(ckpt_path=...)`."""
    trainer._checkpoint_connector._loaded_checkpoint = checkpoint
    loop = checkpoint["loops"]["fit_loop"]
    epochs = loop["epoch_progress"]["current"]
    if epochs["processed"] == epochs["started"]:  # it was saved at an epoch's end
        is_whole = loop["epoch_loop.batch_progress"]["is_last_batch"]  # or cut short by a stop
        for counts in (epochs, loop["epoch_progress"]["total"]):
            counts["processed"] = counts["completed"] = counts["started"] - (not is_whole)


def start_cleanly(trainer: Trainer) -> None:
    """In `on_train_start`, after a restore at an epoch's end: start the next epoch like any other.
    Lightning would keep the iterator that it made earlier or, with max_steps, repeat that end."""
    loop: Any = trainer.fit_loop
    if loop.epoch_progress.current.started == loop.epoch_progress.current.processed:
        _Loop.restarting.fset(loop, False)  # type: ignore[attr-defined]
        loop.on_iteration_done()
        loop.epoch_loop.on_iteration_done()


def step_plateau_schedulers(trainer: Trainer) -> None:
    """In `on_train_epoch_end`. Lightning steps them only after the checkpoint is saved, and not at
    all in the epoch of a resume."""
    if trainer.lr_scheduler_configs and trainer.is_last_batch:
        trainer.fit_loop.epoch_loop.update_lr_schedulers("epoch", update_plateau_schedulers=True)
        trainer.fit_loop._restarting = True  # until this epoch is over, so that it does not too
