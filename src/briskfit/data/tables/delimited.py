"""Delimited text, whatever its separator and extension."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from briskfit.data.schema import Spelling
from briskfit.data.tables import native
from briskfit.data.tables.asides import data_rows, left_out
from briskfit.data.tables.dialect import Dialect, doubled_tabs, find_dialect
from briskfit.data.tables.layout import Layout, find_layout
from briskfit.data.tables.numbers import mark_of_table
from briskfit.data.tables.table import Hints, Table, check_width
from briskfit.errors import UserError

_USUAL_GAPS = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "?"]


def read_delimited(path: Path, encoding: str, hints: Hints) -> Iterator[Table]:
    """Look at the first rows in Python, then let pandas read them all at its own speed."""
    with path.open(encoding=encoding) as file:
        lines = list(islice(file, hints.sample_rows))
        complete = not (later := file.readline())
        doubled = doubled_tabs(lines, chain([later], file))
    if binary := [number for number, line in enumerate(lines, 1) if "\0" in line]:
        raise UserError(f"it is not text, a workbook or Parquet: line {binary[0]} holds a NUL.")
    dialect = find_dialect(lines + doubled, hints)
    rows, ends = [], [0]
    for row, end in dialect.rows(lines):
        check_width(len(row) - row[-1:].count(""))
        rows.append([] if row and re.fullmatch(r"sep=.?", row[0]) else row)
        ends.append(end)
    layout = find_layout(rows, hints, complete)
    _check_widths(layout, rows[layout.first_data_row :])
    width = max(map(len, rows[min(layout.head, default=layout.first_data_row) :]))
    text = _Text(
        path,
        encoding,
        dialect,
        layout,
        ends[layout.first_data_row],
        max(width, layout.kept[-1] + 1),
    )
    chunks = text.chunks(rows[layout.first_data_row :], hints)
    for table in data_rows(chunks, layout, hints, text.line_numbers):
        if dialect.is_lined_up:
            text.check_complete(table.frame)
        yield table


@dataclass
class _Text:
    path: Path
    encoding: str
    dialect: Dialect
    layout: Layout
    skipped: int  # lines before the first row
    width: int

    def chunks(self, sample: list[list[str]], hints: Hints) -> Iterator[Table]:
        layout, separator = self.layout, self.dialect.separator
        cells = {
            at: list({row[at].strip(): None for row in sample if at < len(row)})
            for at in layout.kept
        }
        voters = (cell for column in cells.values() for cell in column[:50])
        decimal = hints.decimal or mark_of_table(voters)
        # Only a mark that the file shows, and that is not its separator, is left to pandas.
        mark = "," if decimal == "comma" and separator != "," else "."
        is_foreign = decimal == "comma" and mark == "."
        numeric = {} if is_foreign else native.plain_numbers(cells, layout, mark, hints)
        doubtful = {at: (least, below) for at, (least, below) in numeric.items() if least < below}

        how = f"{self.dialect.describe()}, {layout.describe()}"
        how += " and decimal commas" if decimal == "comma" else ""
        how += f", in {self.encoding}" if not self.encoding.startswith("utf-8") else ""
        as_text = self._frames(numeric.keys() - doubtful, mark, hints)  # read only when needed
        for frame in self._frames(numeric, mark, hints):
            if again := [at for at in doubtful if native.is_in_doubt(frame[at], doubtful[at])]:
                frame[again] = next(one for one in as_text if one.index[0] == frame.index[0])[again]
            frame, notes = self._without_strays(frame)
            named = frame[layout.kept].set_axis(layout.names, axis=1)
            yield Table(named, how, layout.has_header, Spelling(decimal), notes)

    def _frames(self, numeric: Collection[int], mark: str, hints: Hints) -> Iterator[pd.DataFrame]:
        dialect, kept = self.dialect, self.layout.kept
        everything = range(self.width + 1)  # one to spare, for a separator at a line's end
        # With NA left as text in one column, a row of NAs can be told from an empty or short one.
        marker = kept[-1] if dialect.is_lined_up else kept[0] if hints.model else None
        gaps = {at: _USUAL_GAPS if at in numeric and at != marker else [""] for at in everything}
        separator = dialect.run or (r"\s+" if dialect.separator == " " else dialect.separator)
        read = partial(pd.read_csv, sep=separator, low_memory=False)
        if dialect.ends:
            read = partial(pd.read_fwf, colspecs=[*dialect.spans, (0, 0)])
        elif dialect.run:
            read = partial(pd.read_csv, sep=separator, engine="python")
        with self.path.open(encoding=self.encoding) as file:
            for _ in range(self.skipped):
                file.readline()
            try:
                yield from read(
                    file,
                    quotechar=dialect.quote,
                    skipinitialspace=True,
                    decimal=mark,
                    names=everything,
                    dtype={at: object for at in everything if at not in numeric},
                    keep_default_na=False,
                    na_values=gaps,
                    chunksize=hints.chunk_rows(self.width),
                )
            except pd.errors.ParserError as error:
                fault = str(error).rpartition("error: ")[2].strip()
                raise UserError(
                    f"{fault} (counting from the first row of data). Look for an unclosed quote, "
                    "or a separator inside an unquoted value."
                ) from error

    def _without_strays(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """A cell beside the table is a note if its line has no other, and else a fault."""
        stray = frame.drop(columns=self.layout.kept).dropna(how="all").stack().dropna()
        if not len(stray := stray[stray.astype(str).str.strip() != ""]):
            return frame, []
        cells = {row: str(cell) for (row, _), cell in stray.items()}
        for row, cell in cells.items():
            if frame.loc[row, self.layout.kept].notna().any():
                raise UserError(_too_many_cells(row + 1, cell))
        lines = zip(
            self.line_numbers(list(cells)), ([cell] for cell in cells.values()), strict=True
        )
        return frame.drop(index=list(cells)), left_out("beside the table", list(lines))

    def check_complete(self, frame: pd.DataFrame) -> None:
        """Without its empty cell, a lined-up row would have the later ones in the wrong columns."""
        if len(short := frame.index[frame.iloc[:, -1].isna()]):
            raise UserError(
                f"line {self.line_numbers(short[:1].tolist())[0]} has fewer cells than there are "
                f"columns ({frame.shape[1]}), and in {self.dialect.describe()} it is not clear "
                "which are empty. Write NA in them."
            )

    def line_numbers(self, rows: Sequence[int]) -> list[int]:
        with self.path.open(encoding=self.encoding) as file:
            found = self.dialect.rows(islice(file, self.skipped, None))
            ends = (end for row, end in found if len(row) > 1 or "".join(row).strip())
            lines = list(islice(ends, rows[-1] + 1))
        return [self.skipped + lines[min(row, len(lines) - 1)] for row in rows]


def _check_widths(layout: Layout, body: list[list[str]]) -> None:
    """A few rows longer than the header have a stray separator, which shifts their values."""
    if layout.has_header and layout.names[-1].startswith("Unnamed: "):
        rows = [row for row in body if any(row)]
        longer = [at for at, row in enumerate(rows) if len(row) > layout.kept[-1]]
        if 0 < len(longer) < len(rows) / 2:
            raise UserError(_too_many_cells(longer[0] + 1, rows[longer[0]][-1]))


def _too_many_cells(row: int, cell: object) -> str:
    return (
        f"row {row} of the data has more cells than there are columns ({cell!r} is left over). "
        "Put quotes around values that contain the separator, or remove a doubled one."
    )
