"""The identity of the run that a config describes."""

from dataclasses import asdict
from typing import Any

from briskfit.models.build import defaults_of, locate, nested_targets
from briskfit.runs.code import code_digest
from briskfit.runs.identity import Identity, flat_settings
from briskfit.settings import Component, Settings


def identify(
    config: dict[str, Any], data: str, device: str, extends: int | None = None
) -> Identity:
    """`data` is the digest of the data as it was read."""
    settings = flat_settings(config)
    trains = {key: one for key, one in config.items() if key != "logger"}
    if "_target_" not in config["data"]:  # what a function of the user's returned is in `data`
        del trains["data"]
    code = code_digest(map(locate, nested_targets(trains)))

    defaults = flat_settings(asdict(Settings(Component(""), Component(""))))
    defaults["module._target_"] = defaults["module.target"]
    for key, target in settings.items():
        if key.endswith("._target_"):
            defaults |= flat_settings({key.removesuffix("._target_"): defaults_of(target)})
    left = [
        key
        for key, value in settings.items()
        if type(defaults.get(key, ...)) is type(value) and defaults[key] == value
    ]
    return Identity(settings, data, code, device, extends, left)
