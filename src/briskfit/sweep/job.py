"""One job of a sweep, in whichever process its launcher chose."""

import gc
import json
import os
import sys
import traceback
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from briskfit import files, progress, shell, signals
from briskfit.api import train_config
from briskfit.config.loader import plain_config
from briskfit.errors import RunFailed, UserError
from briskfit.reports.summary import measure_text
from briskfit.settings import Data

_MOST_DATA_SETS = 4


@dataclass
class Outcome:
    number: int
    overrides: list[str]
    folder: str | None = None
    score: str = ""  # on the validation rows, in words
    was_finished: bool = False
    error: str | None = None
    refused: bool = False  # for a mistake in its settings or data
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SweepJob:
    """Hydra's task function. It never raises, since that would end the sweep, but leaves its
    outcome in `mailbox`, a folder that every worker shares with the process that started them."""

    mailbox: Path
    options: tuple[str, ...]  # of the command line, to be part of the job's own command
    working_folder: Path
    import_paths: tuple[str, ...]
    parent: int
    is_joblib: bool
    fresh_sweep: str | None  # see `runs.naming.Wanted`

    def __call__(self, config: DictConfig) -> float | None:
        """Returns the validation `metric`, which is what a sweeper such as Optuna optimises."""
        hydra = HydraConfig.get()
        outcome, value = Outcome(hydra.job.num, list(hydra.overrides.task)), None
        with progress.collected(bars=os.getpid() == self.parent) as outcome.notes:
            try:
                self._settle_in(config)
                command = shell.command("train", *self.options, *outcome.overrides)
                load = partial(_load_once, self.mailbox)
                folder, outcome.was_finished = train_config(
                    plain_config(config), command, load=load, sweep=self.fresh_sweep
                )
                outcome.folder, result = str(folder.path.absolute()), folder.read_result()
                if result.val:
                    value = result.val[result.metric]
                    outcome.score = measure_text(result.val, result.metric)
            except (UserError, RunFailed) as error:
                outcome.refused = isinstance(error, UserError)
                path = getattr(error, "folder", None)
                outcome.folder, outcome.error = path and str(path.absolute()), str(error)
            except Exception:
                outcome.error = traceback.format_exc(limit=-3).strip()
        gc.collect(1)  # a Trainer is full of cycles, and holds the optimizer's state
        files.write(self.mailbox / f"{outcome.number}.json", json.dumps(asdict(outcome)))
        return value

    def _settle_in(self, config: DictConfig) -> None:
        if os.getpid() != self.parent:
            if self.working_folder.is_dir():
                os.chdir(self.working_folder)
            sys.path += [path for path in self.import_paths if path not in sys.path]
            if self.is_joblib:
                signals.end_with(self.parent)  # or it would train on, and keep its lock
            if self.is_joblib and config.devices == 1:
                _claim_gpu(self.mailbox)


def _load_once(mailbox: Path, data: Data) -> Any:
    """The jobs of one sweep that run in one process share their data."""
    from briskfit.data.sources import load_dataset

    shelf, key = data_shelf(mailbox), repr(data)
    shelf[key] = shelf.pop(key) if key in shelf else load_dataset(data)
    if len(shelf) > _MOST_DATA_SETS:
        del shelf[next(iter(shelf))]
    return shelf[key]


@lru_cache(1)
def data_shelf(mailbox: Path) -> dict[str, Any]:
    return {}


@cache
def _claim_gpu(mailbox: Path) -> None:
    """Number the workers of this machine as they arrive, and deal the GPUs out among them."""
    import torch

    if (gpus := torch.cuda.device_count()) > 1 and not torch.cuda.is_initialized():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus))))
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[worker_number(mailbox) % gpus]


def worker_number(mailbox: Path) -> int:
    for number in count():
        try:
            (mailbox / f"worker-{number}").mkdir()
        except FileExistsError:
            continue
        break
    return number
