"""Header lines between the rows, which are left where files were joined."""

from collections import Counter

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text
from briskfit.data.schema import Column
from briskfit.data.tables.cells import distinct_cells, is_missing, row_texts
from briskfit.data.tables.columns import native_kind
from briskfit.data.tables.headers import fits, hold_amounts, is_amount
from briskfit.data.tables.layout import Layout
from briskfit.data.tables.names import plain_name
from briskfit.data.tables.numbers import readings
from briskfit.errors import UserError

_MOST_COLUMNS = 200
_SAMPLE_ROWS = 50


def repeats(frame: pd.DataFrame, layout: Layout, known: dict[str, Column]) -> np.ndarray:
    """The rows that say what the header's lines say, in those words or in others."""
    found = np.empty(0, np.int64)
    for place, line in enumerate(layout.head.values()):
        # A further line of the header comes again only after the first.
        rows = np.setdiff1d(found + 1, [len(frame)]) if place else np.arange(len(frame))
        named = [(frame.iloc[:, at], cell) for at, cell in enumerate(line[:_MOST_COLUMNS]) if cell]
        # pandas would not have made numbers of a column with a word in it.
        if named and not any(
            native_kind(one) and not (place or readings(cell)) for one, cell in named
        ):
            for column, cell in named:
                rows = rows[_says(column.iloc[rows], cell)]
            found = np.union1d(found, rows)
    for at in np.setdiff1d(_reworded(frame.iloc[:, :_MOST_COLUMNS]), found):
        cells = dict(zip(layout.names, row_texts(frame, at), strict=True))
        if not any(fits(cells[name], column) for name, column in known.items()):
            _check_order(cells)
            found = np.union1d(found, [at])
    return found


def _says(column: pd.Series, name: str) -> np.ndarray:
    """However it is spaced or cased. A joined file may have begun with a byte order mark."""
    codes, cells = distinct_cells(column)
    ending, plain = name[-1:].casefold(), plain_name(name)
    texts = (as_text(cell).strip().strip('\ufeff"') for cell in cells)
    alike = [text[-1:].casefold() == ending and plain_name(text) == plain for text in texts]
    return np.array(alike, bool)[codes]


def _reworded(frame: pd.DataFrame) -> np.ndarray:
    """The rows of different words, two or more of them among numbers, that no other row has."""
    rows = np.arange(len(frame))
    if any(native_kind(column) for _, column in frame.items()):
        return rows[:0]
    sample = frame.iloc[:_SAMPLE_ROWS].map(as_text, na_action="ignore")
    numeric = [name for name, cells in sample.items() if hold_amounts(Counter(cells.dropna()))]
    if len(numeric) < 2:
        return rows[:0]
    for name in numeric:
        codes, cells = distinct_cells(frame[name].iloc[rows])
        rows = rows[np.array([_is_word(as_text(cell)) for cell in cells], bool)[codes]]
    if not 0 < len(rows) <= len(frame) / 5:
        return rows[:0]
    lines, others = frame.iloc[rows], frame.drop(index=frame.index[rows])
    is_new = ~lines.isin(others.to_dict("list")).any(axis=1)
    return rows[is_new & (lines.nunique(axis=1) == frame.shape[1])]


def _is_word(text: str) -> bool:
    return not (text.strip()[:1].isdigit() or is_missing(text) or is_amount(text))


def _check_order(cells: dict[str, str]) -> None:
    plain = set(map(plain_name, cells))
    for name, cell in cells.items():
        if plain_name(cell) in plain and plain_name(cell) != plain_name(name):
            raise UserError(
                f"a later header has {cell} where the first has {name}. Put the columns of all "
                "blocks in one order."
            )
