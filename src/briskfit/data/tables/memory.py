"""A table from memory: a DataFrame, an array, or rows as dictionaries."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from briskfit.data.schema import Spelling
from briskfit.data.tables.names import unique_names
from briskfit.data.tables.table import Hints, Table, check_width
from briskfit.errors import UserError

_FEW_ROWS = 32


def from_memory(source: Any, hints: Hints) -> Table:
    source = source.toarray() if hasattr(source, "toarray") else source  # a sparse matrix
    records = _records(source)
    named = records is not None or isinstance(source, pd.DataFrame | dict)
    try:
        if not named:
            source = np.atleast_2d(np.asarray(source, object if type(source) is list else None))
        # As objects, long whole numbers stay exact beside a gap.
        frame = pd.DataFrame(records, dtype=object) if records else pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise UserError(f"Expected a DataFrame or an array of rows × columns: {error}") from error
    check_width(frame.shape[1])
    named = named and not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    if _has_wanted_index(frame, [*hints.expected, *hints.as_text]):
        frame = frame.reset_index()
    frame = frame.set_axis(unique_names(list(frame.columns)), axis=1).reset_index(drop=True)
    exact = hints.spelled(list(frame.columns), named) if records else set()
    frame = frame.infer_objects().assign(**{name: frame[name] for name in exact if name})
    for name, kind in frame.dtypes.items():
        if isinstance(kind, pd.PeriodDtype):
            frame[name] = frame[name].dt.to_timestamp()
    return Table(frame, "data in memory", named, Spelling(hints.decimal))


def few_rows(source: Any, wanted: Collection[str]) -> dict[str, list[Any]] | None:
    """The columns of a few named rows as lists, without the milliseconds that pandas takes."""
    if isinstance(source, pd.DataFrame):
        if len(source) > _FEW_ROWS or _has_wanted_index(source, wanted):
            return None
        names, columns = source.columns.tolist(), source.to_numpy(object).T.tolist()
    elif (records := _records(source)) and len(records) <= _FEW_ROWS:
        names = list({name: None for record in records for name in record})
        columns = [[record.get(name) for record in records] for name in names]
    else:
        return None
    check_width(len(names))
    is_named = names != list(range(len(names)))
    return dict(zip(unique_names(names), columns, strict=True)) if is_named else None


def _records(source: Any) -> list[dict[Any, Any]] | None:
    if isinstance(source, pd.Series):
        return [source.to_dict()]
    if isinstance(source, dict):
        is_column = (
            isinstance(one, Collection) and not isinstance(one, str) for one in source.values()
        )
        return None if any(is_column) else [source]
    is_rows = isinstance(source, list) and source and all(isinstance(one, dict) for one in source)
    return source if is_rows else None


def _has_wanted_index(frame: pd.DataFrame, wanted: Collection[str]) -> bool:
    return any(name in wanted and name not in frame.columns for name in frame.index.names)
