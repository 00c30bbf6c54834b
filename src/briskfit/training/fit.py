"""Train a plan's members under Lightning's Trainer, one stack after another."""

import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from briskfit import draws, progress, signals
from briskfit.data.module import Members, preset
from briskfit.inference.ensemble import Member
from briskfit.models.build import construct, construct_with
from briskfit.models.stack import stack, unstack
from briskfit.runs.folder import RunFolder
from briskfit.runs.record import Record
from briskfit.settings import RECORDER, RESUME, Component
from briskfit.training.callbacks.recorder import Recorder
from briskfit.training.callbacks.resume import Resume
from briskfit.training.devices import ranks
from briskfit.training.devices.choice import computing_on
from briskfit.training.optim.optimizers import make_contiguous
from briskfit.training.plan import Plan

_TRAINER = "lightning.pytorch.Trainer"
# Where Lightning announces devices, tips and stops. A profiler or a callback speaks elsewhere.
_CHATTER = (
    *("pytorch.utilities.rank_zero", "fabric.utilities.rank_zero"),
    *("pytorch.accelerators.cuda", "fabric.utilities.distributed"),
)


class Fitted(NamedTuple):
    members: list[Member]
    loggers: list[Logger]


def fit(plan: Plan, folder: Path, record: Record | None = None) -> Fitted:
    """Of several processes, only the first has the `record`."""
    fitted, parts = Fitted([], []), plan.parts
    with (
        computing_on(plan.device),
        quiet_lightning(),
        signals.handled_by(signals.present_handlers()),  # Lightning turns Ctrl-C into exit(1)
        progress.bar("Training", len(plan.splits)) as update,
    ):
        for indices in plan.stacks:
            members = [new_member(plan, index) for index in indices]
            data = _datamodule(plan, indices, members, parts.augmentation())
            network = stack([member.network for member in members])
            module = parts.module(network, plan.device.precision, plan.pace.total)
            if plan.stepping != "single":
                module.step_in_bursts(plan.pace.total, graphs=plan.stepping == "graph")
            name = f"member-{indices[0]:03}" if len(plan.stacks) > 1 else ""
            checkpoints = {"folder": RunFolder(folder).checkpoints, "prefix": name and f"{name}-"}
            given: dict[str, dict[str, Any]] = {
                RESUME: checkpoints | {"trust": plan.settings.follows_steps},
                RECORDER: {"record": record, "members": indices, "update": update},
            }
            trainer = make_trainer(plan, folder, parts.callbacks(given), name if record else None)
            for logger in trainer.loggers if record else ():
                logger.log_hyperparams(record.result.identity.settings)  # type: ignore[union-attr]

            # Dropout must not repeat the draws of the first weights.
            draws.seed(
                plan.seed(indices[0]) + 1 + trainer.global_rank, trainer.strategy.root_device
            )
            trainer.fit(module, datamodule=data)
            if plan.stepping == "single" and len(plan.dataset.test_rows):
                module.logs_test_scores = False  # the logger gets those of the finished model
                trainer.test(module, datamodule=data, verbose=False)  # for a user's test hooks
            unstack(network, [member.network for member in members])
            fitted.members.extend(members)
            fitted.loggers.extend(trainer.loggers)
    return fitted


def new_member(plan: Plan, index: int) -> Member:
    draws.seed(plan.seed(index))
    member = Member(plan.blueprint)
    member.preprocessing.fit(plan.served.inputs, plan.splits[index].train)
    if plan.frozen:
        head = plan.frozen.members[index]
        member.network.take_over(plan.trunk, head.preprocessing, head.network)  # type: ignore[operator]
    if not plan.device.takes_channels_last:
        make_contiguous(member.parameters())
    return member


def _datamodule(
    plan: Plan, indices: range, members: list[Member], augmentation: Any
) -> LightningDataModule:
    if plan.stream:
        return plan.stream.build()
    served = Members(
        plan.served,
        [plan.splits[index] for index in indices],
        stack([member.preprocessing for member in members]),
        [plan.seed(index) for index in indices],
        plan.epoch_rows,
    )
    pace = None if plan.stepping == "single" else plan.pace
    kind = preset(plan.settings.data.source, plan.dataset)
    return kind(plan.batch_size, augmentation=augmentation, members=served, pace=pace)


def make_trainer(plan: Plan, folder: Path, callbacks: list[Any], log_as: str | None) -> Trainer:
    settings, pace = plan.settings, plan.pace
    epochs, rest = divmod(pace.total, pace.epoch)
    length = {"max_epochs": -1, "max_steps": pace.total}
    if plan.stepping == "single":  # whole epochs where it can, as some callbacks count on them
        length = {
            "max_epochs": epochs + bool(rest),
            "max_steps": pace.total if rest or plan.stream else -1,
        }
    required = {
        "accelerator": plan.device.type,
        **ranks.trainer_arguments(plan.device, plan.trial.has_unused_parameters),
        "precision": "16-mixed" if plan.device.precision == "16-mixed" else "32-true",
        **length,
        "callbacks": sorted(callbacks, key=_turn),
        "enable_checkpointing": any(isinstance(one, Checkpoint) for one in callbacks),
        "default_root_dir": folder,
        "logger": False,
    }
    if settings.logger and log_as is not None:
        place = {"save_dir": str(folder), "name": "logs", "version": log_as}
        required["logger"] = construct("logger", settings.logger, **place)
    usual = {
        "limit_val_batches": None if len(plan.splits[0].val) else 0,
        "num_sanity_val_steps": 0,
        "enable_progress_bar": any(isinstance(one, ProgressBar) for one in callbacks),
        "enable_model_summary": False,
        "log_every_n_steps": min(50, pace.epoch),
    }
    return construct_with("trainer", Component(_TRAINER, settings.trainer), required, usual)


def is_objection(error: Exception) -> bool:
    """Whether Lightning itself objects, as to a monitor that nothing logs."""
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    kinds = (MisconfigurationException, RuntimeError, ValueError)
    return type(error) in kinds and frame.f_globals.get("__name__", "").startswith("lightning.")


def _turn(callback: Any) -> int:
    """The recorder comes first, so that the others find the scores; the checkpoint is last."""
    return isinstance(callback, Resume) - isinstance(callback, Recorder)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    loggers = [logging.getLogger(f"lightning.{name}") for name in _CHATTER]
    levels = [logger.level for logger in loggers]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
