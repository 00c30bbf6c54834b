"""Weka's ARFF. SciPy reads no strings or sparse rows, and liac-arff no dates."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from briskfit.data.schema import Spelling
from briskfit.data.tables.dates import with_offset
from briskfit.data.tables.names import unique_names
from briskfit.data.tables.table import Hints, Table
from briskfit.errors import UserError, listing

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s'\"}}])%)*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,\t]*?)\s*(?:[,\t]|$)")
_SPACED_VALUE = rf"{_QUOTED}|\S+"
_SPARSE_VALUE = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,]*?)\s*(?:,|$)")
_WEIGHT = re.compile(r",\s*\{\s*[\d.eE+-]+\s*\}$")
_SPECIAL = re.compile(r"""['"\s?]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "EEEE": "%A", "EEE": "%a", "E": "%a", "S": "%f"},
    **{letter * length: "%z" for letter in "XZz" for length in (1, 2, 3, 4)},
}


class Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    levels: tuple[str, ...] = ()
    date_format: str = "ISO8601"

    @property
    def when_omitted(self) -> str | None:
        """In a sparse row an omitted value is 0 or the first level, not missing."""
        return {"numeric": "0", "nominal": next(iter(self.levels), None)}.get(self.kind)


def is_arff(path: Path, encoding: str) -> bool:
    with path.open(encoding=encoding) as file:
        lines = (text for line in file if (text := line.strip()) and not text.startswith("%"))
        return next(lines, "").lower().startswith(("@relation", "@attribute"))


def read_arff(path: Path, encoding: str, hints: Hints) -> Iterator[Table]:
    with path.open(encoding=encoding) as file:
        lines = ((at, text) for at, line in enumerate(file, 1) if (text := _uncommented(line)))
        attributes = _header(lines)
        names = unique_names([attribute.name for attribute in attributes])
        spelled = hints.spelled(names)
        while chunk := list(islice(lines, hints.chunk_rows(len(names)))):
            cells = np.array([_row(at, text, attributes) for at, text in chunk], dtype=object)
            columns = {
                name: _column(attribute, cells[:, at], name in spelled, chunk)
                for at, (name, attribute) in enumerate(zip(names, attributes, strict=True))
            }
            yield Table(pd.DataFrame(columns), "ARFF", spelling=Spelling("point"))


def _uncommented(line: str) -> str:
    if "%" in line and (before := _BEFORE_COMMENT.match(line)):
        line = before[0]
    return line.strip()


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
    return token


def _tokens(text: str) -> list[str]:
    return [match[1] for match in _VALUE.finditer(text) if match.start() < len(text)]


def _header(lines: Iterator[tuple[int, str]]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, text in lines:
        if text.lower().startswith("@relation"):
            continue
        if text.lower() == "@data" and attributes:
            return attributes
        while re.search(r"\{[^}]*$", re.sub(_QUOTED, "", text)) and (more := next(lines, None)):
            text += more[1]
        match = _ATTRIBUTE.fullmatch(text)
        if not match:
            raise UserError(
                f"line {number} should be an @attribute or @data, and is {text[:60]!r}."
            )
        attributes.append(_attribute(_unquoted(match[1]), match[2], number))
    raise UserError("it has no @data line.")


def _attribute(name: str, declared: str, number: int) -> Attribute:
    if declared.startswith("{") and declared.endswith("}"):
        tokens = _tokens(declared[1:-1].strip())
        tokens = re.findall(_SPACED_VALUE, tokens[0]) if len(tokens) == 1 else tokens
        levels = (_unquoted(token) for token in tokens if token)
        return Attribute(name, "nominal", tuple(dict.fromkeys(levels)))
    kind, *rest = declared.split(maxsplit=1)
    kind = kind.lower()
    if kind.startswith(("numeric", "real", "integer")):
        return Attribute(name, "numeric")
    if kind == "date" and rest:
        pattern = re.sub(
            r"'([^']*)'|([a-zA-Z])\2*",
            lambda match: _JAVA_DATE.get(match[0], match[0]) if match[2] else match[1],
            _unquoted(rest[0]),
        )
        return Attribute(name, "date", date_format=pattern)
    if kind in ("string", "date"):
        return Attribute(name, kind)
    raise UserError(
        f"line {number}: the type of {name}, {kind}, is none of numeric, string, date and {{...}}."
    )


def _row(number: int, text: str, attributes: list[Attribute]) -> list[Any]:
    if text.endswith("}"):
        text = _WEIGHT.sub("", text)
    if text.startswith("{"):
        return _sparse_row(number, text[1:].removesuffix("}").strip(), attributes)
    values: list[Any] = text.removesuffix(",").split(",")
    if _SPECIAL.search(text):
        tokens = _tokens(text)
        if len(tokens) == 1 < len(attributes):
            tokens = re.findall(_SPACED_VALUE, text)
        values = [None if token == "?" else _unquoted(token) for token in tokens]
    if len(values) != len(attributes):
        raise UserError(f"line {number} has {len(values)} values for {len(attributes)} attributes.")
    return values


def _sparse_row(number: int, text: str, attributes: list[Attribute]) -> list[Any]:
    values = [attribute.when_omitted for attribute in attributes]
    position = 0
    while position < len(text):
        match = _SPARSE_VALUE.match(text, position)
        if not match or int(match[1]) >= len(values):
            raise UserError(
                f"line {number}: {text[position:][:40]!r} is not an attribute's index and a value."
            )
        values[int(match[1])] = None if match[2] == "?" else _unquoted(match[2])
        position = match.end()
    return values


def _column(
    attribute: Attribute, cells: np.ndarray, spelled: bool, lines: list[tuple[int, str]]
) -> Any:
    text = pd.Series(cells, dtype=object)
    if attribute.kind == "string" or (spelled and attribute.kind == "numeric"):
        return text
    column: Any
    if attribute.kind == "nominal":
        codes = pd.Index(attribute.levels, dtype=object).get_indexer(text)
        column = pd.Categorical.from_codes(codes, attribute.levels)
        wanted = f"one of {listing(attribute.levels)}"
    elif attribute.kind == "date":
        if "%z" in attribute.date_format:
            text = text.map(with_offset, na_action="ignore")
        column = pd.to_datetime(text, format=attribute.date_format, utc=True, errors="coerce")
        wanted = f"a date like {attribute.date_format}"
    else:
        column, wanted = pd.to_numeric(text, errors="coerce"), "a number"
    for at in np.flatnonzero(pd.isna(column) & text.notna()):
        if cells[at].lower() not in ("", "nan"):
            raise UserError(
                f"line {lines[at][0]}: {attribute.name} is {cells[at]!r}, not {wanted}."
            )
    return column
