"""A Parquet file, or a folder of its parts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import dataset

from briskfit.data.tables.memory import from_memory
from briskfit.data.tables.table import Hints, Table
from briskfit.errors import UserError


def read_parquet(path: Path, hints: Hints) -> Iterator[Table]:
    # In nanoseconds, INT96 dates before 1677 or after 2262 wrap around.
    form = dataset.ParquetFileFormat(read_options={"coerce_int96_timestamp_unit": "us"})
    try:
        stored = dataset.dataset(path, format=form, partitioning="hive")
        if path.is_dir():  # a part may lack a column, or hold only gaps in it
            schemas = [stored.schema, *(part.physical_schema for part in stored.get_fragments())]
            whole = pyarrow.unify_schemas(schemas, promote_options="permissive")
            stored = dataset.dataset(path, whole, format=form, partitioning="hive")
        about = stored.schema.pandas_metadata or {}
        index = about.get("index_columns", [])
        # The columns that name a part's folder would come last, where the target is looked for.
        place = {column["field_name"]: at for at, column in enumerate(about.get("columns", []))}
        names = sorted(stored.schema.names, key=lambda name: place.get(name, len(place)))
        rows, done = hints.chunk_rows(len(stored.schema)), 0
        for batch in stored.to_batches(
            names, batch_size=rows, batch_readahead=1, fragment_readahead=1
        ):
            exact = {pyarrow.int64(): pd.Int64Dtype()}.get  # also beside a gap
            frame = batch.to_pandas(ignore_metadata=True, types_mapper=exact)
            yield replace(from_memory(_with_index(frame, index, done), hints), how="Parquet")
            done += len(frame)
    except pyarrow.ArrowException as error:
        raise UserError(f"it is damaged: {error}") from error


def _with_index(frame: pd.DataFrame, index: list, done: int) -> pd.DataFrame:
    """A named index comes first, as in a CSV file. pandas stores it last, or as a range."""
    for level in reversed(index):
        if isinstance(level, str):
            column = frame.pop(level)
            if not level.startswith("__index_level_"):
                frame.insert(0, level, column)
        elif level["name"] is not None and level["name"] not in frame:
            counted = level["start"] + level["step"] * (done + np.arange(len(frame)))
            frame.insert(0, level["name"], counted)
    return frame
