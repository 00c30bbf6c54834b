"""From a name in a config or a model file to a network."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from torch import nn

from briskfit import models
from briskfit.errors import UserError, suggestion
from briskfit.settings import Component

BUILT_IN = {f"briskfit.models.{name}": getattr(models, name) for name in models.__all__}
PRETRAINED = "briskfit.models.Pretrained"
_signature = cache(inspect.signature)


def locate(target: str) -> Callable[..., Any]:
    """Import the class or function that a `_target_` names."""
    if target in BUILT_IN:
        return BUILT_IN[target]
    from hydra._internal.utils import _locate

    try:
        return _locate(target)
    except (ImportError, ValueError) as error:
        raise UserError(
            f"Cannot import {target}: {error.__cause__ or error}. Its module must be installed, "
            "or lie in the working folder or in a folder given as --config-dir."
        ) from error


def construct(setting: str, component: Component, *first: Any, **offered: Any) -> Any:
    """Call a component with its arguments, and with those of `offered` that it takes."""
    return construct_with(setting, component, {}, offered, first)


def construct_with(
    setting: str,
    component: Component,
    required: Mapping[str, Any],
    offered: Mapping[str, Any],
    first: Sequence[Any] = (),
) -> Any:
    make = locate(component.target)
    parameters = _signature(make).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in component.arguments.keys() - parameters.keys():
            raise UserError(
                f"{setting}.{name}: {component.name} takes no such setting. "
                + suggestion(name, parameters)
            )
    arguments = {name: value for name, value in offered.items() if name in parameters}
    arguments |= required
    arguments |= {name: _nested(setting, value) for name, value in component.arguments.items()}
    try:
        return make(*first, **arguments)
    except ImportError as error:
        raise UserError(f"{component.name} cannot be used: {error}") from error
    except UserError:
        raise
    except Exception as error:  # each library has its own kinds
        given = " ".join(f"{setting}.{key}={value}" for key, value in component.arguments.items())
        raise UserError(f"{component.name} refused its settings ({given}): {error}") from error


def takes(target: str, argument: str) -> bool:
    return argument in _signature(locate(target)).parameters


def defaults_of(target: str) -> dict[str, Any]:
    parameters = _signature(locate(target)).parameters.values()
    return {one.name: one.default for one in parameters if one.default is not one.empty}


def nested_targets(value: Any) -> list[str]:
    """Every `_target_` within a component's arguments."""
    if isinstance(value, dict):
        own = [value["_target_"]] if "_target_" in value else []
        return own + nested_targets(list(value.values()))
    return [name for part in value for name in nested_targets(part)] if type(value) is list else []


def _nested(setting: str, value: Any) -> Any:
    if not nested_targets(value):
        return value
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate

    try:
        return instantiate(value, _convert_="all")
    except InstantiationException as error:
        raise UserError(f"{setting}: {error}") from error


def without_weights(model: Component) -> Component:
    """`model`, such that building it reads no file and downloads nothing."""
    if model.target != PRETRAINED:
        return model
    return Component(PRETRAINED, model.arguments | {"weights": False})


def build_network(model: Component, input_shape: Sequence[int], num_classes: int) -> nn.Module:
    network = construct("model", model, input_shape=tuple(input_shape), num_classes=num_classes)
    if not isinstance(network, nn.Module):
        raise UserError(f"model._target_={model.target} must make a torch.nn.Module.")
    return network
