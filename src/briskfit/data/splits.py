"""Stratified splits that keep groups of rows together.

scikit-learn's splitters refuse a class with one row, and take minutes over a million groups.
"""

from typing import NamedTuple

import numpy as np

from briskfit.data.copies import identical_rows as identical_rows
from briskfit.data.copies import joined as joined
from briskfit.data.dataset import Dataset
from briskfit.data.format1 import set_test_aside as set_test_aside
from briskfit.data.shuffling import shuffled as shuffled
from briskfit.errors import UserError
from briskfit.settings import Data

_DEFAULT_TEST_FRACTION = 0.2


class Split(NamedTuple):
    """The rows of one member."""

    train: np.ndarray
    val: np.ndarray


def _lined_up(
    labels: np.ndarray, groups: np.ndarray | None, key: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Groups class by class, shuffled within each: each row's place, and their sizes and labels."""
    _, first, group_of, sizes = np.unique(
        np.arange(len(labels)) if groups is None else groups,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    order = shuffled(len(sizes), *key)
    order = order[labels[first][order].argsort(kind="stable")]
    return order.argsort()[group_of], sizes[order], labels[first][order]


def hold_out(
    labels: np.ndarray, groups: np.ndarray | None, fraction: float, *key: int
) -> np.ndarray:
    """A mask of about `fraction` of each class. Every class keeps a group outside it."""
    if fraction == 0:
        return np.zeros(len(labels), bool)
    place, sizes, classes = _lined_up(labels, groups, key)
    totals = np.bincount(classes, sizes)
    before = sizes.cumsum() - sizes - (totals.cumsum() - totals)[classes]
    depth = (before + sizes / 2) / totals[classes]  # how far into its class a group lies
    spare = np.flatnonzero(classes[:-1] == classes[1:])
    spare = spare[depth[spare].argsort(kind="stable")]
    count = max(1, int((sizes[spare].cumsum() - sizes[spare] / 2 <= fraction * len(labels)).sum()))
    return np.isin(place, spare[:count])


def deal(labels: np.ndarray, groups: np.ndarray | None, folds: int, *key: int) -> np.ndarray:
    """Each row's fold. Large groups are placed first, then single rows even the folds out."""
    place, sizes, classes = _lined_up(labels, groups, key)
    fold_of = np.empty(len(sizes), np.int64)
    load = np.zeros((classes.max() + 1, folds))  # rows of each class in each fold
    large = np.flatnonzero(sizes > 1)
    for group in large[(-sizes[large]).argsort(kind="stable")]:
        fold_of[group] = fold = np.lexsort((load.sum(0), load[classes[group]]))[0]
        load[classes[group], fold] += sizes[group]
    for label in np.unique(classes):
        singles = np.flatnonzero((classes == label) & (sizes == 1))
        emptiest = load.sum(0).argsort(kind="stable")
        heights = load[label, emptiest] + np.arange(len(singles))[:, None]  # turns × folds
        fold_of[singles] = emptiest[heights.ravel().argsort(kind="stable")[: len(singles)] % folds]
        load[label] += np.bincount(fold_of[singles], minlength=folds)
    return fold_of[place]


def choose_test_rows(
    labels: np.ndarray, groups: np.ndarray | None, data: Data, given: np.ndarray | None = None
) -> np.ndarray:
    """The test rows of a user's data: those `given` with it, or else drawn group by group."""
    if given is not None:
        if data.test_fraction is not None:
            raise UserError(
                f"data.test_fraction={data.test_fraction} cannot be used: this data comes with "
                "its own test rows. Leave it out."
            )
        return given
    fraction = _DEFAULT_TEST_FRACTION if data.test_fraction is None else data.test_fraction
    test = np.flatnonzero(hold_out(labels, groups, fraction, data.split_seed))
    if fraction and not len(test):
        raise _nothing_to_spare("test")
    return test


def member_splits(dataset: Dataset, data: Data, folds: int = 1, repeats: int = 1) -> list[Split]:
    """Training and validation rows for each member, repeat by repeat."""
    rows = dataset.training_part
    labels = dataset.labels[rows]
    groups = None if dataset.groups is None else dataset.groups[rows]
    masks: list[np.ndarray] = []
    for repeat in range(repeats):
        key = (data.split_seed, repeat)
        if folds > 1:
            fold_of = deal(labels, groups, folds, *key)
            masks += [fold_of == fold for fold in range(folds)]
            if len(np.unique(fold_of)) < folds:
                raise UserError(
                    f"folds={folds}: the training part has too few separate rows or groups. "
                    f"Use folds={len(np.unique(fold_of))} or fewer."
                )
        elif dataset.val_rows is not None and data.val_fraction is None:
            masks.append(np.isin(rows, dataset.val_rows))
        else:
            default = dataset.default_val_fraction
            fraction = default if data.val_fraction is None else data.val_fraction
            masks.append(hold_out(labels, groups, fraction, *key))
            if fraction and not masks[-1].any():
                raise _nothing_to_spare("val")
    return [Split(rows[~mask], rows[mask]) for mask in masks]


def _nothing_to_spare(part: str) -> UserError:
    return UserError(
        f"No {part} rows can be held out: each class has only one row, or one group of rows, to "
        f"train on. Hold out less, choose a finer data.group, or set data.{part}_fraction=0."
    )
