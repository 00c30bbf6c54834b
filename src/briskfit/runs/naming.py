"""Which folder a run belongs in."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from briskfit import progress
from briskfit.errors import UserError
from briskfit.runs.folder import Damaged, RunFolder
from briskfit.runs.identity import Identity

_FINGERPRINTED = re.compile(r"-([0-9a-f]{8})[0-9a-f]{4}(-\d+)?$")


def readable_name(*parts: str) -> str:
    return "-".join(re.sub(r"\W+", "_", part.lower()).strip("_")[:24] or "data" for part in parts)


def _numbered(path: Path) -> Iterator[RunFolder]:
    yield RunFolder(path)
    for number in count(2):
        yield RunFolder(
            path.with_name(f"{path.name}-{number}")
            if path.name
            else Path(f"{path.resolve()}-{number}")
        )


@dataclass(frozen=True)
class Wanted:
    """The run that a command asks for. With `fresh`, it takes up only a run that it began itself:
    an unfinished one, or any of its own `sweep`."""

    identity: Identity
    fresh: bool = False
    sweep: str | None = None

    def is_in(self, folder: RunFolder) -> bool:
        try:
            result = folder.read_result() if folder.holds_run else None
        except Damaged:
            if self.fresh:
                return False
            raise
        if result is None or result.identity.fingerprint != self.identity.fingerprint:
            return False
        if not self.fresh or (self.sweep and self.sweep == result.sweep):
            return True
        return not result.is_finished and bool(folder.read_config().get("fresh"))

    def first_fit(self, path: Path) -> RunFolder:
        return next(folder for folder in _numbered(path) if folder.is_free or self.is_in(folder))


def named_folder(out: Path, wanted: Wanted) -> RunFolder:
    """The folder `out`, or with `fresh` one beside it."""
    folder = RunFolder(out)
    if not (folder.holds_run or folder.is_free):
        raise UserError(f"out={out} holds other files. Choose a new or empty folder.")
    if folder.holds_run and not wanted.fresh:
        stored = folder.read_result()
        if differences := wanted.identity.differences(stored.identity):
            advice = f", or continue that one with: {folder.resume_command}"
            raise UserError(
                f"out={out} holds another run: {'; '.join(differences[:6])}.\n"
                f"Choose another out{'.' if stored.is_finished else advice}"
            )
    return wanted.first_fit(out)


def fingerprinted_folder(runs_dir: Path, name: str, wanted: Wanted) -> RunFolder:
    """The folder in `runs_dir` that holds this run, or a new one."""
    identity, task = wanted.identity, wanted.identity.task
    near = []
    for path in sorted(runs_dir.iterdir()) if runs_dir.is_dir() else ():
        match, folder = _FINGERPRINTED.search(path.name), RunFolder(path)
        if (match and match[1] != task) or not folder.holds_run:
            continue
        with suppress(UserError):  # a damaged run matters only if it is in the way
            if match and wanted.is_in(folder):
                return folder
            stored = folder.read_result()
            if stored.identity.task == task and stored.status == "interrupted":
                near.append((folder, identity.differences(stored.identity)))
    for folder, differences in near if not wanted.fresh else ():
        how = "; ".join(differences) or "it has another name"
        progress.note(
            f"Starting anew, though an interrupted run has these settings ({how}). "
            f"To continue that one instead: {folder.resume_command}"
        )
    return wanted.first_fit(runs_dir / f"{name}-{identity.fingerprint}")


def folder_beside(original: RunFolder, identity: Identity) -> RunFolder:
    """For an extension of a finished run: under the same name, with its own fingerprint."""
    path = original.path.absolute()
    with progress.muted():
        return fingerprinted_folder(
            path.parent, _FINGERPRINTED.sub("", path.name), Wanted(identity)
        )
