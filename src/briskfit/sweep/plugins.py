"""What Hydra's launchers and sweepers need to be told."""

import os
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override
from omegaconf import DictConfig, OmegaConf


def uses(node: DictConfig, plugin: str) -> bool:
    return f"hydra_{plugin}_" in node._target_


def default_overrides(hydra: DictConfig, typed: list[str], metric: str | None) -> list[str]:
    """Optuna seeks the best score, outlives failed trials, and replays a killed search."""
    if not uses(hydra.sweeper, "optuna"):
        return []
    defaults = {
        "direction": "minimize" if metric == "loss" else "maximize",
        "max_failure_rate": "1.0",
    }
    if hydra.sweeper.sampler.get("seed", 0) is None:
        defaults["sampler.seed"] = "0"
    lines = (f"hydra.sweeper.{key}={value}" for key, value in defaults.items())
    return [line for line in lines if not any(line.partition("=")[0] in one for one in typed)]


@contextmanager
def launcher_ready(launcher: DictConfig) -> Iterator[None]:
    """Without a cluster's address, start a Ray that keeps to this machine."""
    if launcher._target_.endswith(".RayLauncher") and not (
        launcher.ray.init.get("address") or os.environ.get("RAY_ADDRESS")
    ):
        with _local_ray(OmegaConf.to_container(launcher.ray.init, resolve=True)):
            yield
    else:
        yield


@contextmanager
def _local_ray(options: Any) -> Iterator[None]:
    on_loopback = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with env_override(on_loopback), tempfile.TemporaryDirectory() as home:
        import ray

        # Even with usage statistics off, Ray asks the metadata services of three clouds where it
        # is, unless its home folder holds this file. The workers get the real home back.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        own = options.setdefault("runtime_env", {}).setdefault("env_vars", {})
        own.setdefault("HOME", str(Path.home()))
        if "RAY_AUTH_TOKEN_PATH" not in os.environ:  # Ray makes its token in that home folder
            own.setdefault("RAY_AUTH_TOKEN_PATH", str(Path(home, ".ray", "auth_token")))
        quiet = {"include_dashboard": False, "logging_level": "error"}
        with env_override({"HOME": home, "PYTHONUSERBASE": site.getuserbase()}):
            ray.init(**quiet | options | {"address": "local"})
        try:
            yield
        finally:
            ray.shutdown()
