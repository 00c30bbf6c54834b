"""Files that the user names for a command to write. None replaces anything but its own kind."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from briskfit import files
from briskfit.errors import UserError
from briskfit.runs.folder import RunFolder


class Kind(Enum):
    """How each kind of output starts. That is enough to know it by, but for predictions with
    columns of the user's choice: those are known by the receipt that writing them leaves."""

    PREDICTIONS = rb'(file,)?prediction(,probability_[^,\n]*|,"probability_([^"]|"")*")+\r?\n'
    HELD_OUT_ROWS = rb'(row|file),label,prediction,"?probability_'
    REPORT = rb"(?s)<!doctype html>.*default-src 'none'; img-src data:;.*[.]verdict"
    MODEL = rb'(?s).{8}\{"__metadata__":\{"briskfit"'
    ONNX = rb"(?s)\x08.\x12\x08briskfit"

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@contextlib.contextmanager
def writing(
    path: Path, kind: Kind, force: bool = False, inputs: Iterable[Path] = ()
) -> Iterator[BinaryIO]:
    """Open `path` as `files.atomic` does. Not even `force` replaces an input or part of a run."""
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"Cannot write {path}: give a file in a folder that exists.")
    if path.is_file():
        if any(one.exists() and path.samefile(one) for one in inputs):
            raise UserError(f"Writing {path} would overwrite an input. Choose another name.")
        if _is_part_of_a_run(path.resolve()):
            raise UserError(f"Writing {path} would overwrite part of a run. Choose another name.")
        if not force and not _is_earlier_output(path, kind):
            raise UserError(
                f"{path} exists, and is not earlier output of this kind ({kind}). Choose "
                "another name, or overwrite it with --force (in Python, force=True)."
            )
    with files.atomic(path) as file:
        yield file
    with contextlib.suppress(OSError):
        _receipt(path, kind).parent.mkdir(parents=True, exist_ok=True)
        _receipt(path, kind).write_text(_stamp(path))


def _is_earlier_output(path: Path, kind: Kind) -> bool:
    with path.open("rb") as file:
        start = file.read(2**17)
    receipt = _receipt(path, kind)
    has_receipt = receipt.is_file() and receipt.read_text() == _stamp(path)
    return not start or has_receipt or bool(re.match(kind.value, start))


def _is_part_of_a_run(path: Path) -> bool:
    folder = RunFolder(path.parents[path.suffix == ".ckpt"])
    return folder.holds_run and (path in folder.records or path.parent == folder.checkpoints)


def _receipt(path: Path, kind: Kind) -> Path:
    name = sha256(os.fsencode(f"{kind} {path.resolve()}")).hexdigest()
    return user_cache_path("briskfit") / "outputs" / name


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
