"""How a text file separates and quotes its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from clevercsv import Detector

from briskfit.data.schema import Schema
from briskfit.data.tables.names import find_column
from briskfit.data.tables.table import Hints

_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_LONG_LINE = 3_000
# Cells that are lined up: a run of tabs, or of two spaces or more, is one separator.
_TABS, _WIDE_SPACES = r" *\t[\t ]*", r" {2,}"


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'
    run: str | None = None  # a pattern, which takes the separator's place
    ends: tuple[int, ...] = ()  # of cells that are right-aligned, and may hold spaces

    @property
    def is_lined_up(self) -> bool:
        """Then an empty cell leaves no trace."""
        return self.separator == " " or bool(self.run)

    @property
    def spans(self) -> list[tuple[int, int | None]]:
        return [*pairwise([0, *self.ends[:-1]]), (self.ends[-2], None)]

    def describe(self) -> str:
        return f"text separated by {_WORDS.get(self.separator, 'lines')}"

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[list[str], int]]:
        """Each row, and the number of its last line: a quoted cell may span several."""
        separator = "\t" if self.run or self.ends else self.separator
        if self.ends:
            lines = ("\t".join(line[a:b].strip() for a, b in self.spans) for line in lines)
        elif self.run:
            lines = (re.sub(self.run, "\t", line.strip()) for line in lines)
        elif separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(lines, delimiter=separator, quotechar=self.quote, skipinitialspace=True)
        return ((row, reader.line_num) for row in reader)


def find_dialect(lines: list[str], hints: Hints) -> Dialect:
    filled = [line for line in lines if line.strip() and not line.startswith(("# ", "```"))]
    if filled and (declared := re.fullmatch(r"sep=([,;\t|])\s*", filled[0])):
        return Dialect(declared[1])
    if hints.model and _is_one_column(filled, hints.model):
        return Dialect(_ONE_COLUMN)
    dialect = _detect(filled[:40])
    if dialect.separator not in "\t " or not filled:
        return dialect
    if dialect.separator == " " and (ends := _right_edges(filled)):
        return dialect._replace(ends=ends)
    # Lined up, the rows differ in their number of separators, and agree once a run counts as one.
    # Tabs that pad every row to one width stand for empty cells, however those fall.
    lined_up = dialect._replace(run=_TABS if dialect.separator == "\t" else _WIDE_SPACES)
    plain, joined = ([row for row, _ in one.rows(filled)] for one in (dialect, lined_up))
    width, count = Counter(map(len, joined)).most_common(1)[0]
    pairs = zip(plain, joined, strict=False)
    full = [row for row, other in pairs if len(other) == width]
    differ = len({len(row) for row in full}) > 1
    has_runs = any(any(row[width:]) for row in full) and max(map(len, joined)) == width
    return lined_up if width > 1 and count >= 0.8 * len(filled) and differ and has_runs else dialect


def _right_edges(filled: list[str]) -> tuple[int, ...]:
    """Where the cells of a printed DataFrame end, if splitting at spaces would cut some of them."""
    header, *rows = lines = [line.rstrip() + " " for line in filled]
    if len(set(map(len, lines))) > 1 or len({len(line.split()) for line in lines}) == 1:
        return ()
    ends = [match.end() for match in re.finditer(r"\S+", header)]
    ends = [at for at in ends if all(row[at] == " " != row[at - 1] for row in rows)]
    names = max(row.index(" ") for row in rows)  # of the rows, which are left-aligned
    if header[: names + 1].isspace() and all(re.match(r"\S+  ", row) for row in rows):
        ends.insert(0, names)
    cells = [line[a:b].strip() for line in lines for a, b in pairwise([0, *ends])]
    is_spaced = any(" " in cell for cell in cells) and not any("  " in cell for cell in cells)
    return tuple(ends) if is_spaced and len(ends) > 1 else ()


def doubled_tabs(sample: list[str], later: Iterable[str]) -> list[str]:
    """Some `later` lines with more tabs than the `sample` has, if that leaves no cell empty."""
    tabs = sample[-1].count("\t") if sample else 0
    if not tabs or any("\t\t" in line for line in sample):
        return []
    return list(islice((line for line in later if "\t\t" in line and line.count("\t") > tabs), 5))


def _is_one_column(filled: list[str], model: Schema) -> bool:
    """For a model of one column, whose name or categories may hold a separator."""
    column, *others = model.columns
    cells = [line.strip(" \r\n") for line in filled[:20]]
    is_named = find_column("".join(cells[:1]), [column.name], by_position=False)
    are_levels = not column.is_numeric and any(cell in column.codes for cell in cells)
    return not others and bool(is_named or are_levels)


def _detect(filled: list[str]) -> Dialect:
    # The detector is slow on long lines, and their start tells as much.
    short = [line for line in filled if len(line) <= _LONG_LINE]
    if len(short) <= len(filled) / 2:
        short = [line[:_LONG_LINE].rstrip() + "\n" for line in filled]
    sample = "".join(short[: max(3, 20_000 // max(map(len, short), default=1))])
    # Spaces separate only where nothing else does: they also stand after commas and in names.
    present = [s for s in ",;\t|" if sum(s in line for line in short) > len(short) / 2]
    widths = {len(line.split()) for line in short}
    if (
        present == [","]
        and widths != {1}
        and len(widths) == 1
        and not re.search(r"\D,|,\D", sample)
    ):
        present = []  # they are decimal commas
    found = Detector().detect(sample, delimiters=present or [" "]) if sample else None
    separator = found.delimiter if found and found.delimiter else next(iter(present[::-1]), ",")
    if not present and all(len(line.split()) > 1 for line in short[len(short) // 2 :]):
        separator = " "
    return Dialect(separator, "'" if found and found.quotechar == "'" else '"')
