"""Pictures that stay in their file until they are asked for."""

import math
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class OnDisk:
    """Indexed like an array of rows × channels × height × width. Unlike a memory map, it leaves
    nothing resident of what it has read."""

    path: Path
    offsets: np.ndarray  # of each row, in bytes
    picture_shape: tuple[int, ...]
    ndim = 4

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.picture_shape

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape)

    def digest(self) -> str:
        """That of the same pictures in an array."""
        found = sha256()
        for start in range(0, len(self), 256):
            found.update(self[start : start + 256].data)
        return found.hexdigest()

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: Any) -> np.ndarray:
        offsets = self.offsets[rows]
        pixels = np.empty((offsets.size, *self.picture_shape), np.uint8)
        with self.path.open("rb") as file:
            for offset, picture in zip(offsets.ravel(), pixels, strict=True):
                file.seek(offset)
                if file.readinto(picture) != picture.size:
                    raise OSError(f"The cache {self.path} is cut short. Delete it.")
        return pixels.reshape(*offsets.shape, *self.picture_shape)


def only(pixels: Any, rows: np.ndarray) -> Any:
    """Those rows, without reading any that are on disk."""
    is_on_disk = isinstance(pixels, OnDisk)
    return replace(pixels, offsets=pixels.offsets[rows]) if is_on_disk else pixels[rows]
