"""The encoding of a text file."""

import re
from pathlib import Path

from briskfit.errors import UserError

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "gb18030", "big5", "cp949"),
)
_PRIOR: dict[str | None, int] = {"cp1252": 3}  # the commonest wins where a few accents tell little
_BLOCK = 2**18


def encoding_of(path: Path) -> str:
    import chardet

    guesses = chardet.detect_all(
        _sample(path), ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    found = max(guesses, key=lambda one: one["confidence"] * _PRIOR.get(one["encoding"], 1))
    if not found["encoding"]:
        raise UserError("it is not text, a workbook or Parquet, or it holds control characters.")
    return found["encoding"]


def _sample(path: Path) -> bytes:
    """The first cells beyond ASCII, which a table's numbers would drown. UTF-16 cannot be cut."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        block = next((one for one in blocks if not one.isascii() or b"\0" in one), b"")
    cells = dict.fromkeys(cell for cell in re.split(rb"[,;\t\r\n]", block) if not cell.isascii())
    return block if b"\0" in block else b" ".join(cells)
