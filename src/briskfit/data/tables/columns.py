"""Decide what each column of a training table is. The model keeps these decisions."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from briskfit.data.labels import as_text
from briskfit.data.schema import Column, Kind, Spelling
from briskfit.data.tables import dates, levels, numbers
from briskfit.data.tables.amounts import only_symbol
from briskfit.data.tables.cells import Cells, distinct_cells, is_missing
from briskfit.errors import UserError, listing

MAX_CATEGORIES = 100_000
NEARLY_ALL = 0.7  # of the rows; text with as many different values is left out
_FEW_AMOUNTS = 40
_MOST_BLANKS = 20
_SAMPLE_CELLS = 200


@dataclass
class Parsed:
    """A column as far as it is known, and its values: numbers with NaN, or positions in `cells`."""

    column: Column
    values: np.ndarray
    cells: list[Any]

    def comparable(self) -> np.ndarray:
        """Numbers that are equal where two cells say the same."""
        if self.column.is_numeric:
            return self.values
        keys = [levels.key_of(self.column.kind, cell) for cell in self.cells]
        return pd.factorize(np.array(keys, object))[0][self.values]

    def present(self) -> np.ndarray:
        """The values that are no gaps."""
        if self.column.is_numeric:
            return self.values[~np.isnan(self.values)]
        return self.values[np.array([not is_missing(cell) for cell in self.cells])[self.values]]


def native_kind(column: Cells) -> Kind | None:
    if isinstance(column, list):
        return None
    if types.is_datetime64_any_dtype(column):
        return "date"
    is_number = types.is_any_real_numeric_dtype(column) or types.is_timedelta64_dtype(column)
    return "number" if is_number else None


def native_values(column: pd.Series) -> np.ndarray:
    if types.is_datetime64_any_dtype(column):
        return dates.days_since_1970(column)
    column = column.dt.total_seconds() if types.is_timedelta64_dtype(column) else column
    values = column.to_numpy(np.float64, na_value=np.nan)
    is_endless = np.isinf(values)
    return np.where(is_endless, np.nan, values) if is_endless.any() else values


def parse(
    cells: pd.Series, spelling: Spelling, century: int | None = None, kind: Kind | None = None
) -> Parsed:
    """Of the `kind` that the user chose, or else of the one that the cells look like."""
    name = str(cells.name)
    if (native := native_kind(cells)) and kind in (None, native):
        column = Column(name, native, century=century)
        column.decimal = spelling.decimal if native == "number" else None
        return Parsed(column, native_values(cells), [])
    codes, distinct = distinct_cells(cells)
    spread = distinct[:: len(distinct) // _SAMPLE_CELLS + 1]
    sample = [cell for cell in spread if not is_missing(cell)]
    if not kind and len(distinct) < _SAMPLE_CELLS and levels.are_booleans(sample):
        return Parsed(Column(name, "boolean"), codes, distinct)
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    # Values that hardly repeat are of no use as categories, so 0930 is a number after all.
    are_codes = len(distinct) < NEARLY_ALL * len(codes) and _are_codes(sample)
    guess = kind or ("category" if declared or are_codes else _guess(sample))
    column = Column(name, guess, century=century)
    if column.is_numeric:
        values = np.array(_learn(column, distinct, sample, spelling), np.float64)
        unread = [str(distinct[at]).strip() for at in np.flatnonzero(np.isnan(values))]
        column.blanks = sorted({text for text in unread if not is_missing(text)})
        present = len(distinct) - sum(map(is_missing, unread))
        # A few words among many numbers ("unknown") are gaps.
        are_gaps = len(column.blanks) <= min(_MOST_BLANKS, (0.5 if kind else 0.1) * present)
        if are_gaps and (kind or not _mixes_units(column, present)):
            return Parsed(column, np.where(np.isfinite(values), values, np.nan)[codes], [])
        if kind:
            others = listing(map(repr, column.blanks), 5)
            raise UserError(f"data.kinds.{name}={kind}: the column has {others}.")
    return Parsed(Column(name, "category"), codes, distinct)


def _guess(sample: list[Any]) -> Kind:
    half = len(sample) / 2
    if sum(map(dates.is_date, sample)) > half:
        return "date"
    if sum(map(dates.is_time, sample)) > half:
        return "time"
    found = [one for one in map(numbers.quantity, sample) if one.readings]
    # A few steps of which some stand out: 1, 2, 3+, or 2, 4, 5more.
    with_unit = sum(bool(one.unit) for one in found)
    odd = sum(one.is_bound for one in found) + (with_unit if with_unit < len(found) / 3 else 0)
    is_scale = odd >= len(found) / 5 and len(found) <= 12
    return "number" if len(found) > half and not is_scale else "category"


def _mixes_units(column: Column, distinct: int) -> bool:
    """Among a few sizes in GB, 1TB is better off as a category than as a gap."""
    has_another = any(numbers.quantity(text).readings for text in column.blanks)
    return has_another and bool(column.unit) and distinct <= _FEW_AMOUNTS


def _are_codes(sample: list[Any]) -> bool:
    """Nobody writes an amount with leading zeros."""
    digits = [text for cell in sample if re.fullmatch(r"[0-9]+", text := as_text(cell).strip())]
    padded = [text for text in digits if text[0] == "0" and text != "0"]
    if not padded or len(digits) < 0.9 * len(sample):
        return False
    as_wide = sum(len(text) == len(padded[0]) for text in digits)
    return as_wide >= 0.9 * len(digits) or len(padded) >= 0.1 * len(digits)


def _learn(column: Column, cells: list[Any], sample: list[Any], spelling: Spelling) -> list[float]:
    """Note in `column` how its cells are written, and read them."""
    if column.kind == "time":
        return dates.to_seconds(cells)
    if column.kind == "number":
        column.decimal = numbers.decimal_mark(cells) or spelling.decimal
        column.unit = numbers.usual_unit(map(numbers.quantity, sample))
        column.symbol = only_symbol(sample)
        return numbers.to_numbers(cells, column)
    column.day_first = dates.day_first(cells, column.name, spelling.day_first, is_final=False)
    spelling.day_first = column.day_first
    if not column.century and (years := dates.short_years(cells)):
        column.century = dates.century_of_short(years, column.name)
    return dates.to_days(cells, column)


def describe(parsed: Parsed, rows: np.ndarray) -> tuple[Column, list[str]]:
    """The column as the model will know it, from the training part `rows` alone; and notes."""
    column, values = replace(parsed.column), parsed.values[rows]
    if not column.is_numeric:
        counts = np.bincount(values, minlength=len(parsed.cells)).tolist()
        found, rare = levels.make_levels(column.kind, parsed.cells, counts)
        column.levels = levels.with_aliases(found)
        note = f"Column {column.name}: its {rare:,} rarest categories are not told apart."
        return column, [note] if rare else []

    present = values[~np.isnan(values)]
    column.has_missing = len(present) < len(values)
    if len(present):
        column.offset = plain_offset(column.kind, present) or _offset_despite_outliers(present)
    if column.kind == "number":
        sizes = np.abs(present[present != 0])
        column.span = [float(sizes.min()), float(sizes.max())] if len(sizes) else None
    if column.kind != "date":
        column.century = None
    elif len(present):
        column.century = column.century or dates.century_of_days(present)
    gaps = f"Column {column.name}: read {listing(map(repr, column.blanks))} as missing."
    return column, [gaps] if column.blanks else []


def plain_offset(kind: Kind, present: np.ndarray) -> float:
    is_narrow = kind == "date" or present.min() > 1e3 * np.ptp(present)
    return float(np.floor(present.min())) if is_narrow else 0.0


def _offset_despite_outliers(present: np.ndarray) -> float:
    low, high = np.percentile(np.unique(present[:: len(present) // 1_000 + 1]), (25, 75))
    return float(np.floor(low)) if abs(low) > 1e5 * (high - low) > 0 else 0.0


def check_categories(parsed: Parsed) -> None:
    name = parsed.column.name
    if len(parsed.cells) > MAX_CATEGORIES:
        raise UserError(
            f"Column {name} has {len(parsed.cells):,} categories. The limit is "
            f"{MAX_CATEGORIES:,}; leave it out with data.ignore={name}."
        )
