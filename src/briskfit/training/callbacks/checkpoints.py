"""Checkpoint files: written whole, checked when read, and the newest two kept."""

import io
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from briskfit import files, progress
from briskfit.errors import UserError, check_format

FORMAT = 2
_KEPT = 2
_DAMAGE = (zipfile.BadZipFile, RuntimeError, EOFError, ValueError, OSError)


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    prefix: str = ""

    def path(self, step: int) -> Path:
        return self.folder / f"{self.prefix}step-{step:09}.ckpt"

    def newest_first(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.prefix}step-{'[0-9]' * 9}.ckpt"), reverse=True)

    def save(self, checkpoint: dict[str, Any]) -> None:
        """Lightning would stage the file on another file system, and swallow PermissionError."""
        content = io.BytesIO()  # torch.save would turn a full disk into an obscure RuntimeError
        torch.save({**checkpoint, "briskfit_format": FORMAT}, content)
        step = checkpoint["global_step"]
        self.folder.mkdir(parents=True, exist_ok=True)
        files.write(self.path(step), content.getvalue())
        # A later one can only be a damaged one that was passed over.
        kept = [path for path in self.newest_first() if path <= self.path(step)][:_KEPT]
        for path in set(self.newest_first()) - set(kept):
            path.unlink()

    def load(self, trust: bool) -> dict[str, Any] | None:
        """The newest checkpoint that is whole. Without `trust`, nothing in it is unpickled."""
        paths = self.newest_first()
        for path, earlier in zip(paths, [*paths[1:], None], strict=False):
            content = io.BytesIO(path.read_bytes())
            try:
                if zipfile.ZipFile(content).testzip():
                    raise zipfile.BadZipFile
                content.seek(0)
                checkpoint = torch.load(content, map_location="cpu", weights_only=not trust)
            except pickle.UnpicklingError as error:
                raise UserError(
                    f"{path} holds more than tensors and plain values. If it is your own, "
                    "use Resume(trust=True)."
                ) from error
            except _DAMAGE:
                then = (
                    f"Falling back to {earlier.name}" if earlier else "Starting from the beginning"
                )
                progress.note(f"The checkpoint {path} is damaged. {then}.")
                continue
            check_format(checkpoint.get("briskfit_format"), FORMAT, path)
            return checkpoint
        return None
