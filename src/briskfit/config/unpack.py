"""From a plain config to typed `Settings`. A setting is applied or refused, never ignored."""

import os
from dataclasses import MISSING, asdict, fields, is_dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from briskfit.config.checks import check_together, no_such_setting
from briskfit.errors import UserError, did_you_mean, suggestion
from briskfit.settings import PLATEAU, Component, Settings, Stopping
from briskfit.settings.data import PATHS

_hints = cache(lambda kind: get_type_hints(kind, include_extras=True))
_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_REFUSED = object()
_PRECISIONS = {  # as Lightning spells them
    **dict.fromkeys(("32", "32-true"), "float32"),
    **dict.fromkeys(("bf16", "bf16-mixed"), "bfloat16"),
    "16": "16-mixed",
}
_FOR_HYDRA = ("_target_", "_partial_", "_convert_")


def unpack(config: dict[str, Any]) -> Settings:
    settings: Settings = _with_plateau(_section(Settings, _regular(config), ""))
    check_together(settings)
    return settings


def _regular(config: dict[str, Any]) -> dict[str, Any]:
    """Each thing under the one key, and in the one spelling, that `Settings` has for it."""
    config = dict(config)
    if isinstance(choice := config.get("trainer"), str):
        raise UserError(f"trainer={choice}: use accelerator, devices, or +trainer.NAME=VALUE.")
    if "_target_" in (config.get("data") or {}):
        config["datamodule"] = config.pop("data")
    if str(config.get("precision")) in _PRECISIONS:
        config["precision"] = _PRECISIONS[str(config["precision"])]
    for group in ("callbacks", "metrics"):  # null takes an entry out
        if isinstance(entries := config.get(group) or {}, dict):
            config[group] = {name: one for name, one in entries.items() if one is not None}
    return config


def _with_plateau(settings: Settings) -> Settings:
    """`stopping` holds the plateau callback's settings, and either one brings the other."""
    listed = {name: one for name, one in settings.callbacks.items() if one.target == PLATEAU}
    if not listed and settings.stopping.kind == "none":
        return settings
    name, callback = next(iter(listed.items()), ("plateau", Component(PLATEAU)))
    rule = asdict(settings.stopping) | {"kind": "plateau"} | callback.arguments
    return replace(
        settings,
        stopping=_section(Stopping, rule, f"callbacks.{name}."),
        callbacks=settings.callbacks | {name: callback},
    )


def with_absolute_paths(config: dict[str, Any]) -> dict[str, Any]:
    """So that `resume` finds the data from any working folder."""
    data = config.get("data")
    if not isinstance(data, dict) or "_target_" in data:
        return config
    paths = {
        key: _absolute(data[key]) for key in PATHS if data.get(key) and isinstance(data[key], str)
    }
    model = config.get("model")
    if (
        isinstance(model, dict)
        and model.get("_target_") == "briskfit.models.Pretrained"
        and isinstance(model.get("weights"), str)
    ):
        config = config | {"model": model | {"weights": _absolute(model["weights"])}}
    return config | {"data": data | paths}


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111


def _section(kind: Any, values: dict[str, Any], prefix: str) -> Any:
    hints = _hints(kind)
    for key in values:
        if key not in hints:
            raise UserError(f"{prefix}{key}: {no_such_setting(key, suggestion(key, hints))}")
    for field in fields(kind):
        if field.name not in values and field.default is field.default_factory is MISSING:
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
    if option is Any:
        return value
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
        return Component(value["_target_"], {k: v for k, v in value.items() if k not in _FOR_HYDRA})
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
    if option is Component:
        return "a class of your own, named by its _target_"
    return "null" if option is NoneType else _WORDS.get(option, "chosen from its config group")
