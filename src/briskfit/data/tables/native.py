"""The columns of a text file that pandas may read as numbers, many times faster than `numbers`."""

import re

import pandas as pd

from briskfit.data.schema import Column
from briskfit.data.tables.cells import is_missing
from briskfit.data.tables.columns import native_kind
from briskfit.data.tables.layout import Layout
from briskfit.data.tables.numbers import doubtful_below
from briskfit.data.tables.table import Hints

# The sizes, from and below, at which a number's spelling matters after all.
Doubt = tuple[float, float]


def plain_numbers(
    sample: dict[int, list[str]], layout: Layout, mark: str, hints: Hints
) -> dict[int, Doubt]:
    """By position, as is the `sample` of each column's distinct cells."""
    plain = re.compile(rf"(?!0\d+$|\d{{16,}}$)[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?")
    spelled = hints.spelled(layout.names, layout.has_header)
    known = hints.known(layout.names, layout.has_header)
    found = {}
    for at, name in zip(layout.kept, layout.names, strict=True):
        present = [cell for cell in sample[at] if not is_missing(cell)]
        if (
            name not in spelled
            and (present or name in known)
            and all(map(plain.fullmatch, present))
        ):
            found[at] = _doubt(present, known.get(name), mark, hints)
    return found


def _doubt(present: list[str], column: Column | None, mark: str, hints: Hints) -> Doubt:
    if column and not hints.decimal:
        return 1, doubtful_below(column, "comma" if mark == "," else "point")
    # Whole numbers of one width may be codes, whose leading zeros show only further down.
    if not hints.model and len(set(map(len, present))) == 1 and all(map(str.isdigit, present)):
        return 0, 10 ** (len(present[0]) - 1) if len(present[0]) > 1 else 0
    return 0, 0


def is_in_doubt(column: pd.Series, doubt: Doubt) -> bool:
    return bool(native_kind(column) and column.abs().between(*doubt, inclusive="left").any())
