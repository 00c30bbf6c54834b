"""`train` and `resume`."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig

from briskfit import api, progress, shell
from briskfit.cli.arguments import COMMANDS
from briskfit.config.loader import PRIMARY, RecipeLoader, plain_config
from briskfit.config.overrides import protect
from briskfit.errors import Interrupted, UserError
from briskfit.reports.summary import summary
from briskfit.runs.folder import RunFolder


def train(options: argparse.Namespace) -> int:
    loader = RecipeLoader(options.config_dir, options.config_path)
    hydra = Hydra("briskfit", loader)
    GlobalHydra.instance().clear()
    GlobalHydra.instance().initialize(hydra)
    name = options.config_name
    if options.shell_completion:
        return _complete(hydra, options)
    is_sweep = options.multirun or "hydra.mode=MULTIRUN" in options.overrides
    overrides = [protect(override, is_sweep) for override in options.overrides]
    if options.hydra_help:
        hydra.hydra_help(name, get_args_parser(), options)
    elif options.info:
        hydra.show_info(options.info, name, overrides)
    elif options.cfg:
        loader.is_sweep = is_sweep
        hydra.show_cfg(name, overrides, options.cfg, options.package, options.resolve)
    elif options.resolve or options.package:
        raise UserError("--resolve and --package go with --cfg job.")
    elif is_sweep or (
        (name != PRIMARY or options.config_dir)
        and hydra.get_mode(name, overrides) == RunMode.MULTIRUN
    ):
        return _on_first_rank(partial(_sweep, loader, overrides, options))
    else:
        return _on_first_rank(partial(_single, hydra, overrides, options))
    return 0


def resume(options: argparse.Namespace) -> int:
    folder = RunFolder.open(options.run)
    return _on_first_rank(lambda: _show(api.resume_folder(folder, options.overrides)))


def _flags(options: argparse.Namespace) -> list[str]:
    given = {"--config-dir": options.config_dir, "--config-path": options.config_path}
    given["--config-name"] = options.config_name if options.config_name != PRIMARY else None
    return [word for flag, value in given.items() if value for word in (flag, value)]


def _single(hydra: Hydra, overrides: list[str], options: argparse.Namespace) -> int:
    command = shell.command("train", *_flags(options), *options.overrides)

    def task(config: DictConfig) -> api.Run | Exception:
        try:
            return api.Run(api.train_config(plain_config(config), command).folder.path)
        except Exception as error:  # raised here, Hydra would add a line of its own
            return error

    try:
        outcome = hydra.run(options.config_name, task, overrides).return_value
    except Interrupted as interruption:
        if interruption.advice and options.config_dir:
            interruption.advice += f" {shell.join('--config-dir', options.config_dir)}"
        raise
    if isinstance(outcome, Exception):
        raise outcome
    return _show(outcome)


def _show(run: api.Run) -> int:
    path = run.path.relative_to(Path.cwd()) if run.path.is_relative_to(Path.cwd()) else run.path
    print(progress.printable(summary(run.folder.read_result(), path)))
    return 0


def _sweep(loader: RecipeLoader, overrides: list[str], options: argparse.Namespace) -> int:
    from briskfit.reports.leaderboard import Leaderboard
    from briskfit.reports.listing import as_text
    from briskfit.sweep.driver import run_sweep

    try:
        outcomes = run_sweep(
            loader, options.config_name, overrides, _flags(options), options.import_paths
        )
    except Interrupted as interruption:
        interruption.advice = ""  # the sweep's own command continues it, not one job's
        raise
    if outcomes and all(outcome.refused for outcome in outcomes):
        raise UserError(
            "Every job was refused. Under -m a comma splits a value, unless the value has quotes "
            """of its own: 'data.path="a, b.csv"'."""
        )
    folders = dict.fromkeys(outcome.folder for outcome in outcomes if outcome.folder)
    if folders:
        print(progress.printable(as_text(Leaderboard(RunFolder(Path(path)) for path in folders))))
    failed = [outcome for outcome in outcomes if outcome.error]
    if failed:
        names = "".join(f"\n  {' '.join(outcome.overrides)}" for outcome in failed[:10])
        progress.note(
            f"{len(failed)} of {len(outcomes)} jobs failed; the same command retries them:{names}"
        )
    return int(bool(failed))


def _on_first_rank(command: Callable[[], int]) -> int:
    """torchrun starts the command in every process. All but the first only help it to train."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["WORLD_SIZE"] == "1":
        return command()
    from briskfit.training.devices import other_rank, ranks

    with ranks.joined():
        if os.environ["RANK"] != "0":
            other_rank.serve()
            return 0
        code = command()
        ranks.share(None)
        return code


def _complete(hydra: Hydra, options: argparse.Namespace) -> int:
    """Hydra completes `train`'s settings, but knows nothing of commands."""
    if any(word.startswith("query=") for word in options.overrides):
        program, _, line = os.environ.get("COMP_LINE", "").lstrip().partition(" ")
        command, space, rest = line.lstrip().partition(" ")
        if command != "train" or not space:
            print(" ".join(name for name in COMMANDS if not space and name.startswith(command)))
            return 0
        os.environ["COMP_LINE"] = f"{program} {rest}"
    try:
        hydra.shell_completion(options.config_name, options.overrides)
    except ValueError as error:
        raise UserError(f"{error}. Try: briskfit train -sc install=bash") from error
    return 0
