"""A table with a picture in each row, as MNIST is often handed out: label,pixel0,pixel1,…"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from briskfit.data.labels import as_text
from briskfit.data.pictures.found import Found, Wanted
from briskfit.data.pictures.idx import MAX_BYTES
from briskfit.data.pictures.look import Look
from briskfit.data.pictures.sheets import label_column
from briskfit.data.tables.reader import read_chunks
from briskfit.data.tables.table import Hints, find_column, require_column
from briskfit.errors import Ambiguous, UserError

_LEAST_PIXELS = 16
_TELLING_ROWS = 10


class NotPixels(UserError):
    """The table is of another kind."""


class Unlabelled(UserError):
    """The table has pixels alone."""


class Rows(NamedTuple):
    stack: np.ndarray  # rows × height × width × channels
    labels: pd.Series | None
    look: Look


def labelled_pixels(source: Any, wanted: Wanted) -> Found:
    stacks, labels, look = [], [], wanted.look
    for stack, column, look in pixel_chunks(source, wanted, needs_labels=True):  # noqa: B007
        assert column is not None
        stacks.append(stack)
        labels += [None if pd.isna(cell) else as_text(cell).strip() for cell in column.tolist()]
        if sum(one.nbytes for one in stacks) > MAX_BYTES:
            raise UserError(f"{_name(source)} holds too many pixels: the limit is 16 GiB.")
    labels = [None if label in ("", "?") else label for label in labels]
    are_numbers = all(re.fullmatch(r"0|-?[1-9]\d{0,9}", one) for one in set(labels) if one)
    typed = [int(label) if label and are_numbers else label for label in labels]
    return replace(Found.in_rows(np.concatenate(stacks), np.array(typed, object)), look=look)


def pixel_chunks(source: Any, wanted: Wanted, needs_labels: bool = False) -> Iterator[Rows]:
    tables = (t for t in read_chunks(source, Hints(header=wanted.header)) if len(t.frame))
    if (first := next(tables, None)) is None:
        raise UserError(f"{_name(source)} has no rows of data.")
    pixels, label = _columns(first.frame, wanted, _name(source), needs_labels)
    if needs_labels and label is None:
        raise Unlabelled(
            f"{_name(source)} has pixels but no labels: give it to `briskfit predict`."
        )
    look, shape = wanted.look, _shape_in(pixels) or wanted.shape
    if label and look.label_first is None:
        look = replace(look, label_first=label != first.frame.columns[-1])
    done = 0
    for table in chain([first], tables):
        values = _numbers(table.frame[pixels], done, _name(source))
        stack, look = unflattened(values, replace(wanted, shape=shape, look=look))
        yield Rows(stack, table.frame[label] if label else None, look)
        done += len(values)


def unflattened(values: np.ndarray, wanted: Wanted) -> tuple[np.ndarray, Look]:
    """Rows of values as rows × height × width × channels, and the order of their colours."""
    shape = _shape(values.shape[1], wanted.shape)
    if shape is None:
        raise UserError(
            f"Rows of {values.shape[1]:,} values are not square pictures. Give them as N×H×W."
        )
    channels, height, width = shape
    in_turn = values.reshape(-1, height, width, channels)
    planes = values.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
    look = wanted.look
    if channels > 1 and look.planar is None:
        look = replace(look, planar=_roughness(planes) < _roughness(in_turn))
    return planes if look.planar else in_turn, look


def _roughness(stack: np.ndarray) -> float:
    sample = stack[:200].astype(np.float64)
    return float(sum(np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2)))


def _name(source: Any) -> str:
    return str(source) if isinstance(source, Path) else "The table"


def _shape(count: int, expected: tuple[int, int, int] | None) -> tuple[int, int, int] | None:
    if expected and count == math.prod(expected):
        return expected
    shapes = [(channels, *[math.isqrt(count // channels)] * 2) for channels in (1, 3)]
    fitting = (shape for shape in shapes if math.prod(shape) == count >= _LEAST_PIXELS)
    return next(((channels, side, side) for channels, side, _ in fitting), None)


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", name)]


def _shape_in(names: list[str]) -> tuple[int, int, int] | None:
    """From names such as 1x1 to 28x20."""
    if len(_numbers_in(names[0])) != 2:
        return None
    height, width = (len(set(axis)) for axis in zip(*map(_numbers_in, names), strict=True))
    return (1, height, width) if height * width == len(names) and min(height, width) > 3 else None


def _columns(
    frame: pd.DataFrame, wanted: Wanted, what: str, needs_labels: bool
) -> tuple[list[str], str | None]:
    """The columns of pixels in order, and that of the labels."""
    names = list(frame.columns)
    label = None
    if wanted.target and len(names) >= _LEAST_PIXELS:
        label = find_column(wanted.target, names)
        if not wanted.classes and wanted.look.label_first is None:
            label = require_column("data.target", wanted.target, names)
    # Pixels have names of one pattern, such as pixel12 or 3x7, or mere positions.
    patterns = {name: re.sub(r"\d+", "#", name) for name in names if name != label}
    usual, count = Counter(patterns.values()).most_common(1)[0]
    pixels = [name for name in patterns if patterns[name] == usual or count <= len(names) / 2]
    others = sorted(name for name in patterns.keys() - pixels if "Unnamed: " not in name)
    if label is None and others:
        repeating = [name for name in others if not frame[name].is_unique]
        label = label_column(others) or (repeating[0] if len(repeating) == 1 else None)
        if label is None and repeating and needs_labels:
            raise Ambiguous(f"Several columns of {what} could be the labels.", "target", repeating)

    def fits(columns: list[str]) -> bool:
        return bool(columns and (_shape(len(columns), wanted.shape) or _shape_in(columns)))

    if label is None and not fits(pixels) and fits(pixels[1:]):
        label = pixels.pop(0 if _label_is_first(frame[pixels], wanted, what) else -1)
    if not fits(pixels):
        advice = "This model takes pictures." if wanted.classes else "Did you mean data=table?"
        raise NotPixels(
            f"{what} is no table of pixels: {len(pixels):,} columns do not make a square picture. "
            f"{advice}"
        )
    return sorted(pixels, key=_numbers_in) if count > len(names) / 2 else pixels, label


def _label_is_first(frame: pd.DataFrame, wanted: Wanted, what: str) -> bool:
    """A corner pixel takes values like those of its neighbour, and labels do not."""
    known = wanted.look.label_first
    if known is not None and len(frame) < _TELLING_ROWS:
        return known
    first, last = (_unlike(frame.iloc[:, a], frame.iloc[:, b]) for a, b in ((0, 1), (-1, -2)))
    if max(first, last) > 2 * min(first, last):
        return first > last
    if known is None and not wanted.classes:
        doubt = f"The labels in {what} could be its first column or its last."
        raise Ambiguous(doubt, "target", (0, -1))
    return known is not False


def _unlike(column: pd.Series, neighbour: pd.Series) -> float:
    """The largest gap between the two distributions, from 0 to 1."""
    own, other = (np.sort(pd.to_numeric(one, errors="coerce")) for one in (column, neighbour))
    both = np.concatenate([own, other])
    return float(abs(own.searchsorted(both) - other.searchsorted(both)).max() / len(own))


def _numbers(frame: pd.DataFrame, rows_before: int, what: str) -> np.ndarray:
    is_text = [kind.kind not in "buif" for kind in frame.dtypes]
    parsed = frame.apply(pd.to_numeric, errors="coerce") if any(is_text) else frame
    values = parsed.to_numpy(np.float32, na_value=np.nan)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        cell = frame.iloc[row, column]
        content = "nothing" if pd.isna(cell) else repr(str(cell))
        raise UserError(
            f"{what}: row {rows_before + row + 1} has {content} "
            f"in the column {frame.columns[column]}. Every pixel needs a number."
        )
    return values
