"""Hydra's config loader, taught about recipes."""

import os
import pickle
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from briskfit.config import picture_recipe
from briskfit.config.checks import no_such_setting
from briskfit.config.overrides import column_name, split, unquoted
from briskfit.errors import UserError, did_you_mean, missing_extra, suggestion
from briskfit.settings import Data
from briskfit.settings.data import APPLIES

PRIMARY = "train"
Compositions = dict[tuple[str, ...], bytes]
_EXTRAS = ("joblib", "ray", "submitit", "optuna")
# What a recipe set that no longer holds once the user has chosen the key on the left.
_DROPS = {
    "model": ("model", "epochs", "precision"),
    "data": ("data",),
    "optimizer": ("optimizer",),
    "loss": ("loss", "label_smoothing"),
    "schedule": ("schedule",),
    "augmentation": ("augmentation",),
    "stopping": ("stopping",),
    "logger": ("logger",),
    "accelerator": ("accelerator",),
    "folds": ("data.val_fraction",),
    "data.val_fraction": ("folds",),
}
# Groups whose own choices name no class, so that naming one takes the place of the choice.
_REPLACED = {f"{group}._target_": group for group in ("loss", "schedule", "augmentation", "data")}


class RecipeLoader(ConfigLoaderImpl):
    """Adds three rules to composition, and turns Hydra's errors into ours.

    - Without an `experiment`, the data brings its own, named by its `recipe` key.
      Photographs bring another than small or grey pictures do.
    - Choosing from a group drops what the recipe had set for that group.
    - In a sweep, a recipe that trains on all rows holds out validation rows after all.
    """

    def __init__(self, config_dir: str | None = None, config_path: str | None = None) -> None:
        if not version.base_at_least("1.2"):
            version.setbase("1.3")
        search_path = create_config_search_path("pkg://briskfit.conf")
        for folder, before in ((config_path, "main"), (config_dir, "schema")):
            if folder is not None:
                if not os.path.isdir(folder):  # noqa: PTH112
                    raise UserError(f"The config folder {folder} does not exist.")
                url = f"file://{os.path.abspath(folder)}"  # noqa: PTH100
                search_path.prepend("command-line", url, SearchPathQuery(provider=before))
        super().__init__(search_path)
        self.is_sweep = False
        self.holds_out = False  # whether the third rule has applied
        self._swept: set[str] = set()
        self._dropped: list[str] = []
        self._replaced: list[str] = []
        self._composed: Compositions = {}

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        *args: Any,
        **kwargs: Any,
    ) -> DictConfig:
        chosen = {key: value for _, key, value in map(split, overrides)}
        if run_mode == RunMode.MULTIRUN:
            self._swept = {key for key, value in chosen.items() if "," in (value or "")}
        self._replaced = [_REPLACED[key] for key in chosen if key in _REPLACED]
        self._dropped = [path for key in (*chosen, *self._replaced) for path in _DROPS.get(key, ())]
        if chosen.get("loss") == "cross_entropy":
            self._dropped.remove("label_smoothing")
        has_recipe = config_name == PRIMARY and "data._target_" not in chosen
        recipe = self._recipe(chosen, overrides) if has_recipe else []
        try:
            config = super().load_configuration(
                config_name, recipe + overrides, run_mode, *args, **kwargs
            )
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            raise self._explained(error, config_name, overrides) from error
        config.hydra.overrides.task = config.hydra.overrides.task[len(recipe) :]
        return config

    def _recipe(self, chosen: dict[str, str | None], overrides: list[str]) -> list[str]:
        """The override that brings the data's recipe, if the user named none."""
        named = chosen.get("experiment") or ""
        if named and not named.startswith("photos"):
            return []
        if is_pretrained := chosen.get("model") == "pretrained":  # the recipe was made for it
            self._dropped = [path for path in self._dropped if path not in _DROPS["model"]]
        usual = "images" if named or is_pretrained else "iris"
        data: Any = self.repository.load_config(f"data/{unquoted(chosen.get('data') or usual)}")
        if not (data and data.config.get("recipe")):
            return []
        choice = picture_recipe.choose(data.config, overrides)
        self._dropped += [] if choice.can_fold else ["folds"]
        if "experiment" in chosen:
            return []
        self._dropped = [path for path in self._dropped if path != "data"]
        return [f"experiment={choice.recipe}"]

    def _load_single_config(self, default: Any, repo: Any) -> Any:
        loaded: Any = super()._load_single_config(default, repo)
        group = default.config_path.partition("/")[0]
        if group in self._replaced:
            if OmegaConf.select(loaded.config, f"{group}._target_") is None:
                loaded.config[group] = {}
        elif default.config_path.startswith("experiment/"):
            dropped = self._dropped
            if self.is_sweep and OmegaConf.select(loaded.config, "data.val_fraction") == 0:
                self.holds_out |= not {"data", "data.val_fraction"} & set(dropped)
                dropped = [*dropped, "data.val_fraction"]
            for path in dropped:
                parent, _, key = path.rpartition(".")
                (loaded.config.get(parent, {}) if parent else loaded.config).pop(key, None)
        return loaded

    def load_sweep_config(
        self, master_config: DictConfig, sweep_overrides: list[str]
    ) -> DictConfig:
        anew = partial(super().load_sweep_config, master_config, sweep_overrides)
        config = self.shared(sweep_overrides, anew, self._composed)
        config.hydra.overrides.task = sweep_overrides
        config.hydra.job.override_dirname = ",".join(sorted(sweep_overrides))
        return config

    def shared(
        self, overrides: list[str], anew: Callable[[], DictConfig], composed: Compositions
    ) -> DictConfig:
        """Composing takes longer than a small job trains, so jobs that differ only in plain values
        share one composition."""
        plain = [line for line in overrides if self._is_plain(line)]
        key = (
            *(line for line in overrides if line not in plain),
            *(split(one).key for one in plain),
        )
        if key not in composed:
            composed[key] = pickle.dumps(config := anew())
            return config
        config = pickle.loads(composed[key])  # a copy, several times quicker than deepcopy
        try:
            self._apply_overrides_to_config(OverridesParser.create().parse_overrides(plain), config)
        except (HydraException, OmegaConfBaseException, ValueError):
            return anew()  # which explains it
        return config

    def _is_plain(self, override: str) -> bool:
        prefix, key, value = split(override)
        is_choice = key in picture_recipe.DECIDING or self.repository.group_exists(key)
        return not (prefix or "{" in str(value) or "@" in key or is_choice)

    def _explained(
        self, error: Exception, config_name: str | None, overrides: list[str]
    ) -> UserError:
        """Name the override at fault, and the nearest right one."""
        for _, key, value in map(split, overrides):
            options = self.get_group_options(key) if self.repository.group_exists(key) else []
            for choice in (value or "").split(",") if options else ():
                if isinstance(error, MissingConfigException) and unquoted(choice) not in options:
                    advice = suggestion(choice, options)
                    if key.startswith("hydra/") and (extra := choice.partition("_")[0]) in _EXTRAS:
                        return missing_extra(f"{key}={choice}", extra)
                    if key == "data" and ("." in choice or os.path.exists(choice)):  # noqa: PTH110
                        advice = f"Use data=table data.path={choice}, or data=images for pictures."
                    return UserError(f"{key}={choice}: there is no such {key}. {advice}")
            if isinstance(error, ConfigCompositionException) and f"override '{key}'" in str(error):
                others = [line for line in overrides if split(line).key in (*_DROPS, "experiment")]
                others = [line.partition(",")[0] for line in others if split(line).key != key]
                config = self.load_configuration(config_name, others, RunMode.RUN)
                advice = self._nearest_key(key, value, config)
                return UserError(f"{key}={unquoted(value or '')}: {advice}")
        lines = [line for line in str(error.__cause__ or error).splitlines() if line.strip()]
        if "Ambiguous value" in str(error) or "requires --multirun" in str(error):
            lines = [lines[0] + ". To try each value, add -m. For a list, write key=[a,b]."]
        return UserError("\n".join([getattr(error, "override", ""), *lines[:4]]).strip())

    def _nearest_key(self, key: str, value: str | None, config: DictConfig) -> str:
        plain = OmegaConf.to_container(config)
        keys = ["experiment", *(one for one in _keys(plain, "") if one != "data.recipe")]
        group, _, leaf = key.rpartition(".")
        if group.partition(".")[0] in ("trainer", "callbacks", "metrics") and key not in keys:
            return no_such_setting(key, "")
        if group and (key in keys or group in self._swept):
            return (
                f"not every {group} of this sweep has that setting. Sweep them apart, into one "
                "runs_dir, and `briskfit compare` that."
            )
        if same_leaf := [
            one
            for one in keys
            if one.rpartition(".")[2] == leaf != "_target_" and "hydra" not in one and one != key
        ]:
            return f"there is no such setting. Did you mean {same_leaf[0]}?"
        own = [one for one in keys if one.rpartition(".")[0] == group and not one.endswith("_")]
        advice = suggestion(key, own or [one for one in keys if not one.startswith("hydra")])
        if group == "data" and hasattr(Data(), leaf) and "data.source" in keys:
            owners = " or ".join(
                f"data={name}" for name in reversed(APPLIES) if leaf in APPLIES[name]
            )
            lack = f"data={config.data.source} has none."
            return f"{lack} For it, add {owners}." if owners else lack
        if f"{group}._target_" in keys and not did_you_mean(key, own):
            advice += f" Any other argument of its class takes a plus: +{key}={value}."
        return no_such_setting(key, advice)


def _keys(node: Any, prefix: str) -> Iterable[str]:
    for key, value in node.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")


def plain_config(config: DictConfig) -> dict[str, Any]:
    """The job's own part of a config, resolved."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        plain: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    if isinstance(plain.get("data"), dict):
        plain["data"].pop("recipe", None)
        if isinstance(kinds := plain["data"].get("kinds"), dict):
            plain["data"]["kinds"] = {column_name(str(key)): kind for key, kind in kinds.items()}
    return plain
