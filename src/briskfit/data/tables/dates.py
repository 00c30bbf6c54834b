"""Dates as days since 1970, and times of day as seconds since midnight."""

import contextlib
import datetime as dt
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from briskfit.data.schema import Column
from briskfit.data.tables.numbers import readings
from briskfit.errors import Ambiguous, UserError

SECONDS_A_DAY = 86_400
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d{1,2}\1\d{1,2}(?![\d.])|\d{4}-[01]\d$")
_IN_DIGITS = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(?P<year>\d{4}|\d{2})(?![\d.])")
_IN_WORDS = re.compile(
    rf"(?:(?:[a-z]+,? )?(?:\d{{1,2}}\w*[-./ ]+{_MONTH}|{_MONTH}[- ]\d{{1,2}}\w*)[-,/ ]+"
    rf"|\d{{1,2}}{_MONTH})(?P<year>\d{{4}}|\d{{2}})(?!\d)",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"(\d{1,3})(?:[:h]([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(?=\s?[ap]))"
    r"\s?(?:([ap])\.?m\.?|h|hrs|uhr|z)?",
    re.IGNORECASE,
)
_ZONES = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2},
    **{"EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "EDT": -4, "EST": -5},
    **{"CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
_ZONE = re.compile(rf"(?<![A-Z])(?:(?:GMT|UTC)([-+]\d\d?)(?::?(\d\d))?|({'|'.join(_ZONES)})\b)")
_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=dt.UTC)
_DAY = dt.timedelta(days=1)
_SERIAL_OF_1970 = 25_569
# A constant and not today's date, so that a file is read alike in every year.
_LATEST_YEAR = 2035
_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])|geb[ou]r|naiss|nacim", re.IGNORECASE)


def is_date(cell: Any) -> bool:
    if isinstance(cell, str):
        text = cell.strip()
        return bool(_YEAR_FIRST.match(text) or _IN_DIGITS.match(text) or _IN_WORDS.match(text))
    return isinstance(cell, dt.date | np.datetime64)


def is_time(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_CLOCK.fullmatch(cell.strip()))
    return isinstance(cell, dt.time | dt.timedelta)


def with_offset(text: str) -> str:
    """With +01:00 in place of CET or GMT+1."""
    return _ZONE.sub(lambda m: f"{int(m[1] or _ZONES[m[3]]):+03}:{m[2] or '00'}", text)


def days_since_1970(dates: pd.Series) -> np.ndarray:
    elapsed = pd.to_datetime(dates, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return np.array(elapsed / pd.Timedelta(days=1), np.float64)


def to_days(cells: Sequence[Any], column: Column) -> list[float]:
    """NaN where a cell is no date."""
    days = []
    for cell in cells:
        try:
            moment = dt.datetime.fromisoformat(cell) if _is_iso(cell) else _moment(cell, column)
        except ValueError:
            moment = _moment(cell, column)
        if moment is None:
            days.append(_days_of_number(cell))
        else:
            days.append((moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)) / _DAY)
    return days


def _is_iso(cell: Any) -> bool:
    return isinstance(cell, str) and cell[4:5] == "-" == cell[7:8]


