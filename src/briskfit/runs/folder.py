"""A run folder and its files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from briskfit import files, shell
from briskfit.errors import UserError, check_format, not_found
from briskfit.runs.result import FORMAT, Result

FINISHED = "This run has finished already."


class Damaged(UserError):
    """A run's result.json cannot be read."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "RunFolder":
        folder = cls(Path(path).expanduser())
        if not folder.holds_run:
            if not folder.path.exists():
                raise UserError(not_found(folder.path))
            raise UserError(
                f"{folder.path} is not a run folder: it holds no result.json. "
                "`briskfit compare runs` lists the runs in a folder."
            )
        return folder

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def history(self) -> Path:
        """The spare is there only if another program held history.csv when the run ended."""
        return self.spare_history if self.spare_history.exists() else self.path / "history.csv"

    @property
    def spare_history(self) -> Path:
        return self.path / "history-final.csv"

    @property
    def model(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def held_out(self) -> Path:
        return self.path / "held_out.npz"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def records(self) -> tuple[Path, ...]:
        return self.config, self.result, self.history, self.model, self.held_out

    @property
    def holds_run(self) -> bool:
        return self.result.is_file()

    @property
    def is_free(self) -> bool:
        """Nothing here but what a run killed in its first moments may have left."""
        if not self.path.is_dir():
            return not self.path.exists()
        names = {entry.name for entry in self.path.iterdir()}
        ours = {".lock", self.config.name} if ".lock" in names else set()
        return all(name in ours or name.endswith(files.PARTIAL) for name in names)

    @property
    def resume_command(self) -> str:
        return shell.command("resume", str(self.path))

    def read_result(self) -> Result:
        try:
            plain = json.loads(self.result.read_bytes())
            check_format(int(plain["format"]), FORMAT, self.result)
            return Result.from_plain(plain)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else error
            raise Damaged(
                f"{self.result} is damaged: {fault}. To train the run again in a new folder, add "
                "fresh=true to its `train` command."
            ) from error

    def is_finished(self) -> bool:
        finished = self.holds_run and self.read_result().is_finished
        if finished and not self.model.exists():
            raise UserError(f"{self.model} is gone. To train the run again, add fresh=true.")
        return finished

    def read_finished(self) -> Result:
        result = self.read_result()
        if not result.is_finished:
            raise UserError(
                f"{self.path} has no model yet: the run is {result.status}. "
                f"Continue it with: {self.resume_command}"
            )
        return result

    def write_result(self, result: Result) -> None:
        files.write(self.result, json.dumps(result.to_plain(), indent=1) + "\n")

    def read_config(self) -> dict[str, Any]:
        """As plain YAML: nothing in it is interpolated."""
        import yaml

        try:
            return dict(yaml.safe_load(self.config.read_bytes()))
        except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
            raise UserError(f"Cannot read {self.config}: {error}") from error

    def write_config(self, config: dict[str, Any]) -> None:
        import yaml

        files.write(self.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's one writer. The system frees the lock of a process that dies."""
        from filelock import FileLock, Timeout

        try:
            self.path.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise UserError(
                f"{self.path} is in use: another process is training this run. "
                "Wait for it or stop it."
            ) from error
        except OSError as error:
            raise UserError(f"Cannot write to {self.path}: {error.strerror}.") from error
        with held:
            for folder in (self.path, self.checkpoints):
                for leftover in folder.glob(f".*{files.PARTIAL}"):
                    leftover.unlink()
            yield
