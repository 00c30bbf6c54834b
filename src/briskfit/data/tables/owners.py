"""A column that the rows belong to, though its name does not say so."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text
from briskfit.data.tables.columns import Parsed
from briskfit.data.tables.identifiers import FEWEST_GROUPS, are_whole

_MOST_MEASUREMENTS = 30
_SAMPLE = 200


def are_serial(parsed: Parsed, is_first: bool) -> bool:
    """P001, P002 and so on; or, in the first column, any whole numbers."""
    if parsed.column.kind != "category":
        return is_first and are_whole(parsed) and not parsed.column.unit
    texts = [as_text(cell).strip() for cell in parsed.cells[:_SAMPLE] if cell != ""]
    stems = {re.sub(r"\d+", "0", text) for text in texts}
    return len(stems) == 1 and "0" in stems.pop()


def owns_its_rows(name: str, parsed: Mapping[str, Parsed], labels: np.ndarray) -> bool:
    """Whether each value has one class, and rows so alike that a model would recognise them.

    A postal code may settle the class too, but its rows differ as any others do.
    """
    keys = parsed[name].values
    if not FEWEST_GROUPS <= len(pd.unique(keys)) <= len(keys) * 2 / 3:
        return False
    classes = pd.Series(labels).groupby(keys).agg(["min", "max"])
    if (classes["min"] == classes["max"]).mean() < 0.95:
        return False
    others = [one.values for key, one in parsed.items() if key != name and one.column.is_numeric]
    if parsed[name].column.is_numeric and _may_be_a_measurement(keys, classes["min"]):
        return False
    return _are_alike(others[:_MOST_MEASUREMENTS], keys, labels)


def _may_be_a_measurement(keys: np.ndarray, class_by_key: pd.Series) -> bool:
    """Neighbouring values share their class, and the rows do not come key by key, 1, 2, 3."""
    is_smooth = (np.diff(class_by_key) != 0).mean() < 0.1
    return bool(is_smooth and not (keys[0] <= 1 and np.isin(np.diff(keys), (0, 1)).all()))


def _are_alike(measurements: Sequence[np.ndarray], keys: np.ndarray, labels: np.ndarray) -> bool:
    """Rows of one key differ far less than those of one class, though they are no mere copies."""
    frame = pd.DataFrame(dict(enumerate(measurements)), range(len(keys)))
    by_key, by_class = (frame.groupby(by).var().mean() for by in (keys, labels))
    return bool((by_key < by_class / 2).sum() >= max(2, frame.shape[1] / 2) and by_key.any())
