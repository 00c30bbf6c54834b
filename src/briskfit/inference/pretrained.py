"""From `model=pretrained` to its network, the pictures that it takes and its blueprint."""

from dataclasses import replace
from hashlib import file_digest
from typing import Any

import torch

from briskfit import draws
from briskfit.data.pictures.look import Framed
from briskfit.errors import UserError
from briskfit.inference.blueprint import Blueprint
from briskfit.models.build import PRETRAINED, construct, defaults_of, without_weights
from briskfit.models.pretrained import Trunk
from briskfit.models.weights import licence, weights_config, weights_file
from briskfit.settings import Augmentation, Component, Settings

_OF_THE_TRUNK = ("name", "weights", "size", "crop")
_SIZES = range(16, 1025)
_NO_PICTURES = (
    "model=pretrained takes pictures, and this is a table. Use model=mlp, or data=images."
)


def with_trunk(settings: Settings) -> tuple[Settings, Trunk | None]:
    """The settings with all that the weights decide filled in, and the network if there is one."""
    if settings.model.target != PRETRAINED:
        return settings, None
    given = defaults_of(PRETRAINED) | settings.model.arguments
    given["size"] = given["size"] or settings.data.size
    _check(settings, given)
    trunk = _tried_trunk(given)
    config = weights_config(given["name"])
    frame = {"size": trunk.side, "cuts": config.crop_mode != "squash"}
    data = Framed(**vars(settings.data) | frame, resampling=config.interpolation)
    model = Component(PRETRAINED, given | trunk.arguments)
    return replace(settings, model=model, data=data), trunk


def _tried_trunk(given: dict[str, Any]) -> Trunk:
    try:
        with draws.seeded(0), torch.no_grad():
            trunk = Trunk(*(given[key] for key in _OF_THE_TRUNK))
            trunk(torch.zeros(1, 3, trunk.side, trunk.side))
    except (RuntimeError, AssertionError, ValueError) as error:
        raise UserError(
            f"{given['name']} cannot take pictures of size {given['size']}: {error}"
        ) from error
    return trunk


def _check(settings: Settings, given: dict[str, Any]) -> None:
    size, crop = given["size"], given["crop"]
    if settings.data.source in ("iris", "table"):
        raise UserError(_NO_PICTURES)
    if settings.data.size not in (None, size):
        raise UserError("data.size and model.size both set the pictures' size. Give one of them.")
    if size is not None and not (type(size) is int and size in _SIZES):
        raise UserError(f"A pretrained network takes a size from 16 to 1,024, not {size}.")
    if crop is not None and not (type(crop) in (int, float) and 0.25 <= crop <= 1):
        raise UserError(f"model.crop={crop}: it must be a number from 0.25 to 1.")
    if not isinstance(given["weights"], bool | str):
        raise UserError("model.weights must be true, to download them, or the path of a file.")
    if not given["stages"] and settings.augmentation != Augmentation():
        raise UserError(
            "A frozen network sees each photo once, so it cannot be augmented. Use "
            "augmentation=none, or experiment=photos_finetune."
        )
    if unknown := given.keys() - defaults_of(PRETRAINED).keys():
        construct("model", Component(PRETRAINED, dict.fromkeys(unknown)))  # which names the nearest


def on_trunk(blueprint: Blueprint, trunk: Trunk) -> Blueprint:
    """If the network stays frozen, the members are only heads, and share it."""
    if not blueprint.schema.picture_shape:
        raise UserError(_NO_PICTURES)
    given = blueprint.model.arguments
    if given["stages"]:
        return replace(blueprint, model=without_weights(blueprint.model), normalize=False)
    head = {"hidden": given["hidden"], "input_dropout": given["dropout"]}
    model = Component("briskfit.models.MLP", head)
    return replace(blueprint, model=model, trunk=trunk.arguments, features=trunk.width)


def by_content(config: dict[str, Any]) -> dict[str, Any]:
    """`config` as it names a run: a file of weights counts by what it holds, not where it is."""
    model = config["model"]
    if model.get("_target_") != PRETRAINED or not isinstance(model.get("weights"), str):
        return config
    with weights_file("", model["weights"]).open("rb") as file:
        return config | {"model": model | {"weights": file_digest(file, "sha256").hexdigest()[:16]}}


def announcement(model: Component) -> str:
    name, weights = model.arguments["name"], model.arguments["weights"]
    source = f"from {weights}" if weights else "untrained"
    if weights is True:
        source = f"{weights_file(name, True).stat().st_size / 1e6:,.0f} MB, {licence(name)}"
    recipe = "photos_finetune" if model.arguments["stages"] else "photos"
    return (
        f"For photographs, {recipe} starts from the pretrained network {name} ({source}). "
        "To train from nothing, add experiment=images."
    )
