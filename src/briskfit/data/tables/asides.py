"""Lines among the rows that are no rows: repeats of the header, titles, totals and notes.

Headers and subtotals aside, they are looked for only at the ends of a block of rows.
A line that could be a row is one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text
from briskfit.data.schema import Column
from briskfit.data.tables import headers, totals
from briskfit.data.tables.cells import is_missing, row_texts
from briskfit.data.tables.columns import native_kind
from briskfit.data.tables.headers import Row
from briskfit.data.tables.layout import Layout
from briskfit.data.tables.repeats import repeats
from briskfit.data.tables.table import Hints, Table
from briskfit.errors import listing

# From the index of some rows, in order, to their lines in the file.
LineNumbers = Callable[[Sequence[int]], list[int]]

_MOST_NAMED = 20
_NOTE = re.compile(r"[#*†©(]|[^:]+:(\s|$)|(\S+\s+){3}")
_CREDIT = re.compile(r"\W*(sources?|notes?|quelle|fuente|fonte)\s?:", re.IGNORECASE)


def data_rows(
    chunks: Iterable[Table], layout: Layout, hints: Hints, line_numbers: LineNumbers
) -> Iterator[Table]:
    """The chunks without those lines, each of which is named in a note."""
    notes = [
        *left_out("above the table", [(at + 1, row) for at, row in layout.titles.items()]),
        *left_out("part of the header", [(at + 1, row) for at, row in layout.head.items()][1:]),
        *["The first column has no name, and holds row names."] * layout.has_row_names,
    ]
    head = [sorted(set(filter(None, row))) for row in layout.head.values() if len(layout.head) > 1]
    for table, empty, is_last in _with_last_marked(chunks):
        frame = table.frame
        asides = _asides(frame, empty, layout, hints, is_last)
        for what in dict.fromkeys(asides.values()):
            rows = sorted(at for at in asides if asides[at] == what)
            lines = line_numbers(frame.index[rows[:_MOST_NAMED]].tolist())
            named = [(line, row_texts(frame, at)) for line, at in zip(lines, rows, strict=False)]
            notes += left_out(what, named, len(rows))
        gone = np.isin(np.arange(len(frame)), list(asides))
        gone |= _loose_gaps(empty, gone, is_last) if hints.model else empty
        if kept := (empty & ~gone).sum():
            notes.append(f"Empty rows between others, which get a prediction too: {kept:,}.")
        frame = frame[~gone] if gone.any() else frame
        yield replace(table, frame=frame, notes=notes + table.notes, head=head)
        notes = []


def _loose_gaps(empty: np.ndarray, asides: np.ndarray, is_last: bool) -> np.ndarray:
    """Among new rows an empty one is a row, unless it is beside an aside or at the end."""
    nearest = pd.Series(np.where(empty, np.nan, asides))
    before, after = nearest.ffill(), nearest.bfill().fillna(int(is_last))
    return empty & ((before == 1) | (after == 1)).to_numpy()


def left_out(what: str, lines: Sequence[tuple[int, Row]], count: int = 0) -> list[str]:
    named = [f"line {at} ({', '.join(filter(None, row))[:40]!r})" for at, row in lines]
    more = [""] * (count - len(named))
    return [f"Left out as {what}: {listing(named + more, _MOST_NAMED)}."] if lines else []


def _with_last_marked(chunks: Iterable[Table]) -> Iterator[tuple[Table, np.ndarray, bool]]:
    """Each chunk with its empty rows, up to the last chunk that has another row."""
    waiting: list[tuple[Table, np.ndarray]] = []
    for table in chunks:
        empty = np.ones(len(table.frame), bool)
        for _, column in table.frame.items():
            if not empty.any():
                break
            if (present := empty & column.notna().to_numpy()).any():
                empty[present] = (
                    not native_kind(column) and column[present].astype(str).str.isspace()
                )
        if not empty.all():
            yield from ((*one, False) for one in waiting)
            waiting.clear()
        waiting.append((table, empty))
    yield from ((*one, True) for one in waiting[:1])


def _asides(
    frame: pd.DataFrame, empty: np.ndarray, layout: Layout, hints: Hints, is_last: bool
) -> dict[int, str]:
    """Their positions, and what each is."""
    known = hints.known(layout.names, layout.has_header)
    asides = dict.fromkeys(repeats(frame, layout, known).tolist(), "a repeat of the header")
    ends, start = [*asides, *[len(frame)] * is_last], 0
    is_row = ~empty
    for at in totals.subtotals(frame, known):
        asides[at], is_row[at] = "a total", False
    for end in ends:
        follows_titles = end < len(frame) and bool(layout.titles)
        block = start + np.flatnonzero(is_row[start:end])
        rows = frame[start:end] if len(block) == end - start else frame.iloc[block]
        for at in reversed(range(len(block))):
            if not (what := _closing(row_texts(rows, at), rows[:at], known, follows_titles)):
                break
            asides[block[at]] = what
        if len(block) and totals.leads(row_texts(rows, 0), rows[1:]):
            asides[block[0]] = "a total"
        start = end + 1
    return asides


def _closing(
    row: Row, above: pd.DataFrame, known: dict[str, Column], follows_titles: bool
) -> str | None:
    """What the last line of a block is, if it is no row."""
    if headers.is_rule(row):
        return "a rule"
    named = zip(above.columns, row, strict=True)
    cells = {name: cell for name, cell in named if not is_missing(cell)}
    if not cells or not len(above):
        return None
    words = [(name, cell) for name, cell in cells.items() if not headers.is_value(cell)]
    if not words:
        return "a total" if totals.adds_up(cells, above) else None
    name, first = words[0]
    column = known.get(name)
    if (column and headers.fits(first, column)) or (above[name] == first).any():
        return None

    is_misplaced = column.is_numeric if column else _holds_amounts(above[name])
    if name == above.columns[0] and len(cells) < len(row):
        is_note = _NOTE.match(first) and not any(map(_NOTE.match, _latest(above[name])))
        # A comma in a note can leave a number in the next column.
        is_text = _CREDIT.match(first) or not any(map(headers.is_value, cells.values()))
        # Alone in its row, a word may be a new row to predict, but it is nothing to train on.
        is_title = len(cells) == 1 and (is_misplaced or follows_titles or not known)
        if is_title or (is_note and is_text):
            return "a title or a note"
    if (last := list(cells)[-1]) != name and totals.has_the_word(first):
        is_misplaced |= _is_misplaced(cells[last], above[last])
    return "a total" if totals.is_total(cells, name, above, is_misplaced) else None


def _latest(column: pd.Series) -> list[str]:
    """Some cells, without the last, which may be of asides too."""
    cells = [as_text(cell).strip() for cell in column.dropna().tail(200)]
    return cells[:-3] or cells[:1]


def _holds_amounts(column: pd.Series) -> bool:
    return headers.hold_amounts(Counter(_latest(column)))


def _is_misplaced(cell: str, column: pd.Series) -> bool:
    """A count below words, or the word for a total once more."""
    cells = _latest(column)
    if headers.is_amount(cell):
        return bool(cells) and not any(map(headers.is_amount, cells))
    return totals.has_the_word(cell) and not (column == cell).any()
