"""Which recipe suits the pictures, and the model that was chosen for them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from briskfit.config.unpack import with_absolute_paths
from briskfit.settings import Data

# The keys of `data` that say which pictures there are. A value of another type is refused later.
_FINDING: dict[str, Any] = {
    **dict.fromkeys(("path", "test_path", "labels", "target"), str),
    **{"level": int, "size": int, "test_fraction": int | float},
}
# The overrides whose values may change the choice.
DECIDING = (*(f"data.{key}" for key in _FINDING), "model.stages")
_OF_PRETRAINED = ("model.name", "model.weights", "model.stages", "model.size", "model.crop")
_OF_OTHERS = ("model.width", "model.depth", "model.stem", "model._target_")
_OF_ONE_NETWORK = ("mnist_fast", "fashion_fast")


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
    is_named = chosen.get("model") == "pretrained"
    if not is_named and "model" in chosen and usual in _OF_ONE_NETWORK:
        return Choice("any_model")
    if not is_named and (chosen.get("model") or chosen.keys() & _OF_OTHERS):
        return Choice(usual)
    are_photographs, can_fold = _look(data, chosen)
    suits = usual == "images" and (are_photographs or chosen.keys() & _OF_PRETRAINED)
    if not (is_named or suits):
        return Choice(usual, can_fold)
    # Features that are computed once cannot follow pictures that change.
    augments = chosen.get("augmentation", "none") != "none" or any(
        key.startswith("augmentation.") for key in chosen
    )
    tunes = chosen.get("model.stages", augments) not in (0, False)
    return Choice("photos_finetune" if tunes else "photos", can_fold)


def _look(data: Mapping[str, Any], chosen: dict[str, Any]) -> tuple[bool, bool]:
    """Whether the pictures are photographs, and whether their validation rows are left open."""
    if data.get("source") != "images":
        return False, True
    from briskfit.data.pictures.photographs import LEAST_SIDE, look_at

    given = {key: chosen.get(f"data.{key}", data.get(key)) for key in _FINDING}
    given = {key: value for key, value in given.items() if isinstance(value, _FINDING[key])}
    seen = look_at(Data("images", **with_absolute_paths({"data": given})["data"]))
    is_shrunk = (given.get("size") or LEAST_SIDE) < LEAST_SIDE
    is_split = seen.bring_validation or data.get("val_fraction") is not None
    return seen.are_photographs and not is_shrunk, not is_split


def _values(overrides: list[str]) -> dict[str, Any]:
    """A swept key has None here. Each job of the sweep chooses for itself."""
    try:
        parsed = OverridesParser.create().parse_overrides(overrides)
    except HydraException:  # composing explains it
        return {}
    return {one.key_or_group: None if one.is_sweep_override() else one.value() for one in parsed}
