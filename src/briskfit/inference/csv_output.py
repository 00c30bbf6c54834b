"""Predictions as CSV."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from briskfit.errors import UserError, listing
from briskfit.runs.held_out import Rows
from briskfit.spreadsheet import csv_line, inert

if TYPE_CHECKING:
    from briskfit.inference.predictor import Model


def write_predictions(
    model: "Model",
    x: Any,
    file: BinaryIO,
    threshold: float | None = None,
    with_probabilities: bool = True,
    name: str = "prediction",
    number: str | None = None,
) -> int:
    """One line for each row, written as the input is read. Returns the number of rows.

    `name` heads the predictions, and `number` a first column that counts the rows.
    """
    model.check_threshold(threshold)
    header = [name, *_probability_names(model.classes if with_probabilities else ())]
    keep = model.reading.keep
    first = [number] if number else []
    if taken := [one for one in keep if one in (*header, number)]:
        raise UserError(f"Cannot keep {listing(taken)}: the output has a column of that name.")
    if number in header:
        raise UserError(f"--number {number}: the output has a column of that name.")
    if not model.schema.columns and set(keep) - {"file"}:
        raise UserError("--keep copies columns of a table, and this model was not trained on one.")
    rows = 0
    for chunk in model.chunks(x):
        chances = model.probabilities(chunk.inputs)
        columns = [np.arange(len(chances)) + rows + 1 for _ in first]
        columns += map(_texts, chunk.beside.values())
        columns.append(_texts(model.classes).take(model.decide(chances, threshold)))
        if not rows and len(chances):
            file.write(csv_line([*first, *chunk.beside, *header]).encode())
        _write(file, columns, chances if with_probabilities else chances[:, :0])
        rows += len(chances)
    if not rows:
        file.write(csv_line([*first, *keep, *header]).encode())
    return rows


def write_rows(rows: Rows, classes: Sequence[Any], file: BinaryIO) -> None:
    """One line for each labelled row. `classes` goes on past the model's, to those it never saw."""
    if rows.chances is None or rows.origins is None:
        raise UserError(
            "A run of format 1 lacks the numbers and the probabilities of its held-out rows. Give "
            "labelled data after the run, or train it again."
        )
    is_numbered = rows.origins.dtype.kind in "iu"
    names = _probability_names(classes[: rows.chances.shape[1]])
    file.write(csv_line(["row" if is_numbered else "file", "label", "prediction", *names]).encode())
    order = rows.origins.argsort(kind="stable")
    origins = rows.origins[order] if is_numbered else _texts(rows.origins[order])
    labels = [_texts(classes).take(part[order]) for part in (rows.labels, rows.predicted)]
    _write(file, [origins, *labels], rows.chances[order])


def _probability_names(classes: Iterable[Any]) -> list[str]:
    return [f"probability_{name}" for name in classes]


def _texts(cells: Iterable[Any]) -> Any:
    import pyarrow

    return pyarrow.array(map(inert, cells), pyarrow.string())


def _write(file: BinaryIO, columns: list[Any], chances: np.ndarray) -> None:
    import pyarrow.csv

    columns = [*columns, *np.ascontiguousarray(chances.T)]
    table = pyarrow.table(columns, names=[str(at) for at in range(len(columns))])
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
