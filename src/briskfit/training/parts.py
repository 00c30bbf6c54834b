"""From the names in the settings to the parts of a Lightning run, a user's own included."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import torch
from lightning.pytorch import Callback
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torchmetrics import Metric

from briskfit.errors import UserError
from briskfit.models.build import construct, construct_with, locate, takes
from briskfit.scores import FIELDS
from briskfit.settings import PLATEAU, Component, Settings
from briskfit.training.classifier import Classifier
from briskfit.training.optim.optimizers import make_optimizer

_FOR_LIGHTNING = ("interval", "frequency", "monitor")
_LIBRARIES = ("briskfit.", "lightning.")


class Parts:
    """Builds them. One whose constructor takes `input_shape` or `num_classes` gets those."""

    def __init__(self, settings: Settings, input_shape: tuple[int, ...], num_classes: int) -> None:
        self.settings = settings
        self.offered = {"input_shape": input_shape, "num_classes": num_classes}

    def _make(self, setting: str, part: Any, kind: type = object, /, **offered: Any) -> Any:
        """A built-in choice stays as it is."""
        if not isinstance(part, Component):
            return part
        made = construct(setting, part, **self.offered, **offered)
        if not isinstance(made, kind) or (kind is object and not callable(made)):
            wanted = "something to call" if kind is object else f"a {_name(kind)}"
            raise UserError(f"{setting}._target_={part.target} must make {wanted}.")
        return made

    def remarks(self, is_stacked: bool) -> Iterator[str]:
        """What a user might not expect of their own parts."""
        module: Any = locate(self.settings.module.target)
        if module.configure_optimizers is not Classifier.configure_optimizers:
            yield f"{module.__name__}.configure_optimizers chooses the optimizer and the schedule."
        own = [one.target for one in self.settings.callbacks.values()]
        if not self.settings.logger and not all(one.startswith(_LIBRARIES) for one in own):
            yield "To keep what your callbacks log, add logger=csv."
        if is_stacked and self.settings.follows_steps:
            yield "The members train as one module. To give each its own Trainer, add stack=false."

    def augmentation(self) -> Any:
        return self._make("augmentation", self.settings.augmentation)

    def metrics(self) -> dict[str, Metric]:
        named = self.settings.metrics
        for name in named.keys() & FIELDS - {"f1", "roc_auc", "pr_auc"}:
            raise UserError(f"metrics.{name}: briskfit's own scores use that name. Choose another.")
        return {name: self._make(f"metrics.{name}", one, Metric) for name, one in named.items()}

    def callbacks(self, given: Mapping[str, dict[str, Any]]) -> list[Callback]:
        """`given` has what the run tells its own callbacks, under their `_target_`."""
        rule = asdict(self.settings.stopping) | {"metric": self.settings.metric}
        given = {PLATEAU: rule, **given}
        return [
            self._make(f"callbacks.{name}", one, Callback, **given.get(one.target, {}))
            for name, one in self.settings.callbacks.items()
        ]

    def module(self, network: nn.Module, precision: str, total_steps: int) -> Classifier:
        settings, schedule = self.settings, self.settings.schedule
        arguments = {
            "model": network,
            "num_classes": self.offered["num_classes"],
            "loss": self._make("loss", _with_tensors(settings.loss)),
            "label_smoothing": settings.label_smoothing,
            "optimizer": partial(make_optimizer, settings.optimizer, precision=precision),
            "schedule": partial(_scheduler, schedule, total_steps)
            if isinstance(schedule, Component)
            else schedule,
            "metrics": self.metrics(),
            "metric": settings.metric,
            "bfloat16": precision == "bfloat16",
        }
        kind = locate(settings.module.target)
        if not (isinstance(kind, type) and issubclass(kind, Classifier)):
            raise UserError(
                f"module._target_={settings.module.target} must be a subclass of "
                "briskfit.lightning.Classifier. A network goes in model._target_."
            )
        for name in arguments.keys() & settings.module.arguments.keys():
            raise UserError(f"module.{name} is set by briskfit. Use the key or group {name}.")
        taken = inspect.signature(kind).parameters
        if not (
            arguments.keys() <= taken.keys() or any(p.kind is p.VAR_KEYWORD for p in taken.values())
        ):
            raise _loses_the_settings(kind)
        module = construct_with("module", settings.module, arguments, self.offered)
        if module.model is not network:
            raise UserError(
                f"{kind.__name__} replaces self.model, and the run scores and saves the one "
                "that it built. Put the whole network in a model of your own."
            )
        if module.make_optimizer is not arguments["optimizer"]:
            raise _loses_the_settings(kind)
        return module


def _loses_the_settings(kind: type) -> UserError:
    return UserError(
        f"{kind.__name__} would lose the run's optimizer, loss and schedule. Let its __init__ take "
        "**kwargs, and pass them on to Classifier."
    )


def _with_tensors(loss: Any) -> Any:
    """A config can only list the weights of the classes, where torch's losses want a tensor."""
    if isinstance(loss, Component) and isinstance(weight := loss.arguments.get("weight"), list):
        return replace(loss, arguments=loss.arguments | {"weight": torch.tensor(weight).float()})
    return loss


def _scheduler(schedule: Component, total_steps: int, optimizer: Optimizer) -> dict[str, Any]:
    own = {name: value for name, value in schedule.arguments.items() if name not in _FOR_LIGHTNING}
    when = {name: value for name, value in schedule.arguments.items() if name in _FOR_LIGHTNING}
    interval = when.setdefault(
        "interval", "step" if takes(schedule.target, "total_steps") else "epoch"
    )
    if isinstance(inner := own.get("schedulers"), list):  # as of SequentialLR
        parts = (
            Component(one["_target_"], {k: one[k] for k in one if k[0] != "_"}) for one in inner
        )
        own["schedulers"] = [construct("schedule.schedulers", one, optimizer) for one in parts]
    offered = {"total_steps": total_steps} if interval == "step" and "epochs" not in own else {}
    scheduler = construct("schedule", replace(schedule, arguments=own), optimizer, **offered)
    if not isinstance(scheduler, LRScheduler):
        raise UserError(f"schedule._target_={schedule.target} must make a {_name(LRScheduler)}.")
    if isinstance(scheduler, ReduceLROnPlateau):
        when.setdefault("monitor", "val_loss" if scheduler.mode == "min" else "val_accuracy")
    elif "monitor" in when:
        raise UserError(f"schedule.monitor: {schedule.name} follows no score. Leave it out.")
    if interval not in (allowed := ("epoch",) if "monitor" in when else ("epoch", "step")):
        raise UserError(f"schedule.interval={interval}: it must be {' or '.join(allowed)}.")
    return {"scheduler": scheduler, **when}


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]} {kind.__name__}"
