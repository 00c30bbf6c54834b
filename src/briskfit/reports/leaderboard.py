"""Runs ranked on validation accuracy, with the seeds of one setting pooled. Needs no torch."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from briskfit import progress
from briskfit.errors import UserError, listing
from briskfit.reports.paired import p_value
from briskfit.reports.summary import SIGNIFICANT, score_text
from briskfit.runs.folder import RunFolder
from briskfit.runs.result import Result
from briskfit.scores import Score, pooled

_TESTED_AGAINST_LEADER = 20
_GROUP_KEYS = ("._target_", ".kind", ".source")
_ADDITIONS = ("callbacks.", "trainer.")  # a run without such a key differs from one with it


@dataclass
class Entry:
    """One setting."""

    runs: list[tuple[RunFolder, Result]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # those that differ between entries
    name: str = ""  # of its first run, within the folder that holds them all
    rank: int | None = None
    p_value: float | None = None  # against the leader

    @property
    def result(self) -> Result:
        return self.runs[0][1]

    @cached_property
    def by_seed(self) -> list[tuple[RunFolder, Result]]:
        """A run that `fresh` repeated counts once."""
        return list({run[1].identity.settings.get("seed"): run for run in self.runs}.values())

    def score(self, part: str) -> Score | None:
        scores = [one for _, result in self.by_seed if (one := getattr(result, part))]
        return pooled(scores) if len(scores) > 1 else next(iter(scores), None)

    @cached_property
    def val(self) -> Score | None:
        return self.score("val")

    @property
    def label(self) -> str:
        return " ".join(f"{key}={spelled(value)}" for key, value in self.settings.items())

    @property
    def is_level(self) -> bool:
        return self.p_value is not None and self.p_value >= SIGNIFICANT

    @property
    def remark(self) -> str:
        status, error = self.result.status, self.result.error
        if status != "finished":
            return f"{status}: {error.splitlines()[0]}" if error else status
        return "" if self.val else "no validation rows"


def spelled(value: Any) -> str:
    return (
        value
        if isinstance(value, str)
        else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    )


class Leaderboard:
    def __init__(self, folders: Iterable[RunFolder]) -> None:
        entries: dict[str, Entry] = {}
        for folder in folders:
            try:
                result = folder.read_result()
            except UserError as error:
                progress.note(f"Passed over {folder.path}: {error}")
                continue
            identity = result.identity
            setting = [
                identity.computing | {"seed": 0},
                identity.data,
                identity.code,
                identity.extends,
            ]
            key = (
                json.dumps(setting, sort_keys=True)
                if result.status == "finished"
                else str(folder.path)
            )
            entries.setdefault(key, Entry()).runs.append((folder, result))
        _find_differences(list(entries.values()))
        parents = {one.runs[0][0].path.absolute().parent for one in entries.values()}
        for entry in entries.values():
            entry.name = os.path.relpath(entry.runs[0][0].path, os.path.commonpath(parents))
        self.entries = sorted(entries.values(), key=_standing)
        self.ranked = [entry for entry in self.entries if entry.val]
        for rank, entry in enumerate(self.ranked, 1):
            entry.rank = rank
        for entry in self.ranked[1:_TESTED_AGAINST_LEADER]:
            try:
                entry.p_value = p_value(self.ranked[0].by_seed, entry.by_seed)
            except UserError as error:
                progress.note(str(error))

    @classmethod
    def of_folder(cls, path: Path) -> "Leaderboard":
        if not path.expanduser().is_dir():
            raise UserError(
                f"{path} is not a folder. Runs are kept in the runs_dir, by default runs."
            )
        board = cls(_runs_below(path.expanduser()))
        if not board.entries:
            raise UserError(f"There are no runs in {path}. `briskfit train` makes one.")
        return board

    def verdict(self) -> list[str]:
        if not self.ranked:
            return ["Nothing is ranked: no finished run has validation rows."]
        leader, *others = self.ranked
        lines = [f"Best on validation: {leader.label or leader.name}"]
        if test := leader.score("test"):
            lines.append(f"Its test accuracy: {score_text(test)}")
        tested = others[: _TESTED_AGAINST_LEADER - 1]
        if level := [entry.rank for entry in tested if entry.is_level]:
            lines.append(
                f"The leader cannot be told apart from rank {listing(level, 20)} "
                f"(paired test, p ≥ {SIGNIFICANT})."
            )
        elif tested and tested[0].p_value is not None:
            lines.append(
                f"The leader is ahead of rank 2 (paired test, p = {tested[0].p_value:.2g})."
            )
        if len(others) > len(tested):
            lines.append(f"Only the first {_TESTED_AGAINST_LEADER} were tested against it.")
        if len({entry.result.identity.data for entry in self.ranked}) > 1:
            lines.insert(
                0, "These runs were scored on different data or splits, so compare with care."
            )
        return lines

    def records(self, all_tests: bool = False) -> list[dict[str, Any]]:
        """One for each run. Test scores are withheld but for the winner's, lest they decide."""
        return [
            {
                "path": str(folder.path),
                "status": result.status,
                "rank": entry.rank,
                "val": _plain(result.val),
                "pooled_val": _plain(entry.val),
                "test": _plain(result.test) if all_tests or entry.rank == 1 else None,
                "seed": result.identity.settings.get("seed"),
                "seeds": len(entry.by_seed),
                "settings": entry.settings,
                "p_value": entry.p_value,
                "error": result.error,
            }
            for entry in self.entries
            for folder, result in sorted(
                entry.runs, key=lambda run: -run[1].val.accuracy if run[1].val else 0
            )
        ]


def _plain(score: Score | None) -> dict[str, Any] | None:
    return score.to_plain() if score else None


def _standing(entry: Entry) -> tuple[Any, ...]:
    if entry.val:
        return 0, -round(entry.val.accuracy, 12), entry.val.loss, entry.label
    return 1, entry.result.status != "finished", 0, entry.label


def _runs_below(path: Path) -> Iterator[RunFolder]:
    for parent, folders, names in os.walk(path):
        if "result.json" in names:
            folders.clear()
            yield RunFolder(Path(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))


def _find_differences(entries: list[Entry]) -> None:
    """A setting that only some choices of a group have differs only if those disagree on it."""
    described = [_described(entry) for entry in entries]
    additions = {key for one in described for key in one if key.startswith(_ADDITIONS)}
    described = [one | dict.fromkeys(sorted(additions - one.keys())) for one in described]
    values: dict[str, set[str]] = {}
    for settings in described:
        for key, value in settings.items():
            values.setdefault(key, set()).add(spelled(value))
    for entry, settings in zip(entries, described, strict=True):
        entry.settings = {key: value for key, value in settings.items() if len(values[key]) > 1}


def _described(entry: Entry) -> dict[str, Any]:
    identity = entry.result.identity
    settings = {}
    for key, value in identity.settings.items():
        if key.endswith(_GROUP_KEYS):
            key, value = key.rpartition(".")[0], str(value).rpartition(".")[2].lower()
        elif key.endswith("path") and value:
            value = Path(value).name
        if key != "seed" or entry.result.status != "finished":
            settings[key] = value
    return settings | {"code": identity.code[:6]}
