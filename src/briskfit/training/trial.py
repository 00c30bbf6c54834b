"""Build every part once and try it on two rows, so that what cannot work is refused at once."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from briskfit import draws
from briskfit.data.augmentation import batch_transform
from briskfit.data.streamed import bare_trainer, check_transfer_hooks
from briskfit.errors import UserError
from briskfit.inference.blueprint import Blueprint
from briskfit.inference.ensemble import Member
from briskfit.metrics import own_scores
from briskfit.settings import Component, Settings
from briskfit.training.classifier import Classifier
from briskfit.training.parts import Parts

MAX_PARAMETERS = 1_000_000_000  # of all members together
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


class Trial(NamedTuple):
    input_shape: tuple[int, ...]  # as the network gets a row
    parameters: int  # of one member
    row_work: int  # the multiplications of a forward pass
    has_unused_parameters: bool


def try_out(
    settings: Settings, blueprint: Blueprint, rows: Tensor, members: int, batch_size: int
) -> Trial:
    with draws.seeded(0), torch.enable_grad():
        with _at_most(MAX_PARAMETERS // members, members):
            member = Member(blueprint).eval()
        network, name = member.network, settings.model.name
        if isinstance(network, LightningModule) and settings.data.format > 1:
            raise UserError(
                f"{name} is a LightningModule, and as a model its hooks would not be called. Give "
                "its network as model._target_, and its steps and hooks as module._target_, in a "
                "subclass of briskfit.lightning.Classifier."
            )
        inputs, classes = member.preprocessing(rows), len(blueprint.schema.classes)
        with _refusing(f"{name} cannot take inputs of shape {tuple(inputs.shape[1:])}"):
            outputs, work = _forward(network, inputs, batch_size // settings.devices)
        if (shape := tuple(getattr(outputs, "shape", ()))) != (2, classes):
            raise UserError(f"The model {name} gives outputs of shape {shape}, not {(2, classes)}.")
        if settings.devices > 1:
            outputs.sum().backward()
        unused = any(one.grad is None for one in network.parameters() if one.requires_grad)

        parts = Parts(settings, tuple(inputs.shape[1:]), classes)
        module = parts.module(network, "float32", 2).eval()
        optimizer = module.make_optimizer(module.parameters())
        if callable(module.schedule):
            module.schedule(optimizer)
        _try_own_parts(parts, module, rows, inputs, outputs.detach())
    parameters = sum(one.numel() for one in network.parameters())
    return Trial(
        tuple(inputs.shape[1:]),
        parameters,
        max(work, parameters),
        unused or type(module) is not Classifier,
    )


def _try_own_parts(
    parts: Parts, module: Classifier, rows: Tensor, inputs: Tensor, outputs: Tensor
) -> None:
    settings, labels = parts.settings, torch.arange(2)
    if type(module).forward is not Classifier.forward and not torch.equal(module(inputs), outputs):
        raise UserError(
            f"{settings.module.name}.forward changes the outputs, and the model file holds the "
            "model alone. Move that step into a model of your own."
        )
    if type(module) is not Classifier:
        module.trainer = bare_trainer()
        check_transfer_hooks(module, (inputs + 1, labels))
    if isinstance(settings.loss, Component):
        with _refusing(
            f"The loss {settings.loss.name} must take logits and labels, and give a tensor"
        ):
            module.loss_of((inputs, labels))
    for name, metric in module.held_out.own.items():
        with _refusing(f"metrics.{name} must take probabilities and labels, and give one number"):
            own_scores({name: metric}, outputs.softmax(1).numpy(), np.arange(2))
    if isinstance(settings.augmentation, Component):
        transform: Any = batch_transform(parts.augmentation())
        with _refusing(
            f"{settings.augmentation.name} must take a uint8 picture, channels first, and give one "
            f"like it ({' × '.join(map(str, rows.shape[1:]))}); briskfit scales it afterwards"
        ):
            if (changed := transform(rows)).shape != rows.shape or changed.dtype != rows.dtype:
                raise ValueError(f"it gives {changed.dtype} of shape {tuple(changed.shape[1:])}")


def _forward(network: nn.Module, inputs: Tensor, batch_size: int) -> tuple[Any, int]:
    """The outputs, and the work for one row."""
    work: list[int] = []

    def watch(layer: Any, _: Any, output: Tensor) -> None:
        if not isinstance(layer, _NORMS):
            work.append(layer.weight[0].numel() * output[0].numel())
        elif batch_size * math.prod(output.shape[2:]) < 2:
            raise UserError(f"batch_size={batch_size} a device: batch norm needs two rows here.")

    kinds = (nn.Linear, nn.Conv1d, nn.Conv2d, *_NORMS)
    for layer in network.modules():
        if isinstance(layer, kinds):
            layer.register_forward_hook(watch)
    return network(inputs), sum(work)


@contextmanager
def _at_most(parameters: int, members: int) -> Iterator[None]:
    """Count parameters as they are made, since they take no memory until they are filled."""
    sizes: dict[int, int] = {}

    def count(module: nn.Module, name: str, parameter: nn.Parameter) -> None:
        sizes[id(parameter)] = parameter.numel() if not nn.parameter.is_lazy(parameter) else 0
        if sum(sizes.values()) > parameters:
            raise UserError(
                f"{members:,} members of {sum(sizes.values()):,} parameters or more are past the "
                f"limit of {MAX_PARAMETERS:,}. Use a smaller model, or fewer folds or repeats."
            )

    with register_module_parameter_registration_hook(count):
        yield


@contextmanager
def _refusing(fault: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # it is the user's code that ran
        raise UserError(f"{fault}: {error}") from error
