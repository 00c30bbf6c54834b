"""Numbers as people write them: with either decimal mark, a currency, a unit or a bound."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from briskfit.data.schema import Column
from briskfit.errors import Ambiguous

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF"
_DECORATION = re.compile(rf"^(?:{_CURRENCY}|Rs\.?|kr\.?)\s*|\s*(?:{_CURRENCY}|%)$")
_TO_ASCII = {ord("−"): "-"} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF1F)}
_GROUPING = " \u00a0\u202f'’"
_STYLES = {
    style: (
        re.compile(
            rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)(?:[{mark}]\d*)?"
            rf"|[{mark}]\d+)(?:[eE][-+]?\d+)?",
            re.ASCII,
        ),
        str.maketrans(mark, ".", other + _GROUPING),
    )
    for style, mark, other in (("point", ".", ","), ("comma", ",", "."))
}
_LETTER = r"[^\W\d_]"
_UNIT = (  # digits stand in it as in m2, l/100km and x10^9/l
    rf"(?:[x×]10|{_LETTER}|[°‰/\"″'])"
    rf"(?:{_LETTER}|[°/%·^.]| (?={_LETTER})|[23](?!\d)|/100|\^\d\d?){{0,15}}"
)
_QUANTITY = re.compile(rf"([<>≤≥]=?)?\s*(.*?\d[.,]?)(\+)?\s*({_UNIT})?")
_MOST_VOTES = 2_000
_FAR = 10  # times outside the span of training, where a number is more likely misread


class Quantity(NamedTuple):
    readings: dict[str, float]
    unit: str = ""
    is_bound: bool = False


def readings(cell: Any) -> dict[str, float]:
    """The bare number in a cell, for each decimal mark under which it is one."""
    if not isinstance(cell, str):
        is_number = isinstance(cell, float | int | Real | Decimal | np.bool_)
        is_too_large = isinstance(cell, int) and cell.bit_length() > 1_000
        return dict.fromkeys(_STYLES, float(cell)) if is_number and not is_too_large else {}
    text = cell.strip() if cell.isascii() else cell.strip().translate(_TO_ASCII)
    if not (text[:1].isdigit() and text[-1].isdigit()):
        if text[:1] + text[-1:] == "()":  # an accountant's negative
            text = f"-{text[1:-1]}"
        sign = "-" if text.startswith("-") else ""
        text = sign + _DECORATION.sub("", text.removeprefix(sign))
    return {
        style: float(text.translate(table))
        for style, (pattern, table) in _STYLES.items()
        if pattern.fullmatch(text)
    }


def quantity(cell: Any) -> Quantity:
    """Also "12 kg", and a bound such as "<5", which lies half a last digit beyond its number."""
    if (found := readings(cell)) or not isinstance(cell, str) or len(cell) > 60:
        return Quantity(found)
    match = _QUANTITY.fullmatch(cell.strip().translate(_TO_ASCII))
    if not match:
        return Quantity({})
    bound, number, or_more, unit = match.groups("")
    beyond = {"<": -0.5, ">": 0.5}.get(bound, 0)
    for style, value in readings(number).items():
        decimals = number.partition("." if style == "point" else ",")[2]
        found[style] = value + beyond / 10 ** len(decimals)
    unit = unit.casefold().replace(" ", "").removesuffix(".")
    return Quantity(found, unit.removesuffix("s") if unit[2:] else unit, bool(bound or or_more))


def usual_unit(found: Iterable[Quantity]) -> str:
    """The unit that most of the cells with a unit have, unless they are very few."""
    units = Counter(one.unit for one in found if one.readings)
    bare = units.pop("", 0)
    return units.most_common(1)[0][0] if units.total() > bare / 10 else ""


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The mark that most of the unambiguous numbers use."""
    marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    found = (quantity(cell).readings for cell in marked)
    votes = list(islice((next(iter(one)) for one in found if len(one) == 1), _MOST_VOTES))
    return max(_STYLES, key=votes.count) if votes else None


def mark_of_table(cells: Iterable[Any]) -> str | None:
    """Cells with a unit vote last, since a name such as 1.9 TDI looks like one."""
    marked = [cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)]
    return decimal_mark(filter(readings, marked)) or decimal_mark(marked)


def to_numbers(
    cells: Sequence[Any], column: Column, stated: str | None = None, shown: str | None = None
) -> list[float]:
    """Each cell's number; NaN where it has none.

    `stated` is the user's word on the decimal mark, and `shown` is the mark of the table's others.
    """
    numbers = []
    for cell in cells:
        found, unit, _ = quantity(cell)
        values = set(found.values())
        if not values or (unit and unit != (column.unit or _unit_in(column.name))):
            numbers.append(math.nan)
        elif len(values) == 1 or not isinstance(cell, str):
            numbers.append(values.pop())
        else:
            numbers.append(found[stated or _settle(cell, found, column, shown)])
    return numbers


def _unit_in(name: str) -> str:
    """Of length_mm or "Mass (kg)"."""
    return quantity("1 " + re.split(r"[\s_(\[]", name.rstrip(")]"))[-1]).unit


def _settle(cell: str, found: dict[str, float], column: Column, shown: str | None) -> str:
    """The mark of a cell like 1,234: training's, unless that gives a number unlike any it saw.

    Other rows never change the answer. They can only raise a doubt.
    """
    usual = column.decimal or "point"
    other = "comma" if usual == "point" else "point"
    has_no_rule = column.decimal is None and "," in cell
    if column.span:
        least, greatest = column.span
        outside = {mark: max(1, least / abs(v), abs(v) / greatest) for mark, v in found.items()}
        if outside[usual] > max(_FAR, outside[other]):
            return other
        if outside[other] > 2 * outside[usual]:
            return usual
    if has_no_rule and shown:
        return shown
    if has_no_rule or shown == other:
        doubt = f"{cell!r} could be {found['point']:g} or {found['comma']:g}"
        raise Ambiguous(f"Column {column.name}: {doubt}.", "decimal", ("point", "comma"))
    return usual


def doubtful_below(column: Column, mark: str) -> float:
    """Below what size a cell like 1.234, written with this mark, might be read as thousands."""
    least, greatest = column.span or (0, 0)
    if greatest < 1000 / _FAR:
        return 0
    return min(1000, least / _FAR) if mark == (column.decimal or "point") else 1000
