"""All the bits of a picture file that has more than 8, which Pillow does not always give."""

import sys
from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION, SAMPLEFORMAT

# Pillow keeps only the high bytes of 16-bit colour. Told the other byte order, it keeps the low.
_OTHER_ORDER = {"16B": "16L", "16L": "16B", "16N": "16B" if sys.byteorder == "little" else "16L"}
_UNSIGNED, _SIGNED, _FLOAT = (1,), (2,), (3,)


def register_float64() -> None:
    """Pillow can unpack NumPy's usual floats, but its table of TIFF layouts lacks them."""
    layout = (TiffImagePlugin.II, 1, _FLOAT, 1, (64,), ())
    TiffImagePlugin.OPEN_INFO.setdefault(layout, ("F", "F;64F"))


def is_misread(tiff: Any) -> bool:
    """Whether Pillow would give wrong values, without an error."""
    tags = tiff.tag_v2
    bits = tags.get(BITSPERSAMPLE, (1,))
    is_in_deep_planes = tags.get(PLANAR_CONFIGURATION) == 2 and len(bits) > 1 and bits[0] > 8
    return is_in_deep_planes or (bits == (8,) and tags.get(SAMPLEFORMAT) == _SIGNED)


def deep_values(image: Any, path: str) -> np.ndarray | None:
    """height × width [× 3], or None if the picture is of 8 bits."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        is_tiff = image.mode == "I" and image.format == "TIFF"
        is_unsigned = is_tiff and image.tag_v2.get(SAMPLEFORMAT, _UNSIGNED) == _UNSIGNED
        return values.view(np.uint32) if is_unsigned else values
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return None
    options = image.tile[0][3]
    layout, _, bits = (options if isinstance(options, str) else options[0]).partition(";")
    if bits not in _OTHER_ORDER or layout not in ("RGB", "RGBA", "RGBX"):
        return None
    other = f"{layout};{_OTHER_ORDER[bits]}"
    low: Any
    with Image.open(path, formats=[image.format]) as low:
        low.tile = [
            tile._replace(args=other if isinstance(tile.args, str) else (other, *tile.args[1:]))
            for tile in low.tile
        ]
        return (np.asarray(image, np.uint16) << 8 | np.asarray(low))[..., :3]
