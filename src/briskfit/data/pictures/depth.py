"""From values of any depth and unit to bytes, on one scale for a whole set of pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from briskfit.data.pictures.look import Look
from briskfit.errors import UserError

_USUAL_WHITES = (1, 255, 1_023, 4_095, 16_383, 65_535)
_VALUES_A_PICTURE = 20_000


def few_of(picture: np.ndarray) -> np.ndarray:
    """Enough of a picture's distinct values to tell its scale, its extremes among them."""
    values = picture[np.isfinite(picture)]
    if not len(values):
        return values
    some = values[:: len(values) // _VALUES_A_PICTURE + 1]
    return np.unique(np.append(some, [values.min(), values.max()]))


def with_scale(look: Look, sample: Sequence[np.ndarray]) -> Look:
    """`look`, with the scale of those training pictures in `sample` that are not of 8 bits."""
    deep = [values for values in sample if values.dtype != np.uint8]
    distinct = np.unique(np.concatenate([np.empty(0), *deep]))
    if not len(distinct):
        return look
    # Among distinct values, a mark for "no data" or a stuck pixel is one, however often it occurs.
    low, high = np.quantile(distinct, [0.02, 0.98], method="nearest")
    reach = 3 * (high - low)
    black, white = distinct[(low - reach <= distinct) & (distinct <= high + reach)][[0, -1]]
    usual = next((top for top in _USUAL_WHITES if black >= 0 and white <= top), None)
    if usual and (white - black >= usual / 2 or len(deep) < len(sample) / 2):
        black, white = 0, usual
    return replace(look, black=float(black), white=float(white if white > black else black + 1))


def takes_bytes_as_they_are(look: Look) -> bool:
    """Otherwise the scale is so short that bytes may hold values on it, as from 0 to 16."""
    return look.white is None or not (look.black >= 0 and 2 < look.white < 255)


def as_bytes(pictures: np.ndarray, look: Look) -> np.ndarray:
    """Each of `pictures` as uint8, whatever the others hold."""
    is_bytes = pictures.dtype == np.uint8
    if is_bytes and takes_bytes_as_they_are(look):
        return pictures
    black, white = look.black, look.white or 0.0
    if look.white is None:
        white = 65_535 if pictures.dtype.str[1:] == "u2" else 255
    values = pictures.astype(np.promote_types(pictures.dtype, np.float32))
    values[np.isnan(values)] = black
    largest = values.max(tuple(range(1, values.ndim)), keepdims=True)
    factor = np.full_like(largest, 255 / (white - black))
    if is_bytes:  # those past the scale are ordinary pictures
        fits = largest <= 1.25 * white
        return np.where(fits, as_bytes(values, look), pictures)
    if black == 0 and white >= 255 and (white == 255 or pictures.dtype.kind == "f"):
        factor[largest <= 1] = 255  # fractions of white
    values = (values.clip(black, white) - black) * factor
    return values.round().astype(np.uint8)


def check_on_scale(pictures: np.ndarray, look: Look, what: object) -> None:
    """Refuse new pictures in another unit, of which the scale would leave nothing."""
    if pictures.dtype == np.uint8 or (look.white is None and pictures.dtype.str[1:] == "u2"):
        return
    black, white = look.black, 255 if look.white is None else look.white
    margin = (white - black) * (look.white is not None)
    rows = pictures.reshape(len(pictures), -1)
    for values in rows[((rows < black - margin) | (rows > white + margin)).any(1)]:
        distinct = few_of(values)
        beyond = (distinct < black - margin) | (distinct > white + margin)
        if beyond.sum() > len(distinct) * (0.5 if margin else 0):
            raise UserError(
                f"{what} has values from {distinct[0]:g} to {distinct[-1]:g}, but the model was "
                f"trained on pictures from {black:g} to {white:g}. Give them on that scale."
            )
