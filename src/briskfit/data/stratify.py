"""Parts of a given size and with the classes' shares, that keep groups of rows together.

scikit-learn's splitters refuse a class with one row, and take minutes over a million groups.
"""

from typing import NamedTuple

import numpy as np

from briskfit.data.shuffling import shuffled

_MOST_MOVES = 100
_MOST_CANDIDATES = 300  # on each side of a swap


class _Groups(NamedTuple):
    """Groups class by class, shuffled within each. A group's class is that of its first row."""

    of_row: np.ndarray
    sizes: np.ndarray
    classes: np.ndarray


def lined_up(labels: np.ndarray, groups: np.ndarray | None, key: tuple[int, ...]) -> _Groups:
    _, first, group_of, sizes = np.unique(
        np.arange(len(labels)) if groups is None else groups,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    order = shuffled(len(sizes), *key)
    order = order[labels[first][order].argsort(kind="stable")]
    return _Groups(order.argsort()[group_of], sizes[order], labels[first][order])


def hold_out(
    labels: np.ndarray, groups: np.ndarray | None, fraction: float, *key: int
) -> np.ndarray:
    """A mask of about `fraction` of each class. Every class keeps a group outside it."""
    if fraction == 0:
        return np.zeros(len(labels), bool)
    of_row, sizes, classes = lined_up(labels, groups, key)
    # The last group that has a row of a class is never held out.
    last = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(last, labels, of_row)
    spare = np.delete(np.arange(len(sizes)), last[np.unique(labels)])

    held = np.zeros(len(sizes), bool)
    for label, room in enumerate(_quotas(classes[of_row], fraction)):
        waiting = spare[classes[spare] == label]
        while len(waiting := waiting[sizes[waiting] <= room]):  # a group too large is passed over
            fitting = waiting[sizes[waiting].cumsum() <= room]
            held[fitting] = True
            room, waiting = room - sizes[fitting].sum(), waiting[len(fitting) :]
    if sizes.max() > 1:
        _even_out(held, of_row, labels, _quotas(labels, fraction), key)
    if not held.any() and len(spare):
        held[spare[sizes[spare].argmin()]] = True
    return held[of_row]


def _quotas(labels: np.ndarray, fraction: float) -> np.ndarray:
    """How many rows of each class make up `fraction` of all, with one of each left over."""
    totals = np.bincount(labels)
    classes = np.repeat(np.arange(len(totals)), np.maximum(totals - 1, 0))
    depth = (np.arange(len(classes)) - np.searchsorted(classes, classes) + 0.5) / totals[classes]
    count = max(1, int(fraction * len(labels) + 0.5))
    return np.bincount(classes[depth.argsort(kind="stable")[:count]], minlength=len(totals))


def _even_out(
    held: np.ndarray,
    of_row: np.ndarray,
    labels: np.ndarray,
    quotas: np.ndarray,
    key: tuple[int, ...],
) -> None:
    """Move and swap groups for as long as that brings the classes nearer to their `quotas`."""
    totals = np.bincount(labels)
    have = np.bincount(labels[held[of_row]], minlength=len(totals))
    if (have == quotas).all():
        return
    order = shuffled(len(held), *key, 0)
    most = max(20, _MOST_CANDIDATES * 3 // max(3, len(totals)))
    movable = np.r_[order[held[order]][:most], order[~held[order]][:most]]
    place = np.full(len(held), -1)
    place[movable] = np.arange(len(movable))
    counts = np.zeros((len(movable) + 1, len(totals)), np.int64)  # the last stands for no group
    np.add.at(counts, (place[of_row], labels), place[of_row] >= 0)

    def miss(have: np.ndarray) -> np.ndarray:
        off = have - quotas
        weighed = np.where(have == 0, 4, 1) * off**2 / totals.clip(1)  # a lost class is worse
        takes_all = ((have == totals) & (totals > 0)).any(-1)
        return np.where(takes_all, np.inf, weighed.sum(-1) + off.sum(-1) ** 2 / len(labels))

    for _ in range(_MOST_MOVES):
        leaving, joining = (np.r_[-1, np.flatnonzero(held[movable] == side)] for side in (1, 0))
        misses = miss(have - counts[leaving, None] + counts[joining])
        out, into = np.unravel_index(misses.argmin(), misses.shape)
        if out == into == 0:
            return
        have = have - counts[leaving[out]] + counts[joining[into]]
        held[movable[[at for at in (leaving[out], joining[into]) if at >= 0]]] ^= True


def deal(labels: np.ndarray, groups: np.ndarray | None, folds: int, *key: int) -> np.ndarray:
    """Each row's fold. Large groups are placed first, then single rows even the folds out."""
    of_row, sizes, classes = lined_up(labels, groups, key)
    fold_of = np.empty(len(sizes), np.int64)
    load = np.zeros((labels.max() + 1, folds))  # rows of each class in each fold
    weights = 1 / np.bincount(labels).clip(1)
    in_order, ends = labels[of_row.argsort(kind="stable")], sizes.cumsum()
    large = np.flatnonzero(sizes > 1)
    for group in large[(-sizes[large]).argsort(kind="stable")]:
        counts = np.bincount(in_order[ends[group] - sizes[group] : ends[group]], None, len(load))
        crowding = ((counts * weights)[:, None] * load).sum(0)
        fold_of[group] = fold = np.lexsort((load.sum(0), crowding))[0]
        load[:, fold] += counts
    deal_singles(fold_of, load, sizes, classes)
    return fold_of[of_row]


def deal_singles(
    fold_of: np.ndarray, load: np.ndarray, sizes: np.ndarray, classes: np.ndarray
) -> None:
    """Give each group of one row to the fold that has the fewest of its class."""
    folds = load.shape[1]
    for label in np.unique(classes):
        singles = np.flatnonzero((classes == label) & (sizes == 1))
        emptiest = load.sum(0).argsort(kind="stable")
        heights = load[label, emptiest] + np.arange(len(singles))[:, None]  # turns × folds
        fold_of[singles] = emptiest[heights.ravel().argsort(kind="stable")[: len(singles)] % folds]
        load[label] += np.bincount(fold_of[singles], minlength=folds)
