"""What the text in a cell means: a number, a date, yes or no, or nothing."""

import datetime
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from briskfit.data.schema import Spelling
from briskfit.errors import Ambiguous, UserError

MISSING = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?", "\\n"}
    | {"inf", "+inf", "-inf", "infinity", "-infinity"}
)
BOOLEANS = {
    **dict.fromkeys(("false", "no", "n", "f"), False),
    **dict.fromkeys(("true", "yes", "y", "t"), True),
}

_DECORATION = re.compile(r"^(?:[$€£¥₹]|USD|EUR|GBP|CHF)\s*|\s*(?:[$€£¥₹%]|USD|EUR|GBP|CHF)$")
_TO_ASCII = {ord("−"): "-"} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF1A)}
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
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(?:\d{4}|\d{2})(?![\d.])")
_DATE = re.compile(
    rf"\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}(?![\d.])|\d{{4}}-[01]\d$|{_DAY_AND_MONTH.pattern}".replace(
        r"\2", r"\3"
    )
    + rf"|(?:[a-z]+,? )?(?:\d{{1,2}}\w*[-. ]+{_MONTH}|{_MONTH}[- ]\d{{1,2}}\w*)[-, ]+\d{{2,4}}",
    re.IGNORECASE,
)
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in MISSING


def readings(cell: Any) -> dict[str, float]:
    """The number in a cell, for each decimal mark under which it is one."""
    if isinstance(cell, Real | Decimal | np.bool_):
        return dict.fromkeys(_STYLES, float(cell))
    text = str(cell).strip().translate(_TO_ASCII)
    if text[:1] + text[-1:] == "()":  # an accountant's negative
        text = f"-{text[1:-1]}"
    sign = "-" if text.startswith("-") else ""
    text = sign + _DECORATION.sub("", text.removeprefix(sign))
    return {
        style: float(text.translate(table))
        for style, (pattern, table) in _STYLES.items()
        if pattern.fullmatch(text)
    }


def decimal_mark(found: Iterable[dict[str, float]]) -> str | None:
    """The mark that most of the unambiguous numbers use."""
    votes = [next(iter(styles)) for styles in found if len(styles) == 1]
    return max(_STYLES, key=votes.count) if votes else None


def to_numbers(
    cells: Sequence[Any], found: Sequence[dict[str, float]], spelling: Spelling, column: str
) -> np.ndarray:
    """Each cell's number, from its `readings`; NaN where it has none."""
    mark = decimal_mark(found) or spelling.decimal
    numbers = np.full(len(cells), math.nan)
    for at, styles in enumerate(found):
        if mark is None and "," in str(cells[at]) and len(set(styles.values())) == 2:
            doubt = f"{cells[at]!r} could be {styles['point']:g} or {styles['comma']:g}"
            raise Ambiguous(f"Column {column}: {doubt}.", "decimal", ("point", "comma"))
        if styles:
            numbers[at] = styles.get(mark or "point", next(iter(styles.values())))
    return numbers


def is_date(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_DATE.match(cell.strip()))
    return isinstance(cell, datetime.date | np.datetime64)


def to_days(cells: Sequence[Any], spelling: Spelling, column: str) -> np.ndarray:
    """Each cell's days since 1970; NaN where it is no date. Notes the order in `spelling`."""
    texts = pd.Series(
        [str(cell).strip() if is_date(cell) else None for cell in cells], dtype=object
    )
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    days = days_since_1970(dates)
    others = texts[texts.notna() & dates.isna()]
    if len(others):
        day_first = _day_first(others, spelling, column)
        for year_first, part in others.groupby(others.str.match(r"\d{4}").to_numpy()):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                first = day_first and not year_first
                dates = pd.to_datetime(
                    part, format="mixed", dayfirst=first, utc=True, errors="coerce"
                )
            days[part.index] = days_since_1970(dates)
    return days


def days_since_1970(dates: pd.Series) -> np.ndarray:
    elapsed = pd.to_datetime(dates, utc=True) - _EPOCH
    return np.array(elapsed / pd.Timedelta(days=1), np.float64)


def _day_first(texts: Iterable[str], spelling: Spelling, column: str) -> bool:
    matches = [match for text in texts if (match := _DAY_AND_MONTH.match(text))]
    day_first = next((match[0] for match in matches if int(match[1]) > 12), None)
    month_first = next((match[0] for match in matches if int(match[3]) > 12), None)
    if day_first and month_first:
        raise UserError(
            f"Column {column} has the day first in {day_first} and the month first in "
            f"{month_first}. Write its dates one way, or leave it out with data.ignore."
        )
    if day_first or month_first:
        spelling.day_first = bool(day_first)
    elif spelling.day_first is None:
        for match in matches:
            if match[2] != "." and int(match[1]) != int(match[3]):  # dots mean day first
                doubt = f"Column {column}: {match[0]} could have the day or the month first."
                raise Ambiguous(doubt, "day_first", (True, False))
    return spelling.day_first is not False
