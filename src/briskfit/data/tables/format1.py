"""How format 1 understood a table's columns, which a run needs to go on as it began.

Nothing here may change, and no new run uses it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from briskfit.data.schema import Column, Kind
from briskfit.data.tables import columns, dates, levels, numbers
from briskfit.data.tables.cells import distinct_cells, is_missing
from briskfit.data.tables.columns import Parsed


def kind_of(cells: pd.Series) -> Kind | None:
    """Times of day and numbers with a unit were categories, and codes were numbers."""
    if columns.native_kind(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return None
    present = [cell for cell in distinct_cells(cells)[1] if not is_missing(cell)]
    if levels.are_booleans(present) or sum(map(dates.is_date, present)) > len(present) / 2:
        return None
    words = sum(not numbers.readings(cell) for cell in present)
    return "number" if words <= min(20, 0.1 * len(present)) else "category"


def with_one_gap(parsed: Parsed) -> Parsed:
    return replace(parsed, cells=["" if is_missing(cell) else cell for cell in parsed.cells])


def describe(parsed: Parsed, rows: np.ndarray) -> tuple[Column, list[str]]:
    """A gap had no level, and each of the thousand most frequent categories had one."""
    column, notes = columns.describe(parsed, rows)
    values = parsed.values[rows]
    if not column.is_numeric:
        counts = np.bincount(values, minlength=len(parsed.cells)).tolist()
        found = levels.make_levels(column.kind, parsed.cells, counts, least_share=0)[0]
        column.levels = [level for level in found if not is_missing(level[0])]
    elif len(present := values[~np.isnan(values)]):
        column.offset = columns.plain_offset(column.kind, present)
    return column, notes
