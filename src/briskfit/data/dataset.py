"""A whole data set in memory, with its test rows set aside."""

import hashlib
import json
import math
from dataclasses import dataclass, field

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
    # Rows with the same number here stay on one side of every split.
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
    format: int = 2  # of the run that reads it, as in `Data`

    @property
    def training_part(self) -> np.ndarray:
        """All rows but the test rows."""
        return np.delete(np.arange(len(self.labels)), self.test_rows)

    def digest(self) -> str:
        """Changes when, and only when, the data would train or score differently."""
        self.content = self.content or digest_of(self.inputs)
        columns = [(c.name, c.kind, c.offset, c.levels) for c in self.schema.columns]
        described = json.dumps([self.content, self.inputs.shape, self.schema.classes, columns])
        parts = (self.labels, self.test_rows, self.groups, self.val_rows)
        rows = [digest_of(part.astype("<i8")) for part in parts if part is not None]
        return digest_of("".join([described, *rows]).encode())


def digest_of(content: bytes | np.ndarray) -> str:
    flat = content if isinstance(content, bytes) else np.ascontiguousarray(content).ravel().data
    return hashlib.sha256(flat).hexdigest()


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """At most that many of `rows`, evenly spread."""
    return rows[:: math.ceil(len(rows) / most)]
