"""Which rows test, and which train and validate each member."""

from typing import NamedTuple

import numpy as np

from briskfit.data import format1, stratify
from briskfit.data.dataset import Dataset
from briskfit.data.shuffling import shuffled as shuffled
from briskfit.errors import UserError
from briskfit.settings import Data

_DEFAULT_TEST_FRACTION = 0.2


class Split(NamedTuple):
    """The rows of one member."""

    train: np.ndarray
    val: np.ndarray


def choose_test_rows(
    labels: np.ndarray,
    groups: np.ndarray | None,
    data: Data,
    given: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """The test rows of a user's data: those `given` with it, the latest, or drawn by group."""
    if given is not None and data.test_fraction is not None:
        raise UserError(
            f"data.test_fraction={data.test_fraction} cannot be used: this data comes with its "
            "own test rows. Leave it out."
        )
    if given is not None:
        return given
    fraction = _DEFAULT_TEST_FRACTION if data.test_fraction is None else data.test_fraction
    if times is None:
        test = np.flatnonzero(stratify.hold_out(labels, groups, fraction, data.split_seed))
    else:
        test = _latest(times, fraction, "test")
    if fraction and not len(test):
        raise _nothing_to_spare("test")
    return test


def member_splits(dataset: Dataset, data: Data, folds: int = 1, repeats: int = 1) -> list[Split]:
    """Training and validation rows for each member, repeat by repeat."""
    rows = dataset.training_part
    fraction = dataset.default_val_fraction if data.val_fraction is None else data.val_fraction
    if dataset.val_rows is not None and folds > 1 and data.format > 1:
        raise UserError(
            f"folds={folds} cannot be used: this data comes with its own validation rows. To fold "
            "the training rows alone, give their folder as data.path and the test folder as "
            "data.test_path."
        )
    if dataset.times is not None:
        return _in_time(rows, dataset.times[rows], fraction, folds) * repeats
    rules = format1 if data.format == 1 else stratify
    labels = dataset.labels[rows]
    groups = None if dataset.groups is None else dataset.groups[rows]
    masks: list[np.ndarray] = []
    for repeat in range(repeats):
        key = (data.split_seed, repeat)
        if folds > 1:
            fold_of = rules.deal(labels, groups, folds, *key)
            masks += [fold_of == fold for fold in range(folds)]
            if len(np.unique(fold_of)) < folds:
                raise _too_many_folds(folds, len(np.unique(fold_of)))
        elif dataset.val_rows is not None and data.val_fraction is None:
            masks.append(np.isin(rows, dataset.val_rows))
        else:
            masks.append(rules.hold_out(labels, groups, fraction, *key))
            if fraction and not masks[-1].any():
                raise _nothing_to_spare("val")
    return [Split(rows[~mask], rows[mask]) for mask in masks]


def _latest(times: np.ndarray, fraction: float, part: str) -> np.ndarray:
    """The latest rows, as near to `fraction` as can be without parting rows of one time."""
    if fraction == 0:
        return np.empty(0, np.int64)
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise UserError(
            f"No {part} rows can be held out: data.time leaves no earlier rows to train on. "
            f"Choose a finer column, or set data.{part}_fraction=0."
        )
    later = len(times) - counts.cumsum()[:-1]
    return np.flatnonzero(times > moments[np.abs(later - fraction * len(times)).argmin()])


def _in_time(rows: np.ndarray, times: np.ndarray, fraction: float, folds: int) -> list[Split]:
    """Each fold validates on a stretch of the latest rows, and trains on all that came before."""
    window = _latest(times, fraction, "val")
    if not len(window):
        return [Split(rows, rows[window])]
    if len(window) < folds:
        if len(rows) < 2 * folds or np.sort(times)[-folds] == times.min():
            raise _too_many_folds(folds, len(window))
        window = np.flatnonzero(times >= np.sort(times)[-folds])
    stretches = np.array_split(window[times[window].argsort(kind="stable")], folds)
    return [Split(rows[times < times[one[0]]], rows[np.sort(one)]) for one in stretches]


def _too_many_folds(folds: int, most: int) -> UserError:
    return UserError(
        f"folds={folds}: the training part has too few separate rows or groups. "
        f"Use folds={most} or fewer."
    )


def _nothing_to_spare(part: str) -> UserError:
    return UserError(
        f"No {part} rows can be held out: each class has only one row, or one group of rows, to "
        f"train on. Hold out less, choose a finer data.group, or set data.{part}_fraction=0."
    )
