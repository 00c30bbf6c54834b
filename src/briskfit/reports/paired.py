"""Can two settings be told apart on their validation rows?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut
from briskfit.runs.result import Result
from briskfit.scores import independent, interval
from briskfit.scoring.significance import (
    paired_test,
    row_values,
    scored_classes,
    t_test,
    telling_rows,
    variance_of_mean,
)

Runs = Sequence[tuple[RunFolder, Result]]  # one setting, a run for each seed


class _Validation(NamedTuple):
    rows: np.ndarray
    groups: np.ndarray
    telling: np.ndarray
    values: np.ndarray  # seeds × rows; each seed's mean is its metric


def p_value(first: Runs, second: Runs, metric: str) -> float | None:
    """Two-sided, or None if the settings share too few validation rows to be paired.

    The test is a paired t-test over the rows or their groups, whose variance is widened by that
    between seeds. Where the members also share their folds, Nadeau and Bengio's corrected
    t-test over those is run as well, and the larger p-value counts.
    """
    identities = [runs[0][1].identity for runs in (first, second)]
    if identities[0].data != identities[1].data:
        return None
    if not ((a := _validation(first, metric)) and (b := _validation(second, metric))):
        return None
    shared, at_a, at_b = np.intersect1d(a.rows, b.rows, return_indices=True)
    if len(shared) < max(2, min(len(a.rows), len(b.rows)) / 2):
        return None
    gaps = a.values[:, at_a].mean(0) - b.values[:, at_b].mean(0)
    of_seeds = sum(v.mean(1).var(ddof=1) / len(v) for v in (a.values, b.values) if len(v) > 1)
    if (found := paired_test(gaps, a.groups[at_a], a.telling[at_a], of_seeds)) is None:
        return None

    splitting = ("folds", "repeats", "data.val_fraction", "data.split_seed")
    ours, theirs = ([identity.settings.get(key) for key in splitting] for identity in identities)
    result = first[0][1]
    if ours == theirs and len(result.members) > 1 and result.members[0].val:
        gaps = _members(first, metric) - _members(second, metric)
        if np.isfinite(gaps).all():
            overlap = result.members[0].val.n / result.data.train_rows
            return max(found, corrected_t_test(gaps, overlap))
    return found


def metric_interval(runs: Runs, metric: str) -> list[float] | None:
    """At 95%. For a share it is Wilson's, on as many rows as would leave it so unsure."""
    if not (found := _validation(runs, metric)):
        return None
    values = found.values.mean(0)
    mean, variance = float(values.mean()), variance_of_mean(values, found.groups)
    if metric == "loss":
        return [max(0, mean - 1.96 * variance**0.5), mean + 1.96 * variance**0.5]
    mean = min(max(mean, 0), 1)
    worth = mean * (1 - mean) / variance if variance > 1e-24 else 0
    return interval(mean, max(1, round(worth) or independent(found.groups[found.telling])))


def _validation(runs: Runs, metric: str) -> _Validation | None:
    values = []
    for folder, result in runs:
        held_out = HeldOut.load(folder.held_out)
        if (own := _values(held_out, result, metric)) is None:
            return None
        values.append(own)
    rows, groups, labels = held_out.val_rows, held_out.val_groups, held_out.val_labels
    telling = np.ones(len(rows), bool) if labels is None else telling_rows(metric, labels)
    return _Validation(rows, rows if groups is None else groups, telling, np.array(values, float))


def _values(held_out: HeldOut, result: Result, metric: str) -> np.ndarray | None:
    if metric == "accuracy":
        return held_out.val_hits
    part, value = held_out.val_part, result.val and result.val[metric]
    if part is None or part.chances is None or result.rare is None or value is None:
        return None
    if metric == "loss" and result.identity.settings.get("loss") == "mse":
        return None  # the outputs that it is measured on were not kept
    classes = scored_classes(len(result.data.classes), result.rare)
    values = row_values(metric, part.chances, part.predicted, part.labels, classes)
    return values - values.mean() + value  # a stored row is the mean over its repeats


def _members(runs: Runs, metric: str) -> np.ndarray:
    """NaN where a member lacks the metric."""
    scores = [[one.val[metric] for one in result.members if one.val] for _, result in runs]
    return np.array(scores, float).mean(0)


def corrected_t_test(gaps: np.ndarray, overlap: float) -> float:
    """Nadeau and Bengio's, over folds. `overlap` is validation rows over training rows."""
    return t_test(gaps.mean(), gaps.var(ddof=1) * (1 / len(gaps) + overlap), len(gaps) - 1)
