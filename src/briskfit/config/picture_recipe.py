"""Which recipe suits a user's pictures."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from briskfit.config.unpack import with_absolute_paths
from briskfit.settings import Data

_FINDING = ("path", "test_path", "labels", "target", "level", "test_fraction")
# The overrides whose values may change the choice.
DECIDING = (*(f"data.{key}" for key in (*_FINDING, "size")), "model.stages")
_OF_PRETRAINED = ("model.name", "model.weights", "model.stages", "model.size", "model.crop")
_OF_RESNET = ("model.width", "model.depth", "model.stem", "model._target_")


class Choice(NamedTuple):
    recipe: str
    can_fold: bool = True


def choose(data: Mapping[str, Any], overrides: list[str]) -> Choice:
    """`data` is the config of the data, before the `overrides`.

    What the user says of the model decides. Otherwise photographs get a pretrained network.
    """
    usual = data["recipe"]
    if data.get("source") in ("iris", "table"):
        return Choice(usual)
    chosen = _values(overrides)
    is_pretrained = chosen.get("model") == "pretrained" or (
        not chosen.get("model") and any(key in chosen for key in _OF_PRETRAINED)
    )
    is_other = not is_pretrained and any(key in chosen for key in ("model", *_OF_RESNET))
    are_photographs = bring_validation = False
    if data.get("source") == "images" and not is_other:
        from briskfit.data.pictures.photographs import LEAST_SIDE, look_at

        data = {key: chosen.get(f"data.{key}", data.get(key)) for key in (*_FINDING, "size")}
        data = with_absolute_paths({"data": data})["data"]
        size = data.pop("size")
        are_photographs, bring_validation = look_at(Data("images", **data))
        are_photographs &= usual == "images" and not (type(size) is int and size < LEAST_SIDE)
    if not (is_pretrained or are_photographs):
        return Choice(usual, not bring_validation)
    # Features that are computed once cannot follow pictures that change.
    augments = chosen.get("augmentation", "none") != "none" or any(
        key.startswith("augmentation.") for key in chosen
    )
    tunes = chosen.get("model.stages", augments) not in (0, False)
    return Choice("photos_finetune" if tunes else "photos", not bring_validation)


def _values(overrides: list[str]) -> dict[str, Any]:
    """A swept key has None here. Each job of the sweep chooses for itself."""
    try:
        parsed = OverridesParser.create().parse_overrides(overrides)
    except HydraException:  # composing explains it
        return {}
    return {one.key_or_group: None if one.is_sweep_override() else one.value() for one in parsed}
