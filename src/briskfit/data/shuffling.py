"""Orders that a seed fixes for good."""

import numpy as np


def shuffled(count: int, *key: int) -> np.ndarray:
    """A permutation that depends on `key` alone, in every version of NumPy."""
    return np.random.PCG64([len(key), *key]).random_raw(count).argsort()
