"""Where the table starts in a sheet or a text file, and which lines are its header."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from briskfit.data.tables import headers
from briskfit.data.tables.cells import is_missing
from briskfit.data.tables.headers import Row, is_rule, is_value
from briskfit.data.tables.names import plain_name, unique_names
from briskfit.data.tables.table import Hints
from briskfit.errors import UserError

_MOST_SUBHEADS = 4


class Layout(NamedTuple):
    first_data_row: int
    kept: list[int]  # positions of the columns that have a name or a value
    names: list[str]  # of those
    titles: dict[int, Row]  # by their position, as are the lines of the header
    head: dict[int, Row]  # with the kept cells only
    has_row_names: bool

    @property
    def has_header(self) -> bool:
        return bool(self.head)

    def describe(self) -> str:
        header = "a header" if self.has_header else "no header"
        return f"with {header}" + ", and row names first" * self.has_row_names


def find_layout(rows: Sequence[Row], hints: Hints, complete: bool) -> Layout:
    """`rows` are the first rows as text, empty ones included; all of them if `complete`."""
    rows = [[cell.strip().strip("\ufeff") for cell in row] for row in rows]
    filled = {at: count for at, row in enumerate(rows) if (count := sum(map(bool, row)))}
    if not filled:
        raise UserError("it holds no rows.")
    start = _start(rows, filled, hints)
    width = max(len(rows[at]) for at in filled if at >= start)
    lines = {at: [*rows[at], *[""] * width][:width] for at in filled}
    first, *body = (lines[at] for at in filled if at >= start)
    if shifted := bool(body) and len(rows[start]) == width - 1 and all(row[-1] for row in body):
        first = lines[start] = ["", *first[:-1]]  # R writes no name above its row names

    head = _head(lines, start, hints) if _is_header(first, body, hints) else []
    while not head and start - 1 in filled and _is_row(rows[start - 1], [first, *body], hints):
        start -= 1
    start = min([start, *head])

    table = [first, *(lines[at] for at in filled if at >= start and not is_rule(lines[at]))]
    kept = [at for at in range(width) if any(row[at] for row in table)]
    if not head and hints.known(unique_names(range(width)), has_header=False):
        kept = list(range(width))  # as wide as the model expects
    elif not head and not complete:
        kept = list(range(kept[0], kept[-1] + 1))
    cut: dict[int, Row] = {row: [lines[row][at] for at in kept] for row in head}
    return Layout(
        head[-1] + 1 if head else start,
        kept,
        _names(list(cut.values()), hints) if head else unique_names(range(len(kept))),
        {at: rows[at] for at in filled if at < start},
        cut,
        shifted and bool(head),
    )


def _is_header(first: Row, body: Sequence[Row], hints: Hints) -> bool:
    if hints.header is not None:
        return hints.header
    if _names_expected(first, hints):
        return True
    return not _is_new_row(first, hints) and headers.is_header(first, body)


def _is_row(line: Row, below: Sequence[Row], hints: Hints) -> bool:
    """Whether a sparse line above a table without a header belongs to it."""
    recurs = any(a and a == b for row in below for a, b in zip(line, row, strict=False))
    return recurs or _could_be_new_row(line, len(below[0]), hints)


def _names(head: list[Row], hints: Hints) -> list[str]:
    upper, *lower = (row for row in head if row is head[0] or not is_rule(row))
    return unique_names(headers.joined_names(upper, lower[0], hints.expected) if lower else upper)


def _head(lines: dict[int, list[str]], start: int, hints: Hints) -> list[int]:
    """The header's lines: the one at `start`, questions above it, and units or options below."""
    first, later = lines[start], [at for at in lines if at > start]
    head = [start]
    if start - 1 in lines and headers.spans(lines[start - 1], first, [lines[at] for at in later]):
        head.insert(0, start - 1)
    names = unique_names(first)
    known = list(map(hints.known(names).get, names))
    trained = [set(cells) for cells in hints.model.head[1:]] if hints.model else []
    repeats = {at + row for at in later if lines[at] == first for row in range(_MOST_SUBHEADS)}
    for place, at in enumerate(later[:_MOST_SUBHEADS]):
        row, words = lines[at], set(filter(None, lines[at]))
        body = [lines[below] for below in later[place + 1 :] if below not in repeats]
        is_familiar = any(words == cells for cells in trained) or is_rule(row)
        above = [lines[one] for one in head if not is_rule(lines[one])] or [first]
        if not (is_familiar or headers.is_subhead(row, above, body, known, trained)):
            break
        head.append(at)
    return head


