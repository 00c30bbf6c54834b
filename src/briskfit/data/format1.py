"""The splits and the digest of format 1, which a run needs to go on as it began.

Nothing here may change, and no new run uses it.
"""

import json

import numpy as np

from briskfit.data.copies import identical_rows, joined
from briskfit.data.dataset import MIN_ROWS, Dataset, digest_of
from briskfit.data.stratify import deal_singles, lined_up
from briskfit.errors import UserError
from briskfit.settings import Data


def digest(dataset: Dataset) -> str:
    dataset.content = dataset.content or digest_of(dataset.inputs)
    columns = [(c.name, c.kind, c.offset, c.levels) for c in dataset.schema.columns]
    described = json.dumps([dataset.content, dataset.inputs.shape, dataset.schema.classes, columns])
    parts = (dataset.labels, dataset.test_rows, dataset.groups, dataset.val_rows)
    rows = [digest_of(part.astype("<i8")) for part in parts if part is not None]
    return digest_of("".join([described, *rows]).encode())


def hold_out(
    labels: np.ndarray, groups: np.ndarray | None, fraction: float, *key: int
) -> np.ndarray:
    """A mask of about `fraction` of each class. Every class keeps a group outside it."""
    if fraction == 0:
        return np.zeros(len(labels), bool)
    place, sizes, classes = lined_up(labels, groups, key)
    totals = np.bincount(classes, sizes)
    before = sizes.cumsum() - sizes - (totals.cumsum() - totals)[classes]
    depth = (before + sizes / 2) / totals[classes]  # how far into its class a group lies
    spare = np.flatnonzero(classes[:-1] == classes[1:])
    spare = spare[depth[spare].argsort(kind="stable")]
    count = max(1, int((sizes[spare].cumsum() - sizes[spare] / 2 <= fraction * len(labels)).sum()))
    return np.isin(place, spare[:count])


def deal(labels: np.ndarray, groups: np.ndarray | None, folds: int, *key: int) -> np.ndarray:
    """Each row's fold. Large groups are placed first, then single rows even the folds out."""
    place, sizes, classes = lined_up(labels, groups, key)
    fold_of = np.empty(len(sizes), np.int64)
    load = np.zeros((classes.max() + 1, folds))  # rows of each class in each fold
    large = np.flatnonzero(sizes > 1)
    for group in large[(-sizes[large]).argsort(kind="stable")]:
        fold_of[group] = fold = np.lexsort((load.sum(0), load[classes[group]]))[0]
        load[classes[group], fold] += sizes[group]
    deal_singles(fold_of, load, sizes, classes)
    return fold_of[place]


def set_test_aside(
    inputs: np.ndarray,
    labels: np.ndarray,
    data: Data,
    given: np.ndarray | None = None,
    named_groups: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray | None, list[str]]:
    """The test rows of a user's data, the groups for all later splits, and notes on both."""
    if given is not None and data.test_fraction is not None:
        raise UserError(
            f"data.test_fraction={data.test_fraction} cannot be used: this data comes with its "
            "own test rows. Leave it out."
        )
    identical = identical_rows(inputs)
    own = np.delete(identical, given if given is not None else [])
    distinct = len(np.unique(own))
    groups, notes = named_groups, []
    if distinct < min(MIN_ROWS, len(own) / 2):
        notes.append(
            f"The rows take only {distinct} different values, too few to keep identical rows on "
            "one side of a split. The scores hold for new rows with these same values."
        )
    else:
        groups = identical if named_groups is None else joined(identical, named_groups)
        if distinct < len(own):
            notes.append(
                f"Rows with the same inputs as an earlier row: {len(own) - distinct:,}. "
                "They stay on its side of every split."
            )

    if given is not None:
        if twins := int(np.isin(identical[given], own).sum()):
            notes.append(
                f"{twins:,} of the {len(given):,} test rows that you supplied also occur among "
                "the training rows, which flatters the test score."
            )
        return given, groups, notes
    fraction = 0.2 if data.test_fraction is None else data.test_fraction
    test = np.flatnonzero(hold_out(labels, groups, fraction, data.split_seed))
    return test, groups, notes
