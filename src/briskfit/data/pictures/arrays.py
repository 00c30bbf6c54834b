"""From pictures in memory to bytes of one size, treated as picture files are."""

from typing import Any

import numpy as np
from PIL import Image

from briskfit.data.pictures import depth
from briskfit.data.pictures.decode import Form, conform
from briskfit.errors import UserError

_VALUES_AT_ONCE = 2**20


def as_stack(pictures: Any) -> np.ndarray:
    """rows × height × width × channels"""
    if isinstance(pictures, list | tuple):
        pictures = [as_array(one) for one in pictures]
        if len({one.shape for one in pictures}) > 1:
            raise UserError(
                "Pictures in memory must have one size. Resize them, or give their files."
            )
    array = np.asarray(pictures)
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] > 4 or array.dtype.kind not in "buif":
        raise UserError(
            "Pictures must be numbers, of shape N×H×W, N×H×W×C or N×C×H×W; got "
            f"{array.dtype} of shape {np.shape(pictures)}."
        )
    return array.view(np.uint8) * np.uint8(255) if array.dtype == bool else array


def as_array(picture: Any) -> np.ndarray:
    """A Pillow image's own array may hold a palette's positions, or inks, rather than light."""
    if isinstance(picture, Image.Image) and not picture.mode.startswith(("I", "F")):
        wanted = "RGBA" if picture.has_transparency_data else "RGB"
        picture = picture if picture.mode in ("L", wanted) else picture.convert(wanted)
    return np.asarray(picture)


def conform_stack(stack: np.ndarray, form: Form) -> np.ndarray:
    """rows × channels × height × width"""
    pixels = np.empty((len(stack), form.channels, *form.size), np.uint8)
    step = _VALUES_AT_ONCE // max(1, stack[:1].size) + 1
    for start in range(0, len(stack), step):
        block = stack[start : start + step]
        if form.is_new:
            depth.check_on_scale(block, form.look, "A picture")
        block = depth.as_bytes(block, form.look)
        if block.shape[1:] == (*form.size, form.channels):
            pixels[start : start + step] = block.transpose(0, 3, 1, 2)
            continue
        for row, picture in enumerate(block[..., 0] if block.shape[3] == 1 else block, start):
            pixels[row] = conform(Image.fromarray(picture), form)
    return pixels
