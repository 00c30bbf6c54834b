"""Labels for picture files from the tables that name them."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from briskfit.data.labels import folded
from briskfit.data.pictures.file_names import FileNames, Fit
from briskfit.data.pictures.folders import Listing
from briskfit.data.pictures.found import Wanted
from briskfit.data.pictures.layout import part_named
from briskfit.data.pictures.owners import owner_columns
from briskfit.data.pictures.sheets import Sheet, label_column, read_sheet
from briskfit.data.tables.table import find_column, require_column
from briskfit.errors import UserError, listing


@dataclass
class Files:
    """A folder's pictures, with what is known of each."""

    paths: list[str]  # below the folder
    labels: list[str | None]
    parts: list[str | None]
    owners: dict[str, list[str]] = field(default_factory=dict)  # as in `Found`


def from_tables(content: Listing, files: Files, wanted: Wanted) -> list[str]:
    """Give those of `files` that have no label the one in a table. Returns notes."""
    root = content.root.absolute().as_posix()
    names, notes = FileNames([f"{root}/{path}" for path in files.paths]), []
    has_own = [label is not None for label in files.labels]
    target = wanted.target
    for sheet in _sheets(content, names, wanted):
        rows = _pictures_of(sheet, content.root, files, names, wanted)
        of_owners = owner_columns(list(sheet.columns), wanted.group)
        if any(has_own) and not wanted.classes and wanted.level is None:
            sorted_rows = {row: at for row, at in rows.items() if has_own[at]}
            _check_against_folders(sheet, sorted_rows, files, of_owners)
        notes += _hold_out(files, sheet, rows)
        for name in of_owners:
            owners = files.owners.setdefault(name, [""] * len(files.paths))
            for row, at in rows.items():
                owners[at] = sheet.columns[name][row]
        unlabelled = {row: at for row, at in rows.items() if not has_own[at]}
        classes = wanted.classes or set(files.labels) - {None}
        if not unlabelled:
            continue
        if classes:
            column = find_column(target or "", list(sheet.columns), False)
            column = column or sheet.target_with(classes)
        elif target:
            column = require_column("data.target", target, list(sheet.columns))
        else:
            column = sheet.guess_target()
        if column:
            target = column
            notes += _label(files, sheet, column, unlabelled)
            if absent := [name for row, name in enumerate(sheet.files) if row not in rows]:
                notes.append(f"Its rows without a picture ({len(absent):,}): {listing(absent, 5)}.")
    if wanted.table and not wanted.trained_on and not any(files.labels):
        raise UserError(f"{wanted.table} names the pictures, but no column has labels for them.")
    return notes


def _sheets(content: Listing, names: FileNames, wanted: Wanted) -> list[Sheet]:
    """Those of the training part first."""
    table = wanted.table
    if table and not table.exists() and (content.root / table.name).exists():
        table = content.root / table.name
    if table and not wanted.trained_on:
        if not (sheet := read_sheet(table, names)):
            example = content.relative_paths()[0]
            raise UserError(f"No column of {table} names the pictures, such as {example}.")
        return [sheet]
    paths = [path for path in content.tables if "submission" not in path.name.lower()]
    sheets = []
    for path in sorted(paths, key=lambda path: part_named(path.name) in ("val", "test")):
        with suppress(UserError):  # a README, or a licence
            sheets.append(read_sheet(path, names))
    return [sheet for sheet in (*sheets, table and read_sheet(table, names)) if sheet]


def _pictures_of(
    sheet: Sheet, root: Path, files: Files, names: FileNames, wanted: Wanted
) -> dict[int, int]:
    """For each row that has one, the position of its picture."""
    own_part = part_named(sheet.path.name)
    beside = f"{Path(os.path.relpath(sheet.path.parent, root)).as_posix()}/"
    taken = FileNames(wanted.trained_on if sheet.path == wanted.table else ())
    found: dict[int, tuple[int, Fit]] = {}
    for row, cell in enumerate(sheet.files):
        if not cell or (wanted.trained_on and taken.knows(cell) and root.name not in cell):
            continue
        fits, fit = names.named_by(cell)
        if part := sheet.parts[row] or own_part:  # train.csv says nothing of test/1.png
            others = [at for at in fits if files.parts[at] != "test"]
            fits = [at for at in fits if files.parts[at] == part] or others
        if len(fits) > 1:
            training = [at for at in fits if files.parts[at] == "train"]
            fits = [at for at in fits if files.paths[at].startswith(beside)] or training or fits
        if len(fits) == 1:
            found[row] = fits[0], fit
        elif fits and files.labels[fits[0]] is None:
            either = listing((files.paths[at] for at in fits), 3)
            raise UserError(f"{cell} in {sheet.path} could be {either}. Write its folder too.")
    # A table that covers other folders too may have rows for their pictures of the same name.
    best = dict(sorted(found.values()))
    return {row: at for row, (at, fit) in found.items() if fit[0] == best[at][0]}


def _hold_out(files: Files, sheet: Sheet, rows: dict[int, int]) -> list[str]:
    """Move pictures to the part that a column names, or the table's own name, as in test.csv."""
    own_part, moved = part_named(sheet.path.name), 0
    for row, at in rows.items():
        part = sheet.parts[row] or own_part
        if part in ("val", "test") and files.parts[at] not in ("val", "test"):
            files.parts[at], moved = part, moved + 1
    return [f"Held out, as {sheet.path} says: {moved:,} pictures."] if moved else []


def _label(files: Files, sheet: Sheet, column: str, rows: dict[int, int]) -> list[str]:
    cells = sheet.columns[column]
    rows = {row: at for row, at in rows.items() if cells[row] not in ("", "?")}
    for row, at in rows.items():
        if (earlier := files.labels[at]) and folded(earlier) != folded(cells[row]):
            raise UserError(
                f"{sheet.path} gives {files.paths[at]} the label {cells[row]}, but it already has "
                f"{earlier}. A picture has one class."
            )
        files.labels[at] = cells[row]
    return [f"Labels of {len(set(rows.values())):,} pictures: {column} in {sheet.path}."]


def _check_against_folders(
    sheet: Sheet, rows: dict[int, int], files: Files, of_owners: list[str]
) -> None:
    """Folders such as part_1 and part_2 may be no classes, if a table tells other labels."""
    pairs = {
        name: {(files.labels[at], folded(cells[row])) for row, at in rows.items()}
        for name, cells in sheet.columns.items()
        if name not in of_owners
    }
    folders = len({files.labels[at] for at in rows.values()})
    agrees = any(len(one) == len({cell for _, cell in one}) == folders for one in pairs.values())
    column = label_column(pairs) or (next(iter(pairs)) if len(pairs) == 1 else None)
    if column and not agrees and len(pairs[column]) < len(rows) / 2:
        raise UserError(
            f"The folders and the column {column} of {sheet.path} give different classes. Set "
            f"data.labels={sheet.path} for the table's, or data.level=1 for the folders'."
        )