def _could_be_new_row(row: Row, width: int, hints: Hints) -> bool:
    """Whether a line without a header above it is as wide as the model's rows, and no misfit."""
    known = hints.known(unique_names(range(width)), has_header=False)
    if not known or len(row) > width or is_rule(row):
        return False
    if len(row) < width:  # its last cells are left off, or it is a title
        row = [*row, *[""] * width][:width]
        if "0" not in known or not headers.fits(row[0], known["0"]):
            return False
    numeric = ((row[int(at)], column) for at, column in known.items() if column.is_numeric)
    return all(is_missing(cell) or headers.fits(cell, column) for cell, column in numeric)


def _is_new_row(row: Row, hints: Hints) -> bool:
    """And no header with other names: it has a cell like the training's, or is mostly empty."""
    known = hints.known(unique_names(range(len(row))), has_header=False)
    fitting = (row[int(at)] and headers.fits(row[int(at)], one) for at, one in known.items())
    is_numbered = list(row) == unique_names(range(len(row))) and len(row) > 2
    is_plausible = any(fitting) or sum(map(bool, row)) <= len(row) / 2
    return is_plausible and not is_numbered and _could_be_new_row(row, len(row), hints)


def _names_expected(row: Row, hints: Hints) -> int:
    questions = hints.model.head[0] if hints.model and hints.model.head else []
    expected = {plain_name(name) for name in (*hints.expected, *questions) if not name.isdigit()}
    found = [at for at, cell in enumerate(row) if expected and plain_name(cell) in expected]
    if found and len(found) <= len(row) / 2:  # a category may be called as a column is
        known = hints.known(unique_names(range(len(row))), has_header=False)
        if all(str(at) in known and headers.fits(row[at], known[str(at)]) for at in found):
            return 0
    return len({row[at] for at in found})


def _start(rows: Sequence[Row], filled: dict[int, int], hints: Hints) -> int:
    """The first row that is no title."""
    order = list(filled)
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    top = [at for at in order if not rows[at][0].startswith("# ") or filled[at] >= usual][:30]
    named = max(top, key=lambda at: (_names_expected(rows[at], hints), filled[at] >= usual))
    if _names_expected(rows[named], hints) > (filled[named] <= usual / 2):
        return named

    def heads_the_rest(at: int) -> bool:
        """Whether the row is all words, and the rows below are of another kind."""
        below = [rows[row] for row in order[order.index(at) + 1 :][:20]]
        words = filled[at] >= usual - 1 and not any(map(is_value, rows[at]))
        if not words or any(is_missing(cell) for cell in rows[at][1:usual]):
            return False
        has_values = any(is_value(cell) for row in below for cell in row)
        recurs = any(a == b for row in below for a, b in zip(rows[at], row, strict=False) if a)
        return not recurs and (has_values or len(below) > 5)

    for at, below in pairwise(top):
        after_gaps = [one for one in top[:8] if one > at and one - 1 not in filled]
        names = list(map(plain_name, rows[at]))
        comes_again = any(list(map(plain_name, rows[one])) == names for one in after_gaps)
        if (any(map(heads_the_rest, after_gaps)) and not comes_again) or (
            rows[at][0].startswith("# ")
            and (rows[below][0].startswith("# ") or heads_the_rest(below))
        ):
            continue
        # A short row is a title if a header follows. If not, it is a header or data with gaps.
        could_be_data = len(rows[at]) >= usual and any(map(is_value, rows[at]))
        is_substantial = filled[at] > max(usual / 2, 1) or could_be_data
        if filled[at] >= usual or (is_substantial and not heads_the_rest(below)):
            return at
    return top[-1]
