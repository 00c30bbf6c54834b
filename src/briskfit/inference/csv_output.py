"""Predictions as CSV."""

from typing import Any, BinaryIO

import numpy as np
import pyarrow
from pyarrow import csv as arrow_csv

from briskfit.inference.predictor import Model
from briskfit.spreadsheet import csv_line, inert


def write_predictions(model: Model, x: Any, file: BinaryIO) -> int:
    """One line for each row, written as the input is read. Returns the number of rows."""
    labels = pyarrow.array([inert(name) for name in model.classes])
    header = ["prediction", *(f"probability_{name}" for name in model.classes)]
    rows = 0
    for chunk in model.chunks(x):
        chances = model.ensemble.probabilities(chunk.inputs)
        columns = [labels.take(model.ensemble.decide(chances)), *np.ascontiguousarray(chances.T)]
        columns[:0] = [pyarrow.array(map(inert, cells)) for cells in chunk.beside.values()]
        if not rows and len(chances):
            file.write(csv_line([*chunk.beside, *header]).encode())
        table = pyarrow.table(columns, names=[str(at) for at in range(len(columns))])
        arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=False))
        rows += len(chances)
    if not rows:
        file.write(csv_line(header).encode())
    return rows
