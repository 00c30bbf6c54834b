"""Arrays that go to a network as they are: what a user's own DataModule serves."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from briskfit.data.incoming import Chunk, Examples
from briskfit.errors import UserError

_ROWS_AT_ONCE = 4096


class Unchanged(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.output_shape = tuple(shape)

    def fit(self, inputs: np.ndarray, rows: np.ndarray) -> None:
        """There is nothing to learn."""

    def forward(self, x: Tensor) -> Tensor:
        return x


def chunks(source: Any, shape: tuple[int, ...]) -> Iterator[Chunk]:
    """`source` is an array or a .npy file, of one row or of many."""
    sides = " × ".join(map(str, shape))
    wanted = f"This model takes numbers of shape N × {sides}, as an array or a .npy file"
    try:
        array = np.load(source, mmap_mode="r") if isinstance(source, Path) else np.asarray(source)
        array = array[None] if array.shape == tuple(shape) else array
    except (ValueError, AttributeError, EOFError) as error:
        raise UserError(f"{wanted}.") from error
    if array.shape[1:] != tuple(shape) or array.dtype.kind not in "biuf":
        raise UserError(f"{wanted}; got {array.dtype} of shape {array.shape}.")
    for start in range(0, len(array), _ROWS_AT_ONCE):
        rows = array[start : start + _ROWS_AT_ONCE].astype(np.float32)
        if not np.isfinite(rows).all():
            raise UserError(f"{wanted}; some are NaN or infinite.")
        yield Chunk(rows)


def examples(source: Any, shape: tuple[int, ...]) -> Examples:
    if not isinstance(source, tuple | list) or len(source) != 2 or len(source[0]) != len(source[1]):
        raise UserError("This model is scored in Python, on a pair: an array, and a label a row.")
    inputs = np.concatenate([chunk.inputs for chunk in chunks(source[0], shape)])
    return Examples(inputs, np.asarray(source[1]).tolist(), None, None, [])
