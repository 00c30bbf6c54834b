"""The Python interface. torch is imported only once the settings are known to be right."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from briskfit import progress, shell
from briskfit.config.imports import make_importable
from briskfit.errors import Interrupted, UserError
from briskfit.runs import format1
from briskfit.runs.folder import FINISHED, RunFolder

if TYPE_CHECKING:
    import pandas as pd

    from briskfit.inference.predictor import Model
    from briskfit.training.run import Ended, Request

PathLike = str | os.PathLike[str]


class Run:
    """A run folder: its `path`, and its result.json as `result`."""

    def __init__(self, path: PathLike) -> None:
        self.folder = RunFolder(RunFolder.open(path).path.absolute())
        self.path = self.folder.path
        self._result = self.folder.read_result()
        self.result: dict[str, Any] = self._result.to_plain()

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        from briskfit.reports.summary import summary

        return summary(self._result, self.path)

    def _repr_html_(self) -> str:
        from briskfit.reports.page import run_card

        return run_card(self.folder)

    @cached_property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_csv(self.folder.history)

    def evaluate(self, data: Any = None, trust: bool = False, part: str = "test") -> dict[str, Any]:
        """Scores, also for each class: on new labelled data, or the run's `test` or `val` rows."""
        from briskfit.reports.evaluation import stored_evaluation

        if data is None:
            return stored_evaluation(self.folder, part)[0]
        if part != "test":
            raise UserError("`part` chooses among the run's own rows. Give it or `data`, not both.")
        return load(self, trust).evaluate(data)


def train(
    *overrides: str, data: Any = None, config_dir: PathLike | None = None, quiet: bool = False
) -> Run:
    """Do what `briskfit train` does with these overrides.

    `data` is a DataFrame, or a pair of inputs and labels, in place of `data.path`.
    """
    from briskfit.config.compose import compose

    for override in overrides:
        if not isinstance(override, str):
            raise UserError('Settings are text, as in train("epochs=5"). Pass a table as data=...')
    if isinstance(data, str | os.PathLike):
        kind = "images" if Path(data).is_dir() else "table"
        overrides, data = (f"data={kind}", f"data.path={os.fspath(data)}", *overrides), None
    if data is not None:
        from briskfit.data.sources import are_pictures

        overrides = (f"data={'images' if are_pictures(data) else 'table'}", *overrides)
    config = compose(overrides, os.fspath(config_dir) if config_dir else None)
    make_importable(config_dir)
    with progress.muted(quiet), _as_keyboard_interrupt():
        return Run(train_config(config, shell.command("train", *overrides), data).folder.path)


def train_config(config: dict[str, Any], command: str, given: Any = None, **more: Any) -> "Ended":
    """`more` is the rest of a `Request`."""
    request = _request(config, command, given)._replace(**more)
    from briskfit.training.run import start

    return start(request)


def _request(config: dict[str, Any], command: str, given: Any) -> "Request":
    from briskfit.config.unpack import unpack, with_absolute_paths

    config = with_absolute_paths(config)
    settings = unpack(config)
    if given is not None and (
        settings.data.path or settings.data.source not in ("table", "images")
    ):
        raise UserError("The data was given twice: as data=... and in the settings. Give one.")
    from briskfit.data.sources import load_dataset
    from briskfit.training.run import Request

    return Request(settings, config, command, partial(load_dataset, given=given))


def resume(
    run: PathLike,
    *overrides: str,
    data: Any = None,
    config_dir: PathLike | None = None,
    quiet: bool = False,
) -> Run:
    """Continue or extend a run. One that was trained on data in memory needs that `data` again."""
    make_importable(config_dir)
    with progress.muted(quiet), _as_keyboard_interrupt():
        return resume_folder(RunFolder.open(run), overrides, data)


def resume_folder(folder: RunFolder, overrides: Sequence[str], given: Any = None) -> Run:
    from briskfit.config.compose import LENGTH, amend
    from briskfit.config.overrides import split

    result, config = folder.read_result(), folder.read_config()
    config = amend(config if "callbacks" in config else format1.migrated(config), overrides)
    new_length = any(split(override).key in LENGTH for override in overrides)
    if result.is_finished and not new_length:
        progress.note(f"{FINISHED} To extend it, add a larger epochs=N.")
        return Run(folder.path)
    if config["data"].get("source") in ("table", "images") and given is None:
        if (path := config["data"].get("path")) is None:
            raise UserError(
                "This run was trained on data in memory. In Python, repeat that briskfit.train "
                "call, or call briskfit.resume(run, data=...)."
            )
        if not Path(path).expanduser().exists():
            raise UserError(
                f"The data is no longer at {path}. Say where it is: "
                f"{folder.resume_command} data.path=..."
            )
    from briskfit.training.resuming import resume

    request = _request(config, shell.command("resume", str(folder.path), *overrides), given)
    return Run(resume(folder, request, new_length).path)


@contextmanager
def _as_keyboard_interrupt() -> Iterator[None]:
    """Ctrl-C should end a notebook's cell, not its kernel."""
    try:
        yield
    except Interrupted as interruption:
        if interruption.signum == signal.SIGINT:
            raise KeyboardInterrupt(interruption.advice) from None
        raise


def load(path: PathLike, trust: bool = False, positive: Any = None, **reading: Any) -> "Model":
    """The model of a run folder, or of a model file alone.

    `trust` allows importing a model class of your own that the file names. `positive` is the class
    that a threshold is for, by default the rarer of two. `reading` is `header`, `decimal`,
    `day_first` and `sheet`, for tables that could be read two ways.
    """
    from briskfit.inference.model_file import load_model
    from briskfit.inference.predictor import Model

    path = Path(path).expanduser()
    model = Model(load_model(path, trust), positive, **reading)
    if model.positive is None and len(model.classes) == 2:
        model.positive = _rarer_held_out(RunFolder(path if path.is_dir() else path.parent), path)
    return model


def _rarer_held_out(folder: RunFolder, loaded: Path) -> int | None:
    """A model file of format 1 does not say which class is rarer, but its run's rows do."""
    from briskfit.runs.held_out import HeldOut

    if loaded not in (folder.path, folder.model) or not folder.held_out.is_file():
        return None
    labels = HeldOut.load(folder.held_out).labels
    return int((labels == 1).sum() <= (labels == 0).sum()) if len(labels) else None


def compare(
    folder: PathLike = "runs", all_tests: bool = False, metric: str | None = None
) -> list[dict[str, Any]]:
    """The runs in a folder, best first, as `briskfit compare --json` gives them."""
    from briskfit.reports.leaderboard import Leaderboard

    return Leaderboard.of_folder(Path(folder), metric).records(all_tests)


def report(
    run_or_folder: PathLike,
    output: PathLike | None = None,
    trust: bool = False,
    force: bool = False,
) -> Path:
    """Write the HTML report of a run or of a folder of runs, and return its path."""
    from briskfit.reports.page import write_report

    return write_report(
        Path(run_or_folder).expanduser(),
        Path(output).expanduser() if output else None,
        trust,
        force,
    )
