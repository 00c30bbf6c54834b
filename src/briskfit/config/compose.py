"""A job's config, from overrides or from a stored run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf

from briskfit.config.loader import PRIMARY, Compositions, RecipeLoader, plain_config
from briskfit.config.overrides import protect, split
from briskfit.errors import UserError, did_you_mean
from briskfit.settings.data import PATHS

LENGTH = ("epochs", "max_steps")
_ON_RESUME = (
    *LENGTH,
    "accelerator",
    "devices",
    "cuda_graphs",
    "model.weights",
    *(f"data.{key}" for key in PATHS),
)
_MOST_KEPT = 32
_composed: Compositions = {}


def compose(overrides: Sequence[str], config_dir: str | None = None) -> dict[str, Any]:
    """Leaves Hydra's global state alone, so it works inside another Hydra application."""
    if not OmegaConf.has_resolver("now"):
        setup_globals()
    lines = [protect(override) for override in overrides]
    loader = RecipeLoader(config_dir)
    anew = partial(loader.load_configuration, PRIMARY, lines, RunMode.RUN)
    if config_dir or any(split(line).key.startswith("hydra") for line in lines):
        return plain_config(anew())  # a user's files may have been edited
    config = plain_config(loader.shared(lines, anew, _composed))
    if config.get("data", {}).get("source") == "images" or len(_composed) > _MOST_KEPT:
        _composed.clear()  # the pictures choose their recipe, and may change
    return config


def amend(config: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """A stored config with those overrides that a run can take on the way."""
    config = config | {group: dict(config[group]) for group in ("data", "model")}
    for override in map(protect, overrides):
        key = split(override).key
        if key not in _ON_RESUME:
            raise UserError(
                f"{key} cannot be changed on resume; only {', '.join(_ON_RESUME)} can. "
                + (did_you_mean(key, _ON_RESUME) or "For another setting, start a new run.")
            )
        try:
            parsed = OverridesParser.create().parse_override(override).value()
            value = OmegaConf.create({"value": parsed}).value
        except (HydraException, ValueError) as error:
            raise UserError(f"{override}: that is no single value.") from error
        group, _, name = key.rpartition(".")
        (config[group] if group else config)[name] = value
    return config
