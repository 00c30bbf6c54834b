"""What a finished run made of its validation and test rows, for comparisons and reports."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from briskfit import files
from briskfit.errors import UserError


class Rows(NamedTuple):
    """Labelled rows and what a model made of them. Format 1 kept no `chances` or `origins`."""

    labels: np.ndarray
    predicted: np.ndarray
    chances: np.ndarray | None
    origins: np.ndarray | None
    groups: np.ndarray | None


@dataclass
class HeldOut:
    # Each distinct validation row, and the share of its members that got it right.
    val_rows: np.ndarray
    val_hits: np.ndarray
    # The test rows or, without any, the validation rows, each by a member not trained on it.
    rows: np.ndarray
    labels: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray
    # Positions in `rows` and encoded inputs: the most confident mistakes, then a fair sample.
    mistakes: np.ndarray
    mistake_inputs: np.ndarray
    sample: np.ndarray
    sample_inputs: np.ndarray
    # Not in format 1. For each of `rows`, then of `val_rows`: its probabilities, its group, and
    # what the user knows it by. Those of a validation row are the mean over the repeats.
    chances: np.ndarray | None = None
    groups: np.ndarray | None = None
    origins: np.ndarray | None = None
    val_chances: np.ndarray | None = None
    val_groups: np.ndarray | None = None
    val_origins: np.ndarray | None = None
    val_labels: np.ndarray | None = None
    val_predicted: np.ndarray | None = None

    @property
    def main_part(self) -> Rows:
        return Rows(self.labels, self.predicted, self.chances, self.origins, self.groups)

    @property
    def val_part(self) -> Rows | None:
        if self.val_labels is None or self.val_predicted is None:
            return self.main_part if np.array_equal(self.rows, self.val_rows) else None
        return Rows(
            self.val_labels, self.val_predicted, self.val_chances, self.val_origins, self.val_groups
        )

    def save(self, path: Path) -> None:
        with files.atomic(path) as file:
            np.savez(file, **{key: one for key, one in vars(self).items() if one is not None})

    @classmethod
    def load(cls, path: Path) -> "HeldOut":
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return cls(**arrays)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(f"Cannot read {path}: {error}") from error
