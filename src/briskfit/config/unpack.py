"""From a plain config to typed `Settings`. A setting is applied or refused, never ignored."""

import os
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from importlib.util import find_spec
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from briskfit.errors import UserError, did_you_mean, missing_extra, suggestion
from briskfit.settings import Component, Data, Settings, Stopping
from briskfit.settings.data import APPLIES, PATHS

_hints = cache(lambda kind: get_type_hints(kind, include_extras=True))
_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_REFUSED = object()


def unpack(config: dict[str, Any]) -> Settings:
    settings: Settings = _section(Settings, config, "")
    _check_together(settings)
    return settings


def with_absolute_paths(config: dict[str, Any]) -> dict[str, Any]:
    """So that `resume` finds the data from any working folder."""
    data = config.get("data")
    if not isinstance(data, dict):
        return config
    paths = {
        key: os.path.abspath(os.path.expanduser(data[key]))  # noqa: PTH100, PTH111
        for key in PATHS
        if data.get(key) and isinstance(data[key], str)
    }
    return config | {"data": data | paths}


def _section(kind: Any, values: dict[str, Any], prefix: str) -> Any:
    hints = _hints(kind)
    for key in values:
        if key not in hints:
            raise UserError(f"{prefix}{key}: there is no such setting. {suggestion(key, hints)}")
    for field in fields(kind):
        if field.name not in values and field.default is MISSING:
            raise UserError(f"The config has no {prefix}{field.name}.")
    return kind(**{key: _value(hints[key], value, prefix + key) for key, value in values.items()})


def _value(hint: Any, value: Any, key: str) -> Any:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    for option in options:
        if (fitted := _fit(option, value, key)) is not _REFUSED:
            return fitted
    wanted = " or ".join(_wanted(option) for option in options)
    words = [
        word for option in options if get_origin(option) is Literal for word in get_args(option)
    ]
    advice = did_you_mean(value, map(str, words))
    raise UserError(f"{key}={value}: it must be {wanted}. {advice}".strip())


def _fit(option: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(option), get_args(option)
    if origin is Annotated:
        number = _fit(arguments[0], value, key)
        fits = number is not _REFUSED and arguments[1].least <= number < arguments[1].below
        return number if fits else _REFUSED
    if origin is Literal:
        return value if value in arguments else _REFUSED
    if origin is dict and isinstance(value, dict):
        return {
            str(name): _value(arguments[1], one, f"{key}.{name}") for name, one in value.items()
        }
    if origin is tuple:
        return tuple(
            map(str, value if isinstance(value, list) else [] if value is None else [value])
        )
    if option is Component and isinstance(value, dict) and isinstance(value.get("_target_"), str):
        return Component(value["_target_"], {k: v for k, v in value.items() if k != "_target_"})
    if option is not Component and is_dataclass(option) and isinstance(value, dict):
        return _section(option, value, f"{key}.")
    if (option, type(value)) in ((float, int), (str, int)):
        return option(value)
    if option is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is option else _REFUSED


def _wanted(option: Any) -> str:
    origin, arguments = get_origin(option), get_args(option)
    if origin is Annotated:
        kind, (least, below) = arguments
        lower = "above 0" if 0 < least < 1e-6 else f"from {least:g}"
        upper = f" to {below - 1:,}" if kind is int else f" up to {below:g}"
        return f"{_WORDS[kind]} {lower}{upper if below < 1e9 else ''}"
    if origin is Literal:
        return " or ".join(map(str, arguments))
    return "null" if option is NoneType else _WORDS.get(option, "chosen from its config group")


def _check_together(settings: Settings) -> None:
    data = settings.data
    if settings.folds > 1 and data.val_fraction is not None:
        raise UserError(
            f"folds={settings.folds} and data.val_fraction={data.val_fraction} both choose the "
            "validation rows. Give one of them."
        )
    if settings.loss == "mse" and settings.label_smoothing:
        raise UserError("label_smoothing goes with loss=cross_entropy only. Set label_smoothing=0.")
    if settings.devices > 1 and settings.optimizer.name == "LBFGS":
        raise UserError("optimizer=lbfgs cannot be split over processes. Use devices=1.")
    if settings.stopping.kind == "none" and settings.stopping != Stopping():
        raise UserError("stopping=none takes no settings. Use stopping=plateau.")
    uses_tensorboard = settings.logger and settings.logger.name == "TensorBoardLogger"
    if uses_tensorboard and not (find_spec("tensorboard") or find_spec("tensorboardX")):
        raise missing_extra("logger=tensorboard", "tensorboard")
    if isinstance(data.source, str):
        for name in vars(data).keys() - APPLIES[data.source]:
            if getattr(data, name) != getattr(Data, name):
                raise UserError(f"data.{name} does not apply to data={data.source}. Leave it out.")
