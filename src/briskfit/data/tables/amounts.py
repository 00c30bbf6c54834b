"""Whether new numbers are on the training's scale: in its currency, its percents and its range."""

import re
from typing import Any

import numpy as np

from briskfit.data.schema import Column
from briskfit.errors import UserError, listing

_SYMBOL = re.compile(r"[%$€£¥₹₩₽₺]|USD|EUR|GBP|CHF")
_CODES = {"USD": "$", "EUR": "€", "GBP": "£"}
_LARGEST_FRACTION = 1.5
_TELLING_VALUES, _MOST_VALUES = 10, 2_000


def symbol_in(cell: Any) -> str:
    found = _SYMBOL.search(cell) if isinstance(cell, str) else None
    return _CODES.get(found[0], found[0]) if found else ""


def only_symbol(cells: list[Any]) -> str:
    """The one that most cells have, if no other occurs."""
    symbols = [symbol for symbol in map(symbol_in, cells) if symbol]
    return symbols[0] if len(set(symbols)) == 1 and len(symbols) > len(cells) / 2 else ""


def as_in_training(column: Column, values: np.ndarray, cells: list[Any] | None) -> np.ndarray:
    """A spreadsheet shows 7% and stores 0.07. Without `cells`, the values were bare numbers."""
    if not column.span or not (cells or column.symbol == "%"):
        return values
    if not column.symbol and column.span[1] > _LARGEST_FRACTION:  # as most columns are
        return values
    symbols = np.array([symbol_in(cell) for cell in cells]) if cells else np.full(len(values), "")
    if column.symbol and (others := set(symbols.tolist()) - {"", column.symbol}):
        raise UserError(
            f"Column {column.name} was in {column.symbol} in training, and has "
            f"{listing(sorted(others))} here. Convert those cells."
        )
    if column.symbol == "%":
        bare = symbols == ""
        is_larger = _is_the_larger(column, values[bare], "Write the percent sign.")
        return np.where(bare, values * 100, values) if is_larger else values
    signed = symbols == "%"
    if column.span[1] > _LARGEST_FRACTION or _is_the_larger(
        column, values[signed] / 100, "Write it as in training, without the percent sign."
    ):
        return values
    return np.where(signed, values / 100, values)


def _is_the_larger(column: Column, smaller: np.ndarray, advice: str) -> bool:
    """Of two readings, a hundred times apart. Many values below all of training's speak for the
    larger, and one that would be far above them for the smaller."""
    assert column.span
    (least, greatest), sizes = column.span, np.abs(smaller[np.isfinite(smaller) & (smaller != 0)])
    if len(sizes) >= _TELLING_VALUES and (sizes < least).mean() >= 0.9:
        return True
    if not len(sizes) or 100 * sizes.max() > 2 * greatest:
        return False
    raise UserError(
        f"Column {column.name}: a percentage could be {sizes[0]:g} or {100 * sizes[0]:g} on the "
        f"scale of training, which went from {least:g} to {greatest:g}. {advice}"
    )


def are_off_scale(column: Column, values: np.ndarray) -> bool:
    """Whether nearly all are larger or smaller than any number that training saw."""
    if not column.span or len(values) < _TELLING_VALUES:
        return False
    sizes = np.abs(values[:_MOST_VALUES])
    sizes = sizes[sizes > 0]
    outside = (sizes < column.span[0]) | (sizes > column.span[1])
    return len(sizes) >= _TELLING_VALUES and bool(outside.mean() >= 0.8)
