"""List the pictures and the tables below a folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from briskfit.data.pictures.decode import suffixes
from briskfit.errors import UserError

MAX_PICTURES = 2_000_000
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".csv.gz", ".csv.zip")
_MOST_TABLES = 8  # more in one folder are notes on each picture

Folder = tuple[str, ...]  # the names on the way to it


@dataclass
class Listing:
    """All in order of name, and a folder's own files before those of the folders in it."""

    root: Path
    pictures: dict[Folder, list[str]] = field(default_factory=dict)
    tables: list[Path] = field(default_factory=list)

    def paths(self) -> list[str]:
        """As text: making a `Path` takes as long as decoding a small picture."""
        starts = {folder: f"{self.root.joinpath(*folder, '_')}"[:-1] for folder in self.pictures}
        return [starts[folder] + name for folder, names in self.pictures.items() for name in names]

    def relative_paths(self) -> list[str]:
        folders = self.pictures.items()
        return ["/".join((*folder, name)) for folder, names in folders for name in names]


def list_folder(root: Path) -> Listing:
    found, count, known = Listing(root), 0, suffixes()
    waiting: list[tuple[Folder, set[Path]]] = [((), set())]
    while waiting:
        folder, above = waiting.pop()
        path = root.joinpath(*folder)
        if (real := path.resolve()) in above:  # a link leads back up
            continue
        try:
            with os.scandir(path) as entries:
                is_folder = {one.name: one.is_dir() for one in entries if not _is_hidden(one.name)}
        except OSError as error:
            raise UserError(f"Cannot list {path}: {error.strerror}.") from error
        names = sorted(is_folder)
        waiting += [((*folder, name), above | {real}) for name in names[::-1] if is_folder[name]]
        files = [name for name in names if not is_folder[name]]
        if pictures := [name for name in files if name[name.rfind(".") :].lower() in known]:
            found.pictures[folder] = pictures
        tables = [path / name for name in files if name.lower().endswith(_TABLES)]
        found.tables += tables if len(tables) <= _MOST_TABLES else []
        if (count := count + len(pictures)) > MAX_PICTURES:
            raise UserError(f"{root} holds too many pictures: the limit is {MAX_PICTURES:,}.")
    return found


def is_table(name: str) -> bool:
    return name.lower().endswith((*_TABLES, ".gz", ".zip", ".arff", ".data", ".dat"))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__", "@eaDir")
