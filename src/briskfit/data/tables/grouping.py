"""What the rows of a table belong to, and when they happened."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from briskfit.data.copies import joined
from briskfit.data.labels import folded
from briskfit.data.tables.cells import Cells, distinct_cells, is_missing
from briskfit.data.tables.columns import Parsed, native_kind
from briskfit.data.tables.identifiers import FEWEST_GROUPS, names_a_person
from briskfit.errors import UserError


def group_keys(column: Cells) -> np.ndarray:
    """Each row's group, compared as categories are; None for a row without one."""
    codes, cells = distinct_cells(column)
    keys = [str(cell) if type(cell) is int else folded(cell) for cell in cells]
    return np.array([None if is_missing(k) and k != "NA" else k for k in keys], object)[codes]


def group_numbers(columns: Iterable[Cells], groups: np.ndarray) -> np.ndarray:
    """`groups`, joined wherever rows share a value. A row without a value joins none."""
    for column in columns:
        codes = pd.factorize(column if native_kind(column) else group_keys(column))[0]
        groups = joined(groups, np.where(codes < 0, len(codes) + np.arange(len(codes)), codes))
    return groups


def default_groups(
    frame: pd.DataFrame, identifiers: list[str], labels: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Those of the repeated `identifiers` that the rows can be split by, and each row's group.

    Customers and products together chain all rows into one group; then the people count.
    """
    chosen: list[str] = []
    groups = np.arange(len(labels))
    for name in sorted(identifiers, key=lambda name: not names_a_person(name)):
        tried = group_numbers([frame[name]], groups)
        sizes = np.bincount(tried)
        groups_of_class = np.bincount(pd.unique(labels * len(sizes) + tried) // len(sizes))
        names_the_class = (groups_of_class[labels] == 1).mean() > 0.5
        is_chained = bool(chosen) and sizes.max() > max(len(labels) / 5, np.bincount(groups).max())
        if len(sizes) >= FEWEST_GROUPS and not names_the_class and not is_chained:
            chosen, groups = [*chosen, name], tried
    return chosen, groups


def shared_groups(training: pd.DataFrame, test: Mapping[str, Cells]) -> dict[str, int]:
    """For each group column of `test`, how many of its groups the training rows have too."""
    return {
        name: count
        for name, column in test.items()
        if (count := len(set(group_keys(column)) & set(group_keys(training[name])) - {None}))
    }


def times_of(parsed: Parsed, groups: np.ndarray | None, notes: list[str]) -> np.ndarray:
    """Each row's place in time. A group stands where it began, so that it stays on one side."""
    name = parsed.column.name
    if not parsed.column.is_numeric or not len(parsed.present()):
        raise UserError(
            f"data.time={name}: this column holds neither dates nor numbers, so it has no order."
        )
    times = pd.Series(parsed.values)
    notes.append(f"Split by {name}: the latest rows test, and those just before them validate.")
    if groups is not None:
        times = times.groupby(groups).transform("min")
        notes.append("Each group stays whole, at the time of its first row.")
    if unknown := int(times.isna().sum()):
        notes.append(f"Rows with no {name}, which count as the earliest: {unknown:,}.")
    return times.fillna(times.min()).to_numpy()
