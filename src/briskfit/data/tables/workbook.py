"""Excel and OpenDocument workbooks."""

import contextlib
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from briskfit.data.labels import as_text
from briskfit.data.schema import Spelling
from briskfit.data.tables.asides import data_rows
from briskfit.data.tables.layout import Layout, find_layout
from briskfit.data.tables.names import find_column, plain_name
from briskfit.data.tables.numbers import decimal_mark
from briskfit.data.tables.table import Hints, Table, check_width
from briskfit.errors import UserError, listing, suggestion

_ROWS_OF_A_TABLE = 10
# A formula whose result is empty text has the type str.
_UNSAVED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path, hints: Hints) -> Iterator[Table]:
    try:
        with path.open("rb") as file:
            sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(file), hints)
    except CalamineError as error:
        raise UserError(f"it is no workbook that can be read: {error}.") from error

    cells = sheet.to_python(skip_empty_area=False)
    layout = find_layout(
        _as_texts(cells[: hints.sample_rows]), hints, len(cells) <= hints.sample_rows
    )
    with contextlib.suppress(MergedCellsNotSupported):
        _fill_merged(cells, sheet.merged_cell_ranges or [], layout)
    body = cells[layout.first_data_row :]
    spelled = hints.spelled(layout.names, layout.has_header)
    columns = {}
    for at, column in zip(layout.kept, layout.names, strict=True):
        values = [None if row[at] == "" else row[at] for row in body]
        if column in spelled:
            values = [value if value is None else as_text(value) for value in values]
        columns[column] = pd.Series(values, dtype=object).infer_objects()
    typed = (cell for row in body[: hints.sample_rows] for cell in row)
    spelling = Spelling(hints.decimal or decimal_mark(typed))
    how = f"sheet {sheet.name!r} of a workbook, {layout.describe()}"
    table = Table(pd.DataFrame(columns), how, layout.has_header, spelling)
    if others:
        table.notes.append(f"Read the sheet {sheet.name}, and not {listing(others)}.")
    first_line = layout.first_data_row + 1
    (table,) = data_rows([table], layout, hints, lambda rows: [first_line + at for at in rows])
    if table.frame.isna().any(axis=None):
        _check_formulas(path, sheet.name, table.frame.index, layout, hints)
    yield table


def _sheet(book: CalamineWorkbook, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _as_texts(cells: list[list[Any]]) -> list[list[str]]:
    return [[as_text(cell) for cell in row] for row in cells]


def _choose_sheet(book: CalamineWorkbook, hints: Hints) -> tuple[Any, list[str]]:
    """The first visible sheet with the expected columns, or with a table; and its rivals."""
    if hints.sheet is not None:
        name = find_column(hints.sheet, book.sheet_names)
        if name is None:
            raise UserError(
                f"it has no sheet {hints.sheet}. {suggestion(hints.sheet, book.sheet_names)}"
            )
        names = [name]
    else:
        names = [
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        ]
    sheets = [sheet for name in names if (sheet := _sheet(book, name)).height]
    if not sheets:
        raise UserError("it holds no rows.")
    check_width(min(sheet.width for sheet in sheets))
    if len(sheets) == 1:
        return sheets[0], []

    samples = [_as_texts(sheet.to_python(nrows=hints.sample_rows)) for sheet in sheets]
    headers = [_header(rows) for rows in samples]
    expected = set(map(plain_name, hints.expected))
    tallest = max(
        one.height * bool(expected & header) for one, header in zip(sheets, headers, strict=True)
    )
    ranks = []
    for sheet, rows, header in zip(sheets, samples, headers, strict=True):
        listed = {plain_name(cell) for row in rows for cell in row[:3]} - header
        is_codebook = any(len(other & listed) > max(1, len(other) / 2) for other in headers)
        size = min(sheet.height, _ROWS_OF_A_TABLE) * (sheet.width > 1)
        found = len(expected & header)
        is_summary = sheet.height < tallest / 10
        if hints.model and found:  # new rows need no label, and may be few
            found, size, is_summary = min(found, len(hints.model.columns)), 0, False
        ranks.append((found, not is_codebook, size, not is_summary))
    best, *rivals = (one for one, rank in zip(sheets, ranks, strict=True) if rank == max(ranks))
    return best, [sheet.name for sheet in rivals]


def _header(rows: list[list[str]]) -> set[str]:
    """Found without hints, which a codebook's line about the target would answer to."""
    if not any(cell.strip() for row in rows for cell in row):
        return set()
    layout = find_layout(rows, Hints(), complete=False)
    return set(map(plain_name, layout.names)) if layout.has_header else set()


def _fill_merged(cells: list[list[Any]], ranges: list[Any], layout: Layout) -> None:
    """A merged cell's value holds for its whole range, unless it is a note across the table."""
    for (top, left), (bottom, right) in ranges:
        is_banner = left <= layout.kept[0] and right >= layout.kept[len(layout.kept) // 2] > left
        if layout.first_data_row <= top < len(cells) and left < len(cells[top]) and not is_banner:
            for row in cells[top : bottom + 1]:
                row[left : right + 1] = [cells[top][left]] * (right + 1 - left)


def _check_formulas(path: Path, sheet: str, rows: pd.Index, layout: Layout, hints: Hints) -> None:
    """A program that writes formulas does not compute them, and they would read as empty."""
    unused = {find_column(name, layout.names) for name in hints.unused}
    needed = hints.known(layout.names, layout.has_header) or set(layout.names) - unused
    names = dict(zip(layout.kept, layout.names, strict=True))
    for match in _UNSAVED.finditer(_sheet_xml(path, sheet)):
        at = sum(26**place * (letter - 64) for place, letter in enumerate(match[1][::-1])) - 1
        if int(match[2]) - 1 - layout.first_data_row in rows and names.get(at) in needed:
            raise UserError(
                f"cell {(match[1] + match[2]).decode()} (column {names[at]}) is a formula without "
                "a saved value. Open the workbook in a spreadsheet program and save it again."
            )


def _sheet_xml(path: Path, sheet: str) -> bytes:
    """Nothing, for a workbook that is not laid out as an .xlsx file."""
    try:
        with zipfile.ZipFile(path) as archive:
            book, links = (
                ElementTree.fromstring(archive.read(f"xl/{part}"))
                for part in ("workbook.xml", "_rels/workbook.xml.rels")
            )
            (entry,) = (one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
            (link,) = (one for one in links if one.get("Id") in entry.attrib.values())
            return archive.read("xl/" + link.attrib["Target"].removeprefix("/xl/"))
    except (zipfile.BadZipFile, KeyError, ValueError):
        return b""
