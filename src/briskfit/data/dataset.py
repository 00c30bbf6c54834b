"""A whole data set in memory, with its test rows set aside."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field

import numpy as np

from briskfit.data.schema import Schema

MIN_ROWS = 10
MAX_CLASSES = 1_000


@dataclass
class Dataset:
    name: str
    schema: Schema
    inputs: np.ndarray  # float32 rows × columns, or uint8 rows × channels × height × width
    # int64 positions in schema.classes; one past the last for a test row of an unseen class.
    labels: np.ndarray
    test_rows: np.ndarray
    # Rows with the same number here are not independent, and stay on one side of a drawn split.
    groups: np.ndarray | None = None
    # Validation rows that came with the data; without them, they are drawn.
    val_rows: np.ndarray | None = None
    default_val_fraction: float = 0.2
    # A digest of `inputs`, where the reader has one already.
    content: str = ""
    # What the user knows each row by: its number in its table, from 1, or its file's path.
    origins: np.ndarray | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    times: np.ndarray | None = None  # if given, later rows test and validate earlier ones
    format: int = 2  # of the run that reads it, as in `Data`

    @property
    def training_part(self) -> np.ndarray:
        """All rows but the test rows."""
        return np.delete(np.arange(len(self.labels)), self.test_rows)

    def digest(self) -> str:
        """Changes whenever the data, as it was understood, would train or score differently."""
        if self.format == 1:
            from briskfit.data import format1

            return format1.digest(self)
        self.content = self.content or digest_of(self.inputs)
        # A picture's path says where its folder is, which is no part of the data.
        numbered = None if self.schema.picture_shape else self.origins
        parts = (self.labels, self.test_rows, self.groups, self.val_rows, self.times, numbered)
        rows = [None if part is None else digest_of(part.astype("<f8")) for part in parts]
        described = [self.content, self.inputs.shape, asdict(self.schema), rows]
        return digest_of(json.dumps(described).encode())


def digest_of(content: bytes | np.ndarray) -> str:
    flat = content if isinstance(content, bytes) else np.ascontiguousarray(content).ravel().data
    return hashlib.sha256(flat).hexdigest()


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """At most that many of `rows`, evenly spread."""
    return rows[:: math.ceil(len(rows) / most)]
