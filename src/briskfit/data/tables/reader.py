"""Read a table from a file of any kind, told by its content, or take one from memory."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from briskfit.data.tables import arff
from briskfit.data.tables.memory import from_memory
from briskfit.data.tables.packed import unpacked
from briskfit.data.tables.table import MAX_BYTES, MAX_CELLS, Hints, Table
from briskfit.data.tables.text import encoding_of
from briskfit.errors import Ambiguous, UserError, not_found


def read_table(source: Any, hints: Hints) -> Table:
    """The whole table."""
    if isinstance(source, Path) and source.is_file() and source.stat().st_size > MAX_BYTES:
        raise UserError(f"{source} is too large to train on: the limit is 8 GiB.")
    chunks, cells = [], 0
    for chunk in read_chunks(source, hints):
        chunks.append(chunk)
        if (cells := cells + chunk.frame.size) > MAX_CELLS:
            raise UserError(
                f"The table is too large to train on: the limit is {MAX_CELLS:,} cells."
            )
    if not any(len(chunk.frame) for chunk in chunks):
        raise UserError(
            f"{source if isinstance(source, Path) else 'The table'} has no rows of data."
        )
    frame = pd.concat([chunk.frame for chunk in chunks], ignore_index=True)
    return replace(chunks[0], frame=frame, notes=[note for one in chunks for note in one.notes])


def read_chunks(source: Any, hints: Hints) -> Iterator[Table]:
    """The table in pieces."""
    if not isinstance(source, Path):
        _refuse_sheet(hints)
        yield from_memory(source, hints)
        return
    if not source.exists():
        raise UserError(not_found(source))
    if source.is_dir() and not _holds_parquet(source):
        raise UserError(f"{source} is a folder, not a table. For pictures use data=images.")
    try:
        if source.is_dir():
            yield from _by_content(source, b"PAR1", hints)
            return
        with unpacked(source) as path:
            yield from _by_content(path, _magic(path), hints)
    except UnicodeError as error:
        raise UserError(f"Cannot read {source}: it mixes encodings. Save it as UTF-8.") from error
    except Ambiguous:
        raise
    except (UserError, OSError, csv.Error) as error:
        if source.suffix.lower() in (".png", ".jpg", ".jpeg", ".bmp", ".webp"):
            raise UserError(
                f"{source} is a picture, not a table. For pictures use data=images."
            ) from error
        raise UserError(f"Cannot read {source}: {error}") from error


def _by_content(path: Path, magic: bytes, hints: Hints) -> Iterator[Table]:
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from briskfit.data.tables.workbook import read_workbook

        return read_workbook(path, hints)
    _refuse_sheet(hints)
    if magic == b"PAR1":
        from briskfit.data.tables.parquet import read_parquet

        return read_parquet(path, hints)
    if arff.is_arff(path, encoding := encoding_of(path)):
        return arff.read_arff(path, encoding, hints)
    from briskfit.data.tables.delimited import read_delimited

    return read_delimited(path, encoding, hints)


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _holds_parquet(folder: Path) -> bool:
    first = next((one for one in folder.rglob("[!._]*") if one.is_file()), None)
    return first is not None and _magic(first) == b"PAR1"


def _refuse_sheet(hints: Hints) -> None:
    if hints.sheet is not None:
        raise UserError(f"sheet={hints.sheet} was asked for, and this table is no workbook.")
