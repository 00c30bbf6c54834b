"""The rows of a table that have a label."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from briskfit.data.copies import copied_rows
from briskfit.data.incoming import Examples
from briskfit.data.labels import as_text
from briskfit.data.schema import Label
from briskfit.data.tables.cells import Cells, distinct_cells, is_missing
from briskfit.data.tables.encoding import Encoder
from briskfit.data.tables.grouping import group_numbers
from briskfit.data.tables.reader import read_table
from briskfit.errors import UserError, listing


def read_labels(column: pd.Series, from_file: bool) -> tuple[np.ndarray, list[Label]]:
    """Each row's position among the distinct labels, -1 if it has none; and those labels.

    A file's labels are text. Those in memory keep their type.
    """
    codes, cells = distinct_cells(column)
    exact = isinstance(column.dtype, pd.CategoricalDtype)
    labels: list[Label] = []
    for cell in cells:
        keeps_type = not from_file and isinstance(cell, int | float)
        labels.append(cell if keeps_type else as_text(cell) if exact else as_text(cell).strip())
    absent = np.array([label in ("", "?") for label in labels], bool)
    return np.where(absent[codes], -1, codes), labels


def labelled_rows(
    frame: pd.DataFrame, target: str, from_file: bool, notes: list[str]
) -> tuple[pd.DataFrame, np.ndarray, list[Label]]:
    codes, labels = read_labels(frame[target], from_file)
    if (codes < 0).all():
        raise UserError(f"The target {target} is empty in every row. Is data.target right?")
    if (codes < 0).any():
        notes.append(f"Rows left out for having no label: {(codes < 0).sum():,}.")
        frame, codes = frame[codes >= 0], codes[codes >= 0]
    if doubtful := [label for label in labels if label not in ("", "?") and is_missing(label)]:
        notes.append(f"The label {listing(doubtful)} is a class. Empty its cells if it means none.")
    return frame, codes, labels


def with_labels(frame: pd.DataFrame, target: str, labels: Any) -> pd.DataFrame:
    column = pd.DataFrame(labels)
    if column.shape != (len(frame), 1):
        raise UserError(
            f"The inputs were read as {len(frame):,} rows × {frame.shape[1]:,} columns, and the "
            f"labels have shape {column.shape}. Give one label a row."
        )
    return frame.assign(**{target: column.iloc[:, 0].array})


def read_labelled(encoder: Encoder, source: Any) -> tuple[Examples, dict[str, Cells]]:
    """New rows for a trained model, those that have a label; and their group columns."""
    target = str(encoder.schema.target)
    is_pair = isinstance(source, tuple) and len(source) == 2
    table = read_table(source[0] if is_pair else source, encoder.hints())
    sources = encoder.sources(list(table.frame.columns), table.has_header)
    frame = table.frame[list(sources.values())].set_axis(list(sources), axis=1)
    if is_pair:
        frame = with_labels(frame, target, source[1])
    if target not in frame:
        raise UserError(f"The labelled data needs the target column, {target}.")
    notes = list(table.notes)
    frame, codes, labels = labelled_rows(frame, target, isinstance(source, Path), notes)
    inputs = encoder.encode(frame, table.spelling.decimal)

    named = {name: frame[name] for name in encoder.schema.groups if name in frame}
    if lacking := [name for name in encoder.schema.groups if name not in frame]:
        notes.append(f"There is no column {listing(lacking)}, so the rows count as independent.")
    groups = group_numbers(named.values(), copied_rows(list(inputs.T), codes))
    written = [labels[code] for code in codes]
    origins = frame.index.to_numpy() + 1
    return Examples(inputs, written, groups, origins, notes + encoder.notes()), named
