"""A column that the rows belong to, though its name does not say so."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text
from briskfit.data.tables.columns import Parsed
from briskfit.data.tables.identifiers import FEWEST_GROUPS, are_whole

_MOST_MEASUREMENTS = 30
_SAMPLE = 200


def are_serial(parsed: Parsed, labels: np.ndarray, is_first: bool) -> bool:
    """P001, P002 and so on; or, in the first column, whole numbers that measure nothing."""
    if parsed.column.kind == "category":
        texts = [as_text(cell).strip() for cell in parsed.cells[:_SAMPLE] if cell != ""]
        stems = {re.sub(r"\d+", "0", text) for text in texts}
        return len(stems) == 1 and "0" in stems.pop()
    if not is_first or not are_whole(parsed) or parsed.column.unit:
        return False
    keys = parsed.values
    counts_up = keys[0] <= 1 and np.isin(np.diff(keys), (0, 1)).all()
    return bool(counts_up) or not _order_tells_the_class(keys, labels)


def _order_tells_the_class(keys: np.ndarray, labels: np.ndarray) -> bool:
    """Neighbouring values share their class clearly more often than any two do."""
    classes = pd.Series(labels).groupby(keys).first()
    by_chance = 1 - (classes.value_counts(normalize=True) ** 2).sum()
    return bool(np.count_nonzero(np.diff(classes)) <= 0.7 * by_chance * len(classes))


def owns_its_rows(name: str, parsed: Mapping[str, Parsed], labels: np.ndarray) -> bool:
    """Whether each value has one class, and rows so alike that a model would recognise them.

    A postal code may settle the class too, but its rows differ as any others do.
    """
    keys = parsed[name].values
    classes = pd.Series(labels).groupby(keys).agg(["min", "max"])
    if len(classes) < FEWEST_GROUPS or (classes["min"] == classes["max"]).mean() < 0.95:
        return False
    others = [one.values for key, one in parsed.items() if key != name and one.column.is_numeric]
    # Mere copies of a row are alike whatever the column is.
    rows = pd.DataFrame(dict(enumerate([keys, labels, *others[:_MOST_MEASUREMENTS]])))
    rows = rows.drop_duplicates()
    keys, labels = rows.pop(0).to_numpy(), rows.pop(1).to_numpy()
    if len(classes) > len(rows) * 2 / 3:
        return False
    by_key, by_class = (rows.groupby(by).var().mean() for by in (keys, labels))
    return bool((by_key < by_class / 2).sum() >= max(2, rows.shape[1] / 2))
