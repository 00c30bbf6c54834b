"""Which rows are not independent of each other."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

_MANY_VALUES = 10
_BEYOND_CHANCE = 5  # times as often as the other rows would have it


def identical_rows(inputs: np.ndarray) -> np.ndarray:
    """For each row, the number of its group of identical rows."""
    seen: dict[bytes, int] = {}
    rows = inputs.reshape(len(inputs), -1)
    digests = (hashlib.sha1(row.tobytes(), usedforsecurity=False).digest() for row in rows)
    return np.array([seen.setdefault(digest, len(seen)) for digest in digests])


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest groups that split no group of either kind."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    second = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, second)), shape=(second.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first]


def row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Equal where two rows say the same."""
    from pandas.util import hash_array

    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = hash_array(hashes ^ hash_array(column + 0.0))  # -0.0 is 0.0
    return hashes


def copied_rows(columns: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """For each row of a table, a number that it shares with its copies alone.

    Identical rows are a coincidence if, with the columns drawn independently, the table would be
    expected to hold that row at least once. Otherwise someone copied them. Oversampling makes a
    row's own values common, so the rows of an oversampled class are copies in any case.
    """
    from pandas import factorize

    rows, kinds = np.arange(len(labels)), factorize(row_hashes(columns))[0]
    _, first, counts = np.unique(kinds, return_index=True, return_counts=True)
    repeated = counts > 1
    if not repeated.any():
        return rows
    expected, from_others = np.zeros((2, len(counts)))
    expected[repeated], from_others[repeated] = _expected(
        columns, first[repeated], counts[repeated]
    )
    is_copy = (expected < 1)[kinds] | _oversampled(kinds, labels, from_others)
    return factorize(np.where(is_copy, kinds, len(counts) + rows))[0]


def _expected(columns: Sequence[np.ndarray], rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How often each of `rows` would occur: judged by the whole table, and by the other rows.

    Measurements that were not taken (zero, empty or at their floor) go missing together, so they
    count as one draw.
    """
    from pandas import factorize

    total = len(columns[0])
    expected, absent = np.full((2, len(rows)), float(total)), np.ones((2, len(rows)))
    for column in columns:
        codes, values = factorize(column, use_na_sentinel=False)
        often = np.bincount(codes)[codes[rows]]
        shares = np.stack([often, often - counts]) / total
        cells = column[rows]
        is_absent = np.isnan(cells) | (cells == 0) | (cells == np.fmin.reduce(values))
        is_absent &= len(values) > _MANY_VALUES
        absent = np.where(is_absent, np.minimum(absent, shares), absent)
        expected *= np.where(is_absent, 1, shares)
        if expected.max() < 1:
            break
    return expected * absent


def _oversampled(kinds: np.ndarray, labels: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The rows of classes that mostly repeat beyond chance, while another class does not repeat."""
    classes = labels.max() + 1
    pairs, counts = np.unique(kinds * classes + labels, return_counts=True)
    kind, label = np.divmod(pairs, classes)
    distinct = np.bincount(label)
    single = np.bincount(label, counts == 1)
    beyond = np.bincount(label, counts > np.maximum(1, _BEYOND_CHANCE * expected[kind]))
    columns_are_rich = ((single > distinct / 2) & (single > _MANY_VALUES)).any()
    return (columns_are_rich & (distinct > 1) & (beyond > distinct / 2))[labels]
