"""Work through many pictures a block at a time, so that their floats never fill the memory."""

import numpy as np

_ROWS = 1_024


def in_blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _ROWS + 1)
