"""The files of a run that is training, kept current so that a kill leaves them true."""

import time
from dataclasses import replace
from typing import Any

from briskfit import files, progress
from briskfit.runs.folder import RunFolder
from briskfit.runs.history import History, history_csv
from briskfit.runs.result import MemberResult, Result


class Record:
    """Gathers how far the members have come, and writes it. The caller holds the folder's lock."""

    def __init__(self, folder: RunFolder, result: Result) -> None:
        self.folder, self.result = folder, result
        if folder.holds_run:
            earlier = folder.read_result()
            self.result = replace(result, steps=earlier.steps, train_seconds=earlier.train_seconds)
        self._began = time.perf_counter() - self.result.train_seconds
        self._stacks: dict[int, tuple[History, list[MemberResult]]] = {}

    @property
    def members(self) -> list[MemberResult]:
        return [member for _, members in self._stacks.values() for member in members]

    def update(self, first_member: int, history: History, members: list[MemberResult]) -> None:
        self._stacks[first_member] = history, members
        self.result.steps = max(member.steps for member in self.members)
        self.result.train_seconds = time.perf_counter() - self._began

    def finish(self, **findings: Any) -> None:
        unfinished, self.result = self.result, replace(self.result, status="finished", **findings)
        try:
            self.save()
        except OSError:
            self.result = unfinished
            raise

    def save(self) -> None:
        """The result comes last, since it says whether the rest is complete."""
        histories = [history for history, _ in self._stacks.values()]
        if any(history.checks for history in histories):
            content = history_csv(histories)
            try:
                files.write(self.folder.history, content)
            except PermissionError:  # as on Windows, while a spreadsheet has the file open
                if self.result.is_finished:
                    files.write(self.folder.spare_history, content)
                    progress.note(f"history.csv is in use; all of it is in {self.folder.history}.")
        self.folder.write_result(self.result)
