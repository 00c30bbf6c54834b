"""Whether a table's last line sums up the rows above it. `cells` are its filled ones, by column."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from briskfit.data.schema import Column
from briskfit.data.tables.cells import distinct_cells
from briskfit.data.tables.columns import native_kind
from briskfit.data.tables.headers import Row, fits
from briskfit.data.tables.numbers import quantity

_WORD = (
    r"((grand|sub)[ -]?)?(total(s|e|t|en)?|totaal|sum(me|a|ma)?|gesamt\w*|insgesamt|somme|soma"
    r"|razem|celkem|toplam|итого|всего|合計|合计|总计|합계|average|avg|mean|overall"
    r"|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|среднее|平均)"
)
_ONLY_THE_WORD = re.compile(rf"\W*{_WORD}\W*", re.IGNORECASE)
_HAS_THE_WORD = re.compile(rf"\b{_WORD}\b", re.IGNORECASE)
# Max may be a person, so these count only below numbers, or after a line with such a word.
_STATISTIC = re.compile(r"\W*(median|m(in|ax)(imum)?|count|sd|st(d|dev|d\W*dev))\W*", re.IGNORECASE)
# Without such a word, how many numbers must add up: in a line with a word or a gap, and in any.
_FEWEST_TERMS, _FEWEST_IF_FULL = 6, 15
_MOST_LABELS = 5_000  # in a column that is searched for subtotals


def has_the_word(cell: object) -> bool:
    return bool(_HAS_THE_WORD.search(str(cell)))


def is_total(cells: dict[str, str], first: str, above: pd.DataFrame, is_misplaced: bool) -> bool:
    """Its `first` word is one that no row has, and the line `is_misplaced` if a cell is no row's.

    A shop may be called Total, so the word is not enough.
    """
    before = str(above[first].iloc[-1])
    goes_on = _ONLY_THE_WORD.fullmatch(before) or _STATISTIC.fullmatch(before)
    if _STATISTIC.fullmatch(cells[first]) and (is_misplaced or goes_on):
        return True
    if not has_the_word(cells[first]):
        return adds_up(cells, above)
    amounts = {name: cell for name, cell in cells.items() if quantity(cell).readings}
    lacks_a_cell = any(name not in cells and above[name].notna().all() for name in above.columns)
    is_bare = _ONLY_THE_WORD.fullmatch(cells[first]) and len(amounts) == len(cells) - 1
    return (
        is_misplaced
        or bool(goes_on and _ONLY_THE_WORD.fullmatch(cells[first]))
        or bool(is_bare and lacks_a_cell and first == next(iter(cells)))
        or any(_is_summary(cell, _numbers(above[name])) for name, cell in amounts.items())
    )


def leads(row: Row, below: pd.DataFrame) -> bool:
    """Whether a first line has such a word, and the sums of the rows below it."""
    cells = dict(zip(below.columns, row, strict=True))
    return any(map(has_the_word, row)) and adds_up(cells, below)


def subtotals(frame: pd.DataFrame, known: dict[str, Column]) -> list[int]:
    """The rows whose first text has such a word, with a sum of all rows since the last of them."""
    first = next((column for _, column in frame.items() if not native_kind(column)), None)
    if frame.empty or first is None:
        return []
    codes, cells = distinct_cells(first)
    column = known.get(first.name)
    marked = [
        at
        for at, cell in enumerate(cells if len(cells) <= _MOST_LABELS else ())
        if has_the_word(cell) and not (column and fits(str(cell), column))
    ]
    found, rows = [], np.flatnonzero(np.isin(codes, marked)).tolist()
    for before, at in pairwise([-1, *rows[:_MOST_LABELS]]):
        block = frame.iloc[before + 1 : at + 1, :20] if at - before > 2 else frame.iloc[:0, :0]
        columns = (_numbers(one) for _, one in block.items() if _ends_in_a_number(one))
        if any(_is_telling_sum(numbers[-1], numbers[:-1]) for numbers in columns if len(numbers)):
            found.append(at)
    # Where only some of them add up, that is chance.
    return found if len(found) >= max(2, len(rows) - 1) else []


def _ends_in_a_number(column: pd.Series) -> bool:
    return pd.notna(column.iloc[-1]) and bool(quantity(column.iloc[-1]).readings)


def adds_up(cells: dict[str, str], above: pd.DataFrame) -> bool:
    """Whether every number is the sum of its column, or else counts the rows."""
    summed = {name: found for name, cell in cells.items() if (found := quantity(cell).readings)}
    terms = 0
    for name, found in summed.items():
        if len(above) in found.values():
            continue
        numbers = _numbers(above[name])
        sums = [value for value in found.values() if _is_sum(value, numbers)]
        if not sums:
            return False
        if _is_telling_sum(sums[0], numbers):
            terms += int(np.count_nonzero(numbers))
    return terms >= (_FEWEST_IF_FULL if len(summed) == above.shape[1] else _FEWEST_TERMS)


def _is_sum(value: float, numbers: np.ndarray) -> bool:
    return bool(abs(value - numbers.sum()) <= 1e-6 * np.abs(numbers).sum())


def _is_telling_sum(value: float, numbers: np.ndarray) -> bool:
    """Small whole numbers of either sign add up by chance."""
    is_telling = value % 1 or abs(value) > np.abs(numbers).max(initial=0)
    return bool(is_telling) and _is_sum(value, numbers)


def _is_summary(cell: str, numbers: np.ndarray) -> bool:
    """Their sum, their rounded mean, or more than any of many: the sum of a longer table."""
    for value in quantity(cell).readings.values() if numbers.any() else ():
        is_mean = value % 1 and np.isclose(value, numbers.mean(), rtol=2e-3, atol=5e-3)
        is_beyond = len(numbers) > 20 and abs(value) > 5 * np.abs(numbers).max()
        if _is_telling_sum(value, numbers) or is_mean or is_beyond:
            return True
    return False


def _numbers(column: pd.Series) -> np.ndarray:
    """Without the gaps."""
    if native_kind(column) == "number":
        return column.dropna().to_numpy(np.float64)
    codes, cells = distinct_cells(column)
    found = [next(iter(quantity(cell).readings.values()), np.nan) for cell in cells]
    numbers = np.array(found)[codes]
    return numbers[~np.isnan(numbers)]
