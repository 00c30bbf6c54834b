"""From a table's cells to the float32 matrix that a model takes, in training and in use."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from briskfit.data.incoming import Reading
from briskfit.data.labels import as_text
from briskfit.data.schema import Column, Schema
from briskfit.data.tables import amounts, dates, numbers
from briskfit.data.tables.cells import Cells, distinct_cells, is_missing
from briskfit.data.tables.columns import native_kind, native_values
from briskfit.data.tables.levels import level_of
from briskfit.data.tables.names import match_columns
from briskfit.data.tables.table import Hints
from briskfit.errors import UserError, listing

_LARGEST = 1e30  # leaves room for differences in float32


def encode_numbers(column: Column, values: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(values - column.offset, -_LARGEST), _LARGEST)


def encode_levels(column: Column, cells: list[Any]) -> np.ndarray:
    """Each cell's level, NaN if it has none."""
    return np.array([level_of(column, cell) for cell in cells], np.float64)


@dataclass
class Encoder:
    """Encodes new tables for a trained model, and remembers the categories it did not know.

    A cell is read by what training learned of its column, whatever the other rows hold.
    """

    schema: Schema
    reading: Reading = field(default_factory=Reading)
    unknown: dict[str, Counter[str]] = field(default_factory=dict)
    off_scale: dict[str, None] = field(default_factory=dict)

    def hints(self) -> Hints:
        said = self.reading
        return Hints(
            said.header, said.decimal, self.schema.layout, said.keep, said.sheet, model=self.schema
        )

    def sources(self, names: list[str], has_header: bool) -> dict[str, str]:
        """For each of the model's columns that a table has, the table's name for it."""
        found = match_columns(self.schema, names, has_header)
        used = [column.name for column in self.schema.columns]
        if not has_header and not found:
            raise UserError(
                f"The input has {len(names)} columns and no header. The model needs these "
                f"{len(used)}, in this order or by name: {listing(used)}."
            )
        if missing := [name for name in used if name not in found]:
            raise UserError(
                f"The input lacks columns that the model needs: {listing(missing)}. "
                f"It has {listing(names)}."
            )
        return found

    def encode(self, columns: Mapping[str, Cells], shown: str | None = None) -> np.ndarray:
        """`columns` go by the model's names. `shown` is the decimal mark of their table."""
        wanted = self.schema.columns
        matrix = np.empty((len(columns[wanted[0].name]), len(wanted)), np.float32)
        for at, column in enumerate(wanted):
            cells: Any = columns[column.name]
            if native_kind(cells) == column.kind:
                values = amounts.as_in_training(column, native_values(cells), None)
            else:
                codes, distinct = distinct_cells(cells)
                if not column.is_numeric:
                    matrix[:, at] = self._levels(column, distinct, codes)
                    continue
                values = self._values(column, distinct, shown)
                values = amounts.as_in_training(column, values, distinct)[codes]
            matrix[:, at] = encode_numbers(column, values)
            if amounts.are_off_scale(column, values):
                self.off_scale[column.name] = None
        return matrix

    def _values(self, column: Column, cells: list[Any], shown: str | None) -> np.ndarray:
        if column.kind == "number":
            values = self._numbers(column, cells, shown)
        else:
            values = self._days(column, cells) if column.kind == "date" else dates.to_seconds(cells)
        wrong = []
        for at, (cell, value) in enumerate(zip(cells, values, strict=True)):
            if not math.isfinite(value) or (column.blanks and str(cell).strip() in column.blanks):
                values[at], text = math.nan, str(cell).strip()
                if math.isnan(value) and not is_missing(text) and text not in column.blanks:
                    wrong.append(text)
        if wrong:
            unit = f" in {column.unit}" if column.unit else ""
            raise UserError(
                f"Column {column.name} should hold {column.kind}s{unit}, and has "
                f"{listing(map(repr, sorted(set(wrong))), 5)}. Correct or empty these cells."
            )
        return np.array(values, np.float64)

    def _numbers(self, column: Column, cells: list[Any], shown: str | None) -> list[float]:
        own, trained = numbers.decimal_mark(cells), self.schema.spelling.decimal
        if self.schema.format == 1:  # it kept no mark for each column, and went by the new table
            return numbers.to_numbers(cells, replace(column, decimal=own or shown or trained))
        is_like_the_rest = column.decimal in (None, trained)
        return numbers.to_numbers(
            cells, column, self.reading.decimal, own or (shown if is_like_the_rest else None)
        )

    def _days(self, column: Column, cells: list[Any]) -> list[float]:
        stated = self.reading.day_first
        orders = (stated, column.day_first, self.schema.spelling.day_first)
        known = next((order for order in orders if order is not None), None)
        is_final = stated is None and self.schema.format > 1
        order = dates.day_first(cells, column.name, known, is_final)
        return dates.to_days(cells, replace(column, day_first=order))

    def _levels(self, column: Column, cells: list[Any], codes: np.ndarray) -> np.ndarray:
        levels = encode_levels(column, cells)
        if unknown := [at for at in np.isnan(levels).nonzero()[0] if not is_missing(cells[at])]:
            counts, tally = np.bincount(codes), self.unknown.setdefault(column.name, Counter())
            for at in unknown:  # bounded, as the input may stream
                category = as_text(cells[at])
                tally[category if category in tally or len(tally) < 5 else "..."] += int(counts[at])
        return levels[codes]

    def notes(self) -> list[str]:
        off_scale = (
            f"Nearly all numbers in {listing(self.off_scale, 5)} lie outside the range of "
            "training. If they are in another unit, the predictions are wrong."
        )
        return [off_scale] * bool(self.off_scale) + [
            f"Column {name}: {tally.total():,} rows have a category unseen in training "
            f"({listing(tally)}). The other columns decide."
            for name, tally in self.unknown.items()
        ]
