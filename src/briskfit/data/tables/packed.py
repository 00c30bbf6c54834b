"""A table inside a .gz, .bz2, .xz or .zip file."""

import bz2
import gzip
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from briskfit.data.tables import table
from briskfit.errors import UserError, listing

_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_PARTS_OF_A_WORKBOOK = {"[Content_Types].xml", "content.xml"}
_TABLES = {".csv", ".tsv", ".data", ".arff", ".parquet", ".xlsx", ".xls", ".ods"}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or else a temporary copy of the table that it holds."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            if packed := _open(path):
                with packed, (path := Path(folder, "table")).open("wb") as copy:
                    shutil.copyfileobj(packed, copy)
        except _DAMAGE as error:
            raise UserError(f"it cannot be unpacked: {error}") from error
        yield path


def _open(path: Path) -> IO[bytes] | None:
    with path.open("rb") as file:
        start = file.read(8)
    for magic, opener in _OPENERS.items():
        if start.startswith(magic):
            with opener(path) as packed:  # these formats do not say how much they hold
                _check_size(packed.seek(table.MAX_BYTES + 1))
            return opener(path)
    if not start.startswith(b"PK\x03\x04"):
        return None
    with zipfile.ZipFile(path) as archive:
        if _PARTS_OF_A_WORKBOOK.intersection(archive.namelist()):
            _check_size(sum(member.file_size for member in archive.infolist()))
            return None
        member = _only_table(archive)
        _check_size(archive.getinfo(member).file_size)
        return archive.open(member)


def _only_table(archive: zipfile.ZipFile) -> str:
    files = [one.filename for one in archive.infolist() if not one.is_dir()]
    files = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in _TABLES] or files
    if len(tables) != 1:
        raise UserError(
            f"it holds {len(tables):,} files ({listing(tables, 5)}), not one table. Unzip it, and "
            "name the file to read."
        )
    return tables[0]


def _check_size(size: int) -> None:
    if size > table.MAX_BYTES:
        raise UserError(f"unpacked, it is larger than the limit of {table.MAX_BYTES >> 30} GiB.")
