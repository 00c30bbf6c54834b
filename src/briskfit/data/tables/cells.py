"""The cells of a column, and those that say nothing."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text

# A column as it was read. A few rows from memory stay lists, since pandas is slow to start.
Cells: TypeAlias = pd.Series | list[Any]

MISSING = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?", "\\n"}
    | {"inf", "+inf", "-inf", "infinity", "-infinity"}
)


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in MISSING


def distinct_cells(column: Cells) -> tuple[np.ndarray, list[Any]]:
    """Cells, and each row's position among them. An empty cell is among them as ""."""
    if isinstance(column, list):
        return np.arange(len(column)), ["" if pd.isna(cell) is True else cell for cell in column]
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # lists or dictionaries in cells
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    if (empty := codes < 0).any():
        return np.where(empty, len(distinct), codes), [*distinct.tolist(), ""]
    return codes, distinct.tolist()


def row_texts(frame: pd.DataFrame, at: int) -> list[str]:
    cells = frame.iloc[at : at + 1].to_numpy(object)[0]
    return ["" if pd.isna(cell) else as_text(cell).strip() for cell in cells]
