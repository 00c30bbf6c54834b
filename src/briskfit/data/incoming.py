"""New input for a trained model. `tables.incoming` and `pictures.incoming` each read their kind."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Reading:
    """What the user says of a table that could be read in two ways, and wants back from it."""

    header: bool | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    keep: tuple[str, ...] = ()  # columns that come back beside the predictions, as written


@dataclass
class Chunk:
    """Some rows, encoded, with what goes beside their predictions: a column's name to its cells."""

    inputs: np.ndarray
    beside: dict[str, list[str]] = field(default_factory=dict)


class Examples(NamedTuple):
    """Labelled rows, encoded."""

    inputs: np.ndarray
    labels: list[Any]  # as they were written
    groups: np.ndarray | None  # the same number for rows that are not independent
    origins: np.ndarray | None  # as in `Dataset`
    notes: list[str]


def as_source(x: Any) -> Any:
    return Path(x).expanduser() if isinstance(x, str | os.PathLike) else x
