"""From the pictures that were found to their pixels."""

from pathlib import Path
from typing import Any

import numpy as np

from briskfit.data.dataset import evenly
from briskfit.data.pictures import cache, depth
from briskfit.data.pictures.arrays import conform_stack
from briskfit.data.pictures.blocks import in_blocks
from briskfit.data.pictures.decode import Form, Size, glance, name_unreadable
from briskfit.data.pictures.found import Found
from briskfit.data.pictures.on_disk import OnDisk
from briskfit.data.pictures.parallel import for_each
from briskfit.errors import UserError

_DEFAULT_SIDE = 64
_SAMPLE_FILES = 200
_SAMPLE_ROWS = 2_000
_IN_MEMORY_BYTES = 256 * 2**20


def natural_form(found: Found) -> Form:
    """The training pictures' own size, made small enough, and their scale."""
    training = np.flatnonzero(found.parts != "test")
    if found.are_files:
        paths = found.pictures[training[:: len(training) // _SAMPLE_FILES + 1]].tolist()
        seen = [one for one in for_each(glance, paths) if one]
        size, channels = np.median([size for size, _ in seen] or [(1, 1)], axis=0), 3
        sample = [values for _, values in seen]
    else:
        size, channels = np.array(found.pictures.shape[1:3]), found.pictures.shape[3]
        rows = evenly(training, _SAMPLE_ROWS) if found.pictures.dtype != np.uint8 else training[:0]
        sample = [depth.few_of(found.pictures[row]) for row in rows]
    return Form(_fitting(size), 1 if channels < 3 else 3, depth.with_scale(found.look, sample))


def keeps_its_size(found: Found, form: Form) -> bool:
    """Whether the training pictures have the form's size as they are. Of files, a sample tells."""
    if not found.are_files:
        return found.pictures.shape[1:3] == form.size
    paths = evenly(found.pictures[found.parts != "test"], _SAMPLE_FILES).tolist()
    return all(seen[0] == form.size for seen in for_each(glance, paths) if seen)


def _fitting(typical: np.ndarray) -> Size:
    scale = min(1, _DEFAULT_SIDE / max(typical))
    height, width = (max(4, round(side * scale)) for side in typical)
    return height, width


def read_pixels(found: Found, form: Form, source: Any) -> tuple[np.ndarray, Found]:
    """rows × channels × height × width, and those of `found` that could be read."""
    if not found.are_files:
        return conform_stack(found.pictures, form), found
    (stored,), found = _from_files(found, [form], source)
    if stored.nbytes < _IN_MEMORY_BYTES:
        return np.fromfile(stored.path, np.uint8).reshape(stored.shape), found
    return np.asarray(np.memmap(stored.path, np.uint8, "c", shape=stored.shape)), found


def read_photos(
    found: Found, form: Form, small: Form, source: Any
) -> tuple[Any, np.ndarray, Found]:
    """As `read_pixels`, in two forms from one decoding. Many photos stay `OnDisk`."""
    if not found.are_files:
        return conform_stack(found.pictures, form), conform_stack(found.pictures, small), found
    (photos, thumbnails), found = _from_files(found, [form, small], source)
    return photos[:] if photos.nbytes < _IN_MEMORY_BYTES else photos, thumbnails[:], found


def _from_files(found: Found, forms: list[Form], source: Path) -> tuple[list[OnDisk], Found]:
    pixels, unreadable = cache.decoded(found.pictures.tolist(), forms, source)
    if not unreadable:
        return pixels, found
    names = name_unreadable(found.pictures[unreadable].tolist())
    if not len(pixels[0]):
        raise UserError(f"No picture in {source} could be read: {names} Save them as JPEG or PNG.")
    note = f"Unreadable pictures left out ({len(unreadable):,}): {names}"
    return pixels, found.only(np.delete(np.arange(len(found.labels)), unreadable), note)


def without_unused_colour(pixels: np.ndarray, training: np.ndarray) -> np.ndarray:
    """One channel in place of three, if all the `training` rows are grey."""
    if pixels.shape[1] == 1 or not all(
        (pixels[block] == pixels[block, :1]).all() for block in in_blocks(training)
    ):
        return pixels
    # Pillow's weights, as prediction would treat a colour picture among the test rows.
    weights = np.array([19595, 38470, 7471], np.uint32)[:, None, None]
    blocks = ((block * weights).sum(1, keepdims=True) + 0x8000 >> 16 for block in in_blocks(pixels))
    return np.concatenate([block.astype(np.uint8) for block in blocks])
