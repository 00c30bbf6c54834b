"""Which rows are not independent of each other."""

import hashlib

import numpy as np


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
