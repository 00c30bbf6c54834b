"""A table as read, and what a reader may be told beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from briskfit.data.schema import Column, Schema, Spelling
from briskfit.data.tables.names import find_column as find_column
from briskfit.data.tables.names import kept_columns, match_columns
from briskfit.data.tables.names import plain_name as plain_name
from briskfit.data.tables.names import require_column as require_column
from briskfit.errors import UserError

MAX_BYTES = 8 * 2**30
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000


@dataclass
class Table:
    frame: pd.DataFrame  # names are unique text; the index is only a position
    how: str  # for the summary: "text separated by ';', with a header"
    has_header: bool = True
    spelling: Spelling = field(default_factory=Spelling)
    notes: list[str] = field(default_factory=list)  # such as the lines that were left out
    head: list[list[str]] = field(default_factory=list)  # the header's words, if it has more lines


@dataclass(frozen=True)
class Hints:
    """Columns are given by name or position, as `find_column` takes them."""

    header: bool | None = None
    decimal: str | None = None
    expected: Sequence[str] = ()  # names that mark a row as the header
    as_text: Sequence[str] = ()  # columns whose spelling matters, so 01 is not 1
    sheet: str | None = None
    unused: Sequence[str] = ()
    # The trained model that the rows are for. Then a row of empty cells between others is a row.
    model: Schema | None = None
    sample_rows: int = 300
    chunk_cells: int = 2_000_000

    def known(self, names: Sequence[str], has_header: bool = True) -> dict[str, Column]:
        """The model's columns, under the table's names for them."""
        if not self.model:
            return {}
        sources = match_columns(self.model, names, has_header)
        return {sources[one.name]: one for one in self.model.columns if one.name in sources}

    def spelled(self, names: Sequence[str], has_header: bool = True) -> set[str | None]:
        """The columns to read as text."""
        if not self.model:
            return {find_column(typed, names) for typed in self.as_text}
        sources = match_columns(self.model, names, has_header)
        wanted = [column.name for column in self.model.columns if not column.is_numeric]
        wanted += [*self.model.groups, str(self.model.target)]
        kept = kept_columns(self.as_text, names, sources, has_header) if sources else {}
        return {*map(sources.get, wanted), *kept.values()}

    def chunk_rows(self, columns: int) -> int:
        check_width(columns)
        return max(500, self.chunk_cells // max(columns, 1))


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"The table has {columns:,} columns. The limit is {MAX_COLUMNS:,}.")
