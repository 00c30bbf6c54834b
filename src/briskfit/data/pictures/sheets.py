"""A table that names picture files, and which of its columns says what."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from briskfit.data.labels import as_text, folded
from briskfit.data.pictures.file_names import FileNames, has_ending
from briskfit.data.pictures.layout import part_named
from briskfit.data.tables.reader import read_table
from briskfit.data.tables.table import Hints, plain_name
from briskfit.errors import Ambiguous

_LABEL_NAMES = ("label", "labels", "class", "classname", "target", "category", "classid", "dx")
_AS_TEXT = Hints(as_text=[str(at) for at in range(50)])


def label_column(names: Collection[str]) -> str | None:
    """The column whose name says that it holds the labels."""
    plain = {plain_name(name): name for name in names}
    return next((plain[name] for name in _LABEL_NAMES if name in plain), None)


@dataclass
class Sheet:
    path: Path
    files: list[str]
    parts: list[str | None]  # from a column of train, val and test
    columns: dict[str, list[str]]  # the others, as text

    def guess_target(self) -> str | None:
        """The column of labels, by its name or as the only one whose values repeat."""
        columns = self.columns
        repeating = [name for name, cells in columns.items() if 1 < len(set(cells)) < len(cells)]
        target = label_column(columns) or (repeating[0] if len(repeating) == 1 else None)
        if target is None and repeating:
            doubt = f"Several columns of {self.path} could be the labels."
            raise Ambiguous(doubt, "target", repeating[:8])
        return target

    def target_with(self, classes: Collection[object]) -> str | None:
        """The column that holds classes known already."""
        known, named = set(map(folded, classes)), label_column(self.columns)
        hits = {
            name: sum(folded(cell) in known for cell in cells)
            for name, cells in self.columns.items()
        }
        fitting = [name for name in hits if hits[name] > len(self.files) / 2]
        if len(fitting) > 1 and named not in fitting:
            doubt = f"Several columns of {self.path} hold the classes."
            raise Ambiguous(doubt, "target", fitting[:8])
        return fitting[0] if len(fitting) == 1 else named


def read_sheet(path: Path, names: FileNames) -> Sheet | None:
    """None if no column names the pictures."""
    table = read_table(path, _AS_TEXT)
    if table.has_header and any(
        has_ending(name) or "/" in name for name in table.frame if names.knows(name)
    ):
        table = read_table(path, replace(_AS_TEXT, header=False))
    columns = {
        str(name): ["" if pd.isna(cell) else as_text(cell).strip() for cell in column.tolist()]
        for name, column in table.frame.items()
    }

    def naming(name: str) -> tuple[bool, int]:
        """Numbers of rows may be names of files too, so those with an ending come first."""
        known = [cell for cell in set(columns[name]) - {""} if names.knows(cell)]
        return any(map(has_ending, known)), len(known) - name.startswith("Unnamed: ")

    best = max(columns, key=naming)
    (has_endings, count), files = naming(best), columns.pop(best)
    if not has_endings and (count < 1 or len(set(files)) < len(files) / 2):
        return None
    sheet = Sheet(path, files, [None] * len(files), {})
    for name, cells in columns.items():
        told = {cell: part_named(cell) for cell in set(cells)}
        if all(told.values()) and not label_column([name]):
            sheet.parts = [told[cell] for cell in cells]
        elif not name.startswith("Unnamed: "):
            sheet.columns[name] = cells
    if not label_column(sheet.columns) and (ticked := _ticked(sheet.columns)):
        sheet.columns["label"] = ticked
    return sheet


def _ticked(columns: dict[str, list[str]]) -> list[str] | None:
    """Each row's class, if there is a column of 0 and 1 for each class and no row has two."""
    flags = [name for name, cells in columns.items() if set(map(folded, set(cells))) <= {"0", "1"}]
    rows = zip(*(columns[name] for name in flags), strict=True)
    ticks = [[flags[at] for at, cell in enumerate(row) if cell[0] == "1"] for row in rows]
    if len(flags) < 2 or max(map(len, ticks)) > 1 or sum(map(len, ticks)) < 0.9 * len(ticks):
        return None
    return [names[0] if names else "" for names in ticks]
