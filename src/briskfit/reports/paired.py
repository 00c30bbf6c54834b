"""Can two settings be told apart on their validation rows?"""

import math
from collections.abc import Sequence

import numpy as np

from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut
from briskfit.runs.result import Result

Runs = Sequence[tuple[RunFolder, Result]]  # one setting, a run for each seed


def p_value(first: Runs, second: Runs) -> float | None:
    """Two-sided, or None if the settings share too few validation rows to be paired.

    The test is a paired t-test over the rows or their groups, whose variance is widened by that
    between seeds. Where the members also share their folds, Nadeau and Bengio's corrected
    t-test over those is run as well, and the larger p-value counts.
    """
    identities = [runs[0][1].identity for runs in (first, second)]
    if identities[0].data != identities[1].data:
        return None
    (rows_a, groups, hits_a), (rows_b, _, hits_b) = _hits(first), _hits(second)
    shared, at_a, at_b = np.intersect1d(rows_a, rows_b, return_indices=True)
    if len(shared) < max(2, min(len(rows_a), len(rows_b)) / 2):
        return None
    which = np.unique(groups[at_a], return_inverse=True)[1]
    gaps: np.ndarray = np.bincount(which, hits_a[:, at_a].mean(0) - hits_b[:, at_b].mean(0))
    if len(gaps) < 2:
        return None
    gaps = gaps * len(gaps) / len(shared)  # so that their mean is the gap in accuracy
    of_seeds = sum(h.mean(1).var(ddof=1) / len(h) for h in (hits_a, hits_b) if len(h) > 1)
    found = [_t_test(gaps.mean(), gaps.var(ddof=1) / len(gaps) + of_seeds, len(gaps) - 1)]

    splitting = ("folds", "repeats", "data.val_fraction", "data.split_seed")
    ours, theirs = ([identity.settings.get(key) for key in splitting] for identity in identities)
    result = first[0][1]
    if ours == theirs and len(result.members) > 1 and result.members[0].val:
        gaps = _members(first) - _members(second)
        overlap = result.members[0].val.n / result.data.train_rows
        found.append(corrected_t_test(gaps, overlap))
    return max(found)


def _hits(runs: Runs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The validation rows, their groups, and the hits as seeds × rows."""
    stored = [HeldOut.load(folder.held_out) for folder, _ in runs]
    rows, groups = stored[0].val_rows, stored[0].val_groups
    hits = np.array([one.val_hits for one in stored], np.float64)
    return rows, rows if groups is None else groups, hits


def _members(runs: Runs) -> np.ndarray:
    return np.mean(
        [[one.val.accuracy for one in result.members if one.val] for _, result in runs], 0
    )


def corrected_t_test(gaps: np.ndarray, overlap: float) -> float:
    """Nadeau and Bengio's, over folds. `overlap` is validation rows over training rows."""
    return _t_test(gaps.mean(), gaps.var(ddof=1) * (1 / len(gaps) + overlap), len(gaps) - 1)


def _t_test(mean: float, variance: float, freedom: int) -> float:
    from scipy.special import stdtr

    if variance <= 0:
        return float(abs(mean) < 1e-12)
    return 2 * float(stdtr(freedom, -abs(mean) / math.sqrt(variance)))
