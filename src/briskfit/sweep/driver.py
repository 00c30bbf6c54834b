"""Run a sweep, and report each job as it ends."""

import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig

from briskfit import files, progress
from briskfit.config.loader import RecipeLoader
from briskfit.config.overrides import quoted, split
from briskfit.errors import UserError
from briskfit.runs.code import digest
from briskfit.sweep import plugins
from briskfit.sweep.job import Outcome, SweepJob, data_shelf

_POLL_SECONDS = 0.2


def run_sweep(
    loader: RecipeLoader,
    config_name: str,
    overrides: list[str],
    options: list[str],
    import_paths: tuple[str, ...],
) -> list[Outcome]:
    loader.is_sweep = True
    master = loader.load_configuration(config_name, overrides, RunMode.MULTIRUN)
    mailbox = _new_mailbox(Path(master.runs_dir).expanduser().absolute() / ".sweeps")
    own = [
        "hydra.mode=MULTIRUN",
        *plugins.default_overrides(master.hydra, overrides, master.get("metric")),
    ]
    if not any(split(line).key == "hydra.sweep.dir" for line in overrides):
        own.append(f"hydra.sweep.dir={quoted(str(mailbox))}")
    is_fresh = any(split(line).key == "fresh" for line in overrides) or master.fresh is True
    mark = mailbox.with_name(f"fresh-{digest(config_name, sorted(overrides), options)[:16]}")
    if is_fresh and not mark.exists():  # it stays if the sweep is killed, and names its runs
        files.write(mark, mailbox.name)
    job = SweepJob(
        *(mailbox, tuple(options), Path.cwd(), import_paths, os.getpid()),
        is_joblib=plugins.uses(master.hydra.launcher, "joblib"),
        fresh_sweep=mark.read_text() if is_fresh else None,
    )
    watcher = _Watcher(mailbox, loader, master)
    keeps_logs = plugins.uses(master.hydra.launcher, "submitit")
    try:
        with plugins.launcher_ready(master.hydra.launcher), watcher.watching():
            Hydra("briskfit", loader).multirun(config_name, job, overrides + own)
    except HydraException as error:
        raise UserError(str(error.__cause__ or error)) from error
    except ValueError:  # Optuna's, when it looks for the best of no completed trials
        if not watcher.outcomes or any(outcome.score for outcome in watcher.outcomes.values()):
            raise
        progress.note("No trial has a validation score, so the search has no best one.")
        mark.unlink(missing_ok=True)
    else:
        mark.unlink(missing_ok=True)
    finally:
        data_shelf.cache_clear()
        if not keeps_logs:
            shutil.rmtree(mailbox, ignore_errors=True)
            with suppress(OSError):
                mailbox.parent.rmdir()
    return sorted(watcher.outcomes.values(), key=lambda outcome: outcome.number)


def _new_mailbox(parent: Path) -> Path:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
    except OSError as error:
        raise UserError(f"Cannot write to {parent.parent}: {error.strerror}.") from error


class _Watcher:
    """Prints a line for each outcome that arrives, and each of the jobs' notes once."""

    def __init__(self, mailbox: Path, loader: RecipeLoader, master: DictConfig) -> None:
        self.mailbox, self.loader = mailbox, loader
        self.outcomes: dict[str, Outcome] = {}
        self.said: set[str] = set()
        sweeper = master.hydra.sweeper
        lines = [f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()]
        parsed = OverridesParser.create(loader).parse_overrides(
            [*lines, *master.hydra.overrides.task]
        )
        self.swept = {one.key_or_group for one in parsed if one.is_sweep_override()}
        self.total = sweeper.get("n_trials", "?")
        if sweeper._target_.endswith(".BasicSweeper"):
            with suppress(HydraException):  # the sweeper will say what is wrong
                self.total = len(BasicSweeper.split_arguments(parsed, None)[0])

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def poll() -> None:
            while not done.wait(_POLL_SECONDS):
                self._collect()

        progress.note(f"Sweeping over {self.total} jobs.")
        thread = threading.Thread(target=poll, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self._collect()

    def _collect(self) -> None:
        arrived = (path for path in self.mailbox.glob("*.json") if path.name not in self.outcomes)
        for path in sorted(arrived, key=lambda path: int(path.stem)):
            outcome = self.outcomes[path.name] = Outcome(**json.loads(path.read_text()))
            self._report(outcome)

    def _report(self, outcome: Outcome) -> None:
        notes = outcome.notes
        if self.loader.holds_out:
            notes.insert(
                0, "To rank the jobs, 5,000 training pictures are held out for validation."
            )
        for note in notes:
            if note not in self.said:
                self.said.add(note)
                progress.note(note)
        outcome.overrides = [line for line in outcome.overrides if split(line).key in self.swept]
        state = f"validation {outcome.score}" if outcome.score else "done"
        state += " (finished before)" * outcome.was_finished
        state = f"FAILED: {outcome.error}" if outcome.error else state
        progress.note(f"[{len(self.outcomes)}/{self.total}] {' '.join(outcome.overrides)}  {state}")
