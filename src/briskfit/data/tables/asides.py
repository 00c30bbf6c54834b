"""Lines among the rows that are no rows: repeats of the header, titles, totals and notes.

They are looked for only where a block of rows ends. A line that could be a row is one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text
from briskfit.data.schema import Column
from briskfit.data.tables import headers
from briskfit.data.tables.cells import distinct_cells, is_missing
from briskfit.data.tables.columns import native_kind
from briskfit.data.tables.headers import Row
from briskfit.data.tables.layout import Layout
from briskfit.data.tables.names import plain_name
from briskfit.data.tables.numbers import readings
from briskfit.data.tables.table import Hints, Table
from briskfit.errors import listing

# From the index of some rows, in order, to their lines in the file.
LineNumbers = Callable[[Sequence[int]], list[int]]

_MOST_NAMED = 20
_TOTAL = re.compile(
    r"\W*((grand|sub)[ -]?)?(total(s|e|t|en)?|totaal|sum(me|a|ma)?|gesamt\w*|insgesamt|somme|soma"
    r"|razem|celkem|toplam|итого|всего|合計|合计|总计|합계|average|avg|mean|overall)\b.{0,25}",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[#*†©(]|[^:]+:(\s|$)|(\S+\s+){3}")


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
            named = [(line, _texts(frame, at)) for line, at in zip(lines, rows, strict=False)]
            notes += left_out(what, named, len(rows))
        gone = np.isin(np.arange(len(frame)), list(asides))
        if not hints.model:
            gone |= empty
        else:  # an empty row is a row between two others, but not beside an aside or at the end
            beside = pd.Series(np.where(empty, np.nan, gone))
            gone |= (
                empty
                & ((beside.ffill() == 1) | (beside.bfill().fillna(int(is_last)) == 1)).to_numpy()
            )
            if kept := (empty & ~gone).sum():
                notes.append(f"Empty rows between others, which get a prediction too: {kept:,}.")
        frame = frame[~gone] if gone.any() else frame
        yield replace(table, frame=frame, notes=notes + table.notes, head=head)
        notes = []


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


def _texts(frame: pd.DataFrame, at: int) -> list[str]:
    cells = frame.iloc[at : at + 1].to_numpy(object)[0]
    return ["" if pd.isna(cell) else as_text(cell).strip() for cell in cells]


def _asides(
    frame: pd.DataFrame, empty: np.ndarray, layout: Layout, hints: Hints, is_last: bool
) -> dict[int, str]:
    """Their positions, and what each is."""
    asides = dict.fromkeys(_repeats(frame, layout).tolist(), "a repeat of the header")
    known = hints.known(layout.names, layout.has_header)
    start = 0
    for end in [*asides, *[len(frame)] * is_last]:
        for at in range(end - 1, start - 1, -1):
            if not empty[at]:
                follows_titles = end < len(frame) and bool(layout.titles)
                if not (
                    what := _closing(_texts(frame, at), frame[start:at], known, follows_titles)
                ):
                    break
                asides[at] = what
        start = end + 1
    return asides


def _repeats(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """The rows that say what a line of the header says, however they are spaced or cased."""
    found = np.empty(0, np.int64)
    for place, line in enumerate(layout.head.values()):
        # A further line of the header comes again only after the first.
        rows = np.setdiff1d(found + 1, [len(frame)]) if place else np.arange(len(frame))
        named = [(frame.iloc[:, at], cell) for at, cell in enumerate(line[:200]) if cell]
        for column, cell in sorted(named, key=lambda pair: not native_kind(pair[0])):
            if not len(rows) or (native_kind(column) and not readings(cell) and not place):
                rows = rows[:0]
                break
            codes, cells = distinct_cells(column.iloc[rows])
            alike = [
                len(text := as_text(one)) < 3 * len(cell) + 40
                and plain_name(text) == plain_name(cell)
                for one in cells
            ]
            rows = rows[np.array(alike, bool)[codes]]
        found = np.union1d(found, rows if named else rows[:0])
    return found


def _closing(
    row: Row, above: pd.DataFrame, known: dict[str, Column], follows_titles: bool
) -> str | None:
    """What the last line of a block is, if it is no row."""
    if headers.is_rule(row):
        return "a rule"
    cells = {
        name: cell for name, cell in zip(above.columns, row, strict=True) if not is_missing(cell)
    }
    words = {name: cell for name, cell in cells.items() if not headers.is_value(cell)}
    if not cells or not len(above):
        return None
    name, first = next(iter(cells.items()))
    if name in words and _is_familiar(first, above[name], known.get(name)):
        return None
    others = [as_text(cell).strip() for cell in above[name].dropna().tail(200)]
    is_misplaced = (
        known[name].is_numeric if name in known else headers.hold_amounts(Counter(others))
    )

    if name in words and len(cells) == len(words) < len(row) and name == above.columns[0]:
        is_note = _NOTE.match(first) and not any(map(_NOTE.match, others[:-3] or others[:1]))
        # Alone in its row, a word may be a new row to predict, but it is nothing to train on.
        if is_note or (len(cells) == 1 and (is_misplaced or follows_titles or not known)):
            return "a title or a note"
    sums = {one: _numbers(above[one]) for one in cells if one not in words and readings(cells[one])}
    if name in words and _TOTAL.fullmatch(first):
        has_gaps = any(one not in cells and above[one].notna().all() for one in above.columns)
        is_summary = any(_sums_up(cells[one], sums[one], or_mean=True) for one in sums)
        is_bare = len(first.split()) <= 2 and not any(map(_TOTAL.fullmatch, others[:-3]))
        is_alien = (
            name in known
            and len(words) == 1
            and len(first.split()) == 1
            and first.lower().startswith("total")
        )
        return (
            "a total"
            if is_summary or is_misplaced or is_alien or (has_gaps and is_bare and len(words) == 1)
            else None
        )
    # Without such a word, it takes many numbers that add up, and no other word.
    terms = sum(np.count_nonzero(numbers) for numbers in sums.values())
    adds_up = all(_sums_up(cells[one], sums[one]) or cells[one] == "0" for one in sums)
    enough = 15 if len(sums) == len(row) else 6
    return (
        "a total"
        if words.keys() <= {name}
        and terms >= enough
        and adds_up
        and any(cells[one] != "0" for one in sums)
        else None
    )


def _is_familiar(cell: str, above: pd.Series, column: Column | None) -> bool:
    return bool((column and headers.fits(cell, column)) or (above == cell).any())


def _numbers(column: pd.Series) -> np.ndarray:
    """Without the gaps."""
    if native_kind(column) == "number":
        return column.dropna().to_numpy(np.float64)
    codes, cells = distinct_cells(column)
    numbers = np.array([next(iter(readings(cell).values()), np.nan) for cell in cells])[codes]
    return numbers[~np.isnan(numbers)]


def _sums_up(cell: str, numbers: np.ndarray, or_mean: bool = False) -> bool:
    if np.count_nonzero(numbers) < 2 - or_mean:
        return False
    for value in readings(cell).values():
        is_sum = abs(value - numbers.sum()) <= 1e-6 * np.abs(numbers).sum()
        # Small whole numbers of either sign add up by chance.
        if is_sum and (or_mean or value % 1 or abs(value) > np.abs(numbers).max()):
            return True
        if or_mean and value % 1 and np.isclose(value, numbers.mean(), rtol=2e-3, atol=5e-3):
            return True
    return False