def _moment(cell: Any, column: Column) -> dt.datetime | None:
    if not is_date(cell):
        return None
    text = str(cell).strip()
    if match := _IN_DIGITS.match(text) or _IN_WORDS.match(text):
        year, rest = int(match["year"]), text[match.end() :]
        if len(match["year"]) == 2:
            century = column.century or century_of_format_1()
            year = century + (year - century) % 100
        if match.re is _IN_WORDS:
            text = f"{text[: match.start('year')]}{year}{rest}"
        else:
            day, month = int(match[1]), int(match[3])
            if month > 12 or (day <= 12 and column.day_first is False):
                day, month = month, day
            text = f"{year:04}-{month:02}-{day:02}{rest}"
    try:
        return dt.datetime.fromisoformat(text)
    except ValueError:
        with contextlib.suppress(ValueError, OverflowError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return pd.Timestamp(with_offset(text)).to_pydatetime()
    return None


def _days_of_number(cell: Any) -> float:
    """A date that lost its format: a spreadsheet's serial number, or 20240131."""
    number = min(readings(cell).values(), default=0)
    if 3_000 <= number < 100_000:  # a smaller one is more likely a year
        return number - _SERIAL_OF_1970
    with contextlib.suppress(ValueError):
        if 1e7 < number < 3e7:
            return (dt.datetime.fromisoformat(f"{number:.0f}") - _EPOCH) / _DAY
    return math.nan


def to_seconds(cells: Sequence[Any]) -> list[float]:
    """NaN where a cell is no time. A spreadsheet holds one as a fraction of a day."""
    seconds = []
    for cell in cells:
        text = str(cell.time() if isinstance(cell, dt.datetime) else cell).strip()
        if isinstance(cell, dt.timedelta):
            seconds.append(cell.total_seconds())
        elif match := _CLOCK.fullmatch(text):
            hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0")[:3])
            hours = hours % 12 + 12 * (match[4] in "pP") if match[4] else hours
            seconds.append(3600 * hours + 60 * minutes + rest)
        else:
            days = min(readings(cell).values(), default=1)
            seconds.append(round(days * SECONDS_A_DAY, 3) if 0 <= days < 1 else math.nan)
    return seconds


def _year_last(cells: Iterable[Any]) -> list[str]:
    return [cell.strip() for cell in cells if isinstance(cell, str) and not cell[:4].isdigit()]


def day_first(cells: Iterable[Any], name: str, known: bool | None, is_final: bool) -> bool | None:
    """The order of day and month: what these cells show, or else the `known` one.

    Where the known order `is_final`, cells that show the other one raise a doubt.
    """
    matches = [match for text in _year_last(cells) if (match := _IN_DIGITS.match(text))]
    day, month = (next((m[0] for m in matches if int(m[at]) > 12), None) for at in (1, 3))
    unclear = [m for m in matches if int(m[1]) != int(m[3]) and max(int(m[1]), int(m[3])) <= 12]
    if day and month and unclear:
        raise UserError(
            f"Column {name} has the day first in {day} and the month first in {month}. "
            "Write its dates one way, or leave it out with data.ignore."
        )
    shown = bool(day) if day or month else None
    if shown is None and known is None and unclear and all(m[2] == "." for m in unclear):
        return True
    is_contradicted = is_final and {shown, known} == {True, False}
    if unclear and (is_contradicted or (shown is None and known is None)):
        doubt = f"Column {name}: {unclear[0][0]} could have the day or the month first."
        raise Ambiguous(doubt, "day_first", (True, False))
    return known if shown is None else shown


def short_years(cells: Iterable[Any]) -> list[int]:
    """The years that are written with two digits."""
    matches = (_IN_DIGITS.match(text) or _IN_WORDS.match(text) for text in _year_last(cells))
    return sorted({int(match["year"]) for match in matches if match and len(match["year"]) == 2})


def century_of_short(years: Sequence[int], name: str) -> int:
    """The years lie as close together as they can, and not far in the future; births not at all."""
    gaps = np.diff([years[-1] - 100, *years])
    first = _LATEST_YEAR - 99 + (years[int(gaps.argmax())] - _LATEST_YEAR + 99) % 100
    last = first + 100 - gaps.max()
    leeway = 0 if _BIRTH.search(name) else 20
    back = 100 * (first + last > 2 * _LATEST_YEAR or last > _LATEST_YEAR + leeway)
    return _around(first - back, last - back) if gaps.max() > 2 else _LATEST_YEAR - 105


def century_of_days(days: np.ndarray) -> int:
    """For the two-digit years of new rows, where training wrote its years in full."""
    first, last = np.percentile(1970 + days / 365.2425, (1, 99))
    return _around(int(max(first, last - 99)), int(last))


def century_of_format_1() -> int:
    return dt.date.today().year - 50


def _around(first: int, last: int) -> int:
    margin = min(10, (99 - last + first) // 2)
    return int(np.clip(_LATEST_YEAR - 99, last + margin - 99, first - margin))
