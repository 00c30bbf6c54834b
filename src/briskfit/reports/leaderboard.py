"""Runs ranked on their validation rows, with the seeds of one setting pooled. Needs no torch."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from briskfit import progress
from briskfit.errors import UserError, listing, suggestion
from briskfit.reports.differences import differing_settings, spelled
from briskfit.reports.paired import metric_interval, p_value
from briskfit.reports.summary import SIGNIFICANT, TITLES, measure_text, rare_rows, score_text
from briskfit.runs.folder import RunFolder
from briskfit.runs.result import Result
from briskfit.scores import Score, pooled
from briskfit.settings import MetricName

_TESTED_AGAINST_LEADER = 20


@dataclass
class Entry:
    """One setting."""

    runs: list[tuple[RunFolder, Result]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # those that differ between entries
    name: str = ""  # of its first run, within the folder that holds them all
    metric: str = "accuracy"  # that ranks it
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
    def value(self) -> float | None:
        return self.val[self.metric] if self.val else None

    @cached_property
    def interval(self) -> list[float] | None:
        """Of `value`, at 95%."""
        if self.val is None or self.value is None:
            return None
        if self.metric == "accuracy":
            return self.val.interval
        return metric_interval(self.by_seed, self.metric)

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
        if self.val and self.value is None:
            lacks = f"lacks {TITLES[self.metric]}"
            return f"format 1, which {lacks}" if self.val.f1 is None else lacks
        return "" if self.val else "no validation rows"


class Leaderboard:
    """Ranked on `metric`: by default the one that all runs followed, or else accuracy."""

    def __init__(self, folders: Iterable[RunFolder], metric: str | None = None) -> None:
        if metric not in (None, *get_args(MetricName)):
            advice = suggestion(metric, get_args(MetricName))
            raise UserError(f"Runs cannot be ranked on {metric}. {advice}")
        entries: dict[str, Entry] = {}
        for folder in sorted(folders, key=lambda one: one.path):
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
        followed = {one.result.metric for one in entries.values() if one.val}
        self.is_mixed = metric is None and len(followed) > 1
        self.metric = metric or (followed.pop() if len(followed) == 1 else "accuracy")
        differing = differing_settings([one.result for one in entries.values()])
        parents = {one.runs[0][0].path.absolute().parent for one in entries.values()}
        for entry, settings in zip(entries.values(), differing, strict=True):
            entry.settings, entry.metric = settings, self.metric
            entry.name = os.path.relpath(entry.runs[0][0].path, os.path.commonpath(parents))
        self.entries = sorted(entries.values(), key=_standing)
        self.ranked = [entry for entry in self.entries if entry.value is not None]
        for rank, entry in enumerate(self.ranked, 1):
            entry.rank = rank
        for entry in self.ranked[1:_TESTED_AGAINST_LEADER]:
            try:
                entry.p_value = p_value(self.ranked[0].by_seed, entry.by_seed, self.metric)
            except UserError as error:
                progress.note(str(error))

    @classmethod
    def of_folder(cls, path: Path, metric: str | None = None) -> "Leaderboard":
        if not path.expanduser().is_dir():
            raise UserError(
                f"{path} is not a folder. Runs are kept in the runs_dir, by default runs."
            )
        board = cls(_runs_below(path.expanduser()), metric)
        if not board.entries:
            raise UserError(f"There are no runs in {path}. `briskfit train` makes one.")
        return board

    @property
    def title(self) -> str:
        return TITLES[self.metric]

    def verdict(self) -> list[str]:
        if not self.ranked:
            has_rows = any(entry.val for entry in self.entries)
            lacking = f"a validation {self.title}" if has_rows else "validation rows"
            return [f"Nothing is ranked: no finished run has {lacking}."]
        leader, *others = self.ranked
        named = "" if self.metric == "accuracy" else f" {self.title}"
        lines = [f"Best on validation{named}: {leader.label or leader.name}"]
        if self.is_mixed:
            lines.append("The runs followed different metrics. --metric ranks them on another.")
        if test := leader.score("test"):
            rare = rare_rows(test, leader.result.data.classes, "test ")
            lines += [f"{title} {text}" for title, text in rare]
            lines += [f"Its test {measure_text(test, self.metric)}"] * bool(named)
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
        elif tested:
            lines.append(f"The leader's {self.title} could not be tested against that of rank 2.")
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
                "metric": self.metric,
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
            for folder, result in sorted(entry.runs, key=lambda run: _cost(run[1].val, self.metric))
        ]


def _plain(score: Score | None) -> dict[str, Any] | None:
    return score.to_plain() if score else None


def _cost(score: Score | None, metric: str) -> float:
    """The lower, the better."""
    return round((score and score[metric]) or 0, 12) * (1 if metric == "loss" else -1)


def _standing(entry: Entry) -> tuple[Any, ...]:
    if entry.val and entry.value is not None:
        return 0, _cost(entry.val, entry.metric), entry.val.loss, entry.label
    return 1, entry.result.status != "finished", 0, entry.label


def _runs_below(path: Path) -> Iterator[RunFolder]:
    for parent, folders, names in os.walk(path):
        if "result.json" in names:
            folders.clear()
            yield RunFolder(Path(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
