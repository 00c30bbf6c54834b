"""Whether a line names the columns, goes on with the header, or is a row."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from briskfit.data.labels import folded
from briskfit.data.schema import Column
from briskfit.data.tables.cells import is_missing
from briskfit.data.tables.dates import is_date, is_time
from briskfit.data.tables.levels import level_of
from briskfit.data.tables.names import plain_name
from briskfit.data.tables.numbers import quantity, readings

Row = Sequence[str]
_RULE = re.compile(r"[-=_:+ ]*[-=_]{3}[-=_:+ ]*|:-+:?|-+:|(```|~~~)\w*")


def is_value(cell: str) -> bool:
    return bool(readings(cell)) or is_date(cell) or is_time(cell)


def is_amount(cell: str) -> bool:
    """Also with a unit or a bound. Alone such a cell may be a name, as "1st" is."""
    return is_value(cell) or bool(quantity(cell).readings)


def is_rule(row: Row) -> bool:
    """A line of dashes, or a Markdown fence."""
    return any(row) and all(_RULE.fullmatch(cell) for cell in row if cell)


def fits(cell: str, column: Column) -> bool:
    """Whether training saw the like of this cell in this column."""
    if column.is_numeric:
        return is_amount(cell) or cell in column.blanks
    return level_of(column, cell) is not None


def _below(body: Sequence[Row], at: int) -> Counter[str]:
    return Counter(row[at] for row in body if not is_missing(row[at]))


def hold_amounts(cells: Counter[str]) -> bool:
    common = cells.most_common(40)
    return sum(n for cell, n in common if is_amount(cell)) > 0.8 * sum(n for _, n in common)


def is_header(first: Row, body: Sequence[Row]) -> bool:
    body = [row for row in body if row != first] or body  # two files may have been joined
    numbers: list[float] = []  # its numbers above numbers
    names = 0  # its words above numbers
    recurs = []  # for each column of categories, whether its cell is one of them
    for at, cell in enumerate(first):
        if is_missing(cell) or not (below := _below(body, at)):
            continue
        if hold_amounts(below):
            is_alike = is_value(cell) or (is_amount(cell) and not all(map(is_value, below)))
            names += not is_alike and cell not in below
            numbers += list(quantity(cell).readings.values())[:is_alike]
        elif len(below) <= below.total() / 2:
            recurs.append(folded(cell) in map(folded, below))
    if names > len(numbers):
        return True
    if any(recurs):
        # In a tie the last column decides, which is most often the class.
        is_foreign = sum(recurs) + recurs[-1] / 4 <= len(recurs) / 2
        return is_foreign and not numbers and not any(map(is_date, first))
    if not numbers:
        return not any(map(is_value, first)) and not all(map(is_missing, first))
    # Numbers as names: years or wavelengths beside a word, or the columns' positions.
    if names or recurs:
        return all(a < b for a, b in pairwise(numbers)) and len(numbers) + names > 1
    return len(numbers) > 2 and numbers == list(range(len(numbers))) and bool(body)


def questions(header: Row) -> dict[int, str]:
    """For the columns of a name that spans several, that name."""
    carried: list[str] = []
    for cell in header:
        carried.append(cell or "".join(carried[-1:]))
    shared = [at for at, (left, right) in enumerate(pairwise(carried)) if left and left == right]
    return {at: carried[at] for left in shared for at in (left, left + 1)}


def _options(row: Row, header: Row, body: Sequence[Row]) -> set[int]:
    """The columns below a question that hold nothing but their own option, where it was ticked."""
    return {at for at in questions(header) if row[at] and set(_below(body, at)) == {row[at]}}


def is_subhead(
    row: Row,
    head: Sequence[Row],
    body: Sequence[Row],
    known: Sequence[Column | None],
    trained: Sequence[set[str]],
) -> bool:
    """Whether this is a line of units, types or options: none of its cells is like those below.

    A model has `known` columns, and the words of such lines in the file it was `trained` on.
    """
    options = _options(row, head[0], body)
    above_numbers = above_categories = len(options)
    for at, (cell, column) in enumerate(zip(row, known, strict=True)):
        if is_missing(cell) or at in options:
            continue
        below = _below(body, at)
        if is_value(cell) or folded(cell) in map(folded, below) or (column and fits(cell, column)):
            return False
        if column.is_numeric if column else hold_amounts(below):
            if is_amount(cell) and not all(map(is_value, below)):
                return False
            above_numbers += 1
        elif column or (not any(known) and len(below) <= below.total() / 2):
            above_categories += 1
    words = [cell for cell in row if cell]
    lacks_an_id = bool(body) and not row[0] and all(other[0] for other in body)
    repeats_a_word = len(set(words)) < len(words)
    if not any(known):
        needed = 1 if len(head) > 1 else 2 if lacks_an_id or repeats_a_word else 3
        return above_numbers > 0 or above_categories >= needed
    # A new row may hold any unseen category, and one word among numbers is a slip.
    if above_numbers + above_categories and any(set(words) <= cells for cells in trained):
        return True
    has_units = above_numbers > 0 or set(words) <= set("-–—")
    has_options = repeats_a_word and above_categories > 1
    is_nobodys = lacks_an_id and not known[0]
    return (is_nobodys and (has_units or has_options)) or (above_numbers > 1 and bool(body))


def spans(upper: Row, lower: Row, body: Sequence[Row]) -> bool:
    """Whether the line above a header is no title: without it, the columns would lack names."""
    if sum(map(bool, upper)) < 2 or any(map(is_value, upper)) or not questions(upper):
        return False
    words = [cell for cell in lower if cell]
    fills_in = any(upper[at] and not lower[at] and _below(body, at) for at in range(len(upper)))
    return fills_in or len(set(words)) < len(words) or bool(_options(lower, upper, body))


def joined_names(upper: Row, lower: Row, expected: Sequence[str]) -> list[str]:
    """The upper line names the columns. Below a question, the option is part of the name."""
    asked, wanted = questions(upper), set(map(plain_name, expected))
    names = []
    for at, (name, option) in enumerate(zip(upper, lower, strict=True)):
        if option and plain_name(option) in wanted and plain_name(name) not in wanted:
            names.append(option)
        else:
            names.append(f"{asked[at]} {option}" if option and at in asked else name or option)
    return names
