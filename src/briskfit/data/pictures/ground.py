"""The plain dark or light ground of a set such as MNIST, and pictures that have the opposite one.

`is_opposite` and `turned` use only what NumPy arrays and tensors share, so that the readers and an
exported graph compute alike.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from briskfit.data.dataset import evenly
from briskfit.data.pictures.blocks import in_blocks
from briskfit.data.pictures.framing import usual_fill
from briskfit.data.pictures.look import Look

_SAMPLE_PICTURES = 1_000
_SAMPLE_FRAMES = 300
_PLAIN = 16  # grey levels within which a ground counts as one


def with_ground(look: Look, pixels: np.ndarray, rows: np.ndarray) -> Look:
    """`look`, with the ground that a sample of the training `rows` shares, if it does."""
    sample = pixels[evenly(rows, _SAMPLE_PICTURES)]
    rims = _rim(sample).mean(1)
    ground = round(np.median(rims))
    shares = (abs(rims - ground) <= _PLAIN).mean(1)
    if 64 < ground < 192 or np.quantile(shares, 0.05) < 0.4 or shares.mean() < 0.7:
        return look
    grey = sample.mean(1, dtype=np.float32)
    ink = (
        np.quantile(grey.max((1, 2)), 0.02) if ground < 128 else np.quantile(grey.min((1, 2)), 0.98)
    )
    return replace(
        look, ground=ground, ink=round(ink), fill=usual_fill(evenly(grey, _SAMPLE_FRAMES), ground)
    )


def opposite_rows(pixels: np.ndarray, look: Look) -> np.ndarray:
    if look.ground is None:
        return np.empty(0, np.int64)
    found = []
    for rows in in_blocks(np.arange(len(pixels))):
        suspects = rows[_is_clear(_rim(pixels[rows]).mean(1), look)]  # far quicker than the rest
        found.append(suspects[is_opposite(pixels[suspects].astype(np.float32), look)])
    return np.concatenate(found)


def turn(pixels: np.ndarray, look: Look) -> int:
    """Turn, in place, the pictures that have the opposite ground. Returns their number."""
    rows = opposite_rows(pixels, look)
    for block in in_blocks(rows) if len(rows) else ():
        pixels[block] = turned(pixels[block].astype(np.float32), look)
    return len(rows)


def note_on_turned(count: int, look: Look) -> list[str]:
    ours, theirs = ("dark", "light") if (look.ground or 0) < 128 else ("light", "dark")
    said = f"The training pictures have a {ours} ground. Inverted for having a {theirs} one"
    return [f"{said}: {count:,}."] if count else []


def is_opposite(x: Any, look: Look) -> Any:
    """For each of the float pictures: is its ground plain and far from ours, its drawing nearer?"""
    grey = _as_on_black(x, look).mean(1)
    grey = grey - _shading(grey)
    marks = grey - _paper(grey)
    darker, lighter = ((marks**2 * side).sum((1, 2)) for side in (marks < 0, marks > 0))
    # A drawing may cover much of the rim, but then only a pure ground is told from a scene.
    is_pure = _mostly(_rim(_as_on_black(x, look)).mean(1) > 250, 0.35)
    is_plain = is_pure | _mostly(abs(_rim(marks)) < _PLAIN, 0.7)
    return _is_clear(_rim(x).mean(1), look) & is_plain & (darker > 3 * lighter)


def turned(x: Any, look: Look) -> Any:
    """The float pictures inverted, with their paper at our ground and their ink as strong."""
    assert look.ground is not None
    assert look.ink is not None
    ground, ink = _as_on_black(look.ground, look), _as_on_black(look.ink, look)
    x = _as_on_black(x, look)
    x = _largest(x, 1) - _largest(-x, 1) - x  # the opposite hues, so that red ends as red
    is_pure_white = _largest(x.mean(1), (1, 2)) == 255
    x = x - _shading(x.mean(1))[:, None]
    grey = x.mean(1)
    # Grainy paper is as much darker than its level in places as it is lighter in others.
    grain = (_largest(grey, (1, 2)) - _paper(grey)) * ~is_pure_white
    drawn = (_paper(grey) - grain)[:, None] - x
    gain = ((ink - ground) / _largest(drawn, (1, 2, 3)).clip(1, 255)).clip(1, 8)
    return _as_on_black((ground + drawn * (drawn > 0) * gain).clip(0, 255).round(), look)


def _as_on_black(x: Any, look: Look) -> Any:
    return x if (look.ground or 0) < 128 else 255 - x


def _rim(x: Any) -> Any:
    """The outermost pixels, along the last axis."""
    height, width = x.shape[-2:]
    is_rim = np.ones((height, width), bool)
    is_rim[1:-1, 1:-1] = False
    return x.reshape(*x.shape[:-2], height * width)[..., np.flatnonzero(is_rim).tolist()]


def _is_clear(rims: Any, look: Look) -> Any:
    """Whether most of each rim is far from our ground."""
    return _mostly(_as_on_black(rims, look) > 96, 0.6)


def _mostly(holds: Any, share: float) -> Any:
    return holds.sum(1) > share * holds.shape[1]


def _shading(grey: Any) -> Any:
    """How light falls off across a light ground, by the lightest spot in each outer quarter."""
    ones, shading = grey * 0 + 1, 0
    for axis, lines in ((1, grey), (2, grey.swapaxes(1, 2))):
        length, quarter = lines.shape[1], lines.shape[1] // 4
        rise = _largest(lines[:, -quarter:], (1, 2)) - _largest(lines[:, :quarter], (1, 2))
        shading = shading + rise * (ones.cumsum(axis) - length / 2) / (length - quarter)
    return shading


def _paper(grey: Any) -> Any:
    """The level of a light ground: of the lighter part of the rim, as the drawing may cross it."""
    rims = _rim(grey)
    is_light = rims >= rims.mean(1)[:, None] - _PLAIN
    return ((rims * is_light).sum(1) / is_light.sum(1))[:, None, None]


def _largest(x: Any, axes: int | tuple[int, ...]) -> Any:
    return x.max(axes, keepdims=True) if isinstance(x, np.ndarray) else x.amax(axes, keepdim=True)
