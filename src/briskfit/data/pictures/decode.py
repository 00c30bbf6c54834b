"""From picture files to bytes of one size."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from PIL import ExifTags, Image, ImageOps

from briskfit.data.pictures import depth
from briskfit.data.pictures.deep_files import deep_values, is_misread, register_float64
from briskfit.data.pictures.framing import reframed
from briskfit.data.pictures.look import Look
from briskfit.errors import UserError, listing, missing_extra

MAX_PIXELS = 120_000_000
# Formats that Pillow decodes itself. Others, such as EPS, would start an outside program.
_FORMATS = (
    *("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "HEIF", "JPEG2000", "TGA", "ICO"),
)
_HEIC = (".heic", ".heif", ".hif")
UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, TypeError, struct.error)
_TAGS = {"exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif"}  # may hold an orientation
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Size = tuple[int, int]  # height, width


@dataclass(frozen=True)
class Form:
    """What pictures are made into."""

    size: Size
    channels: int = 3
    look: Look = field(default_factory=Look)
    is_new: bool = False  # new input for a trained model is refused if it is off the model's scale

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, *self.size


@cache
def formats() -> tuple[str, ...]:
    Image.init()
    register_float64()
    with suppress(ImportError):
        from pillow_heif import register_heif_opener

        register_heif_opener()
    return tuple(name for name in _FORMATS if name in Image.OPEN)


@cache
def suffixes() -> frozenset[str]:
    readable = formats()
    known = {end for end, name in Image.registered_extensions().items() if name in readable}
    return frozenset(known | {*_HEIC})


def name_unreadable(paths: Sequence[str]) -> str:
    """The files' names, and the way to read them if there is one."""
    lacks_heic = "HEIF" not in formats() and any(path.lower().endswith(_HEIC) for path in paths)
    return f"{listing(paths, 20)}." + (f" {missing_extra('HEIC', 'heic')}" if lacks_heic else "")


def _open(path: str) -> Image.Image:
    with suppress(Image.DecompressionBombError):
        image = Image.open(path, formats=formats())
        if image.format == "TIFF" and is_misread(image):
            image.close()
            raise OSError(f"Pillow cannot read {path}.")
        if image.width * image.height <= MAX_PIXELS:
            return image
        image.close()
    raise UserError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels a picture.")


def _uprighting(image: Image.Image) -> Image.Transpose | None:
    """`ImageOps.exif_transpose` would write all tags anew, and fail on any that is badly typed."""
    if image.format == "TIFF":  # which Pillow turns itself
        return None
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except UNREADABLE:
        return None


def glance(path: str) -> tuple[Size, np.ndarray]:
    """A picture's upright size, and some of its values unless they are bytes."""
    with _open(path) as image:
        values = deep_values(image, path)
        lies_on_its_side = _uprighting(image) in [_UPRIGHT[tag] for tag in (5, 6, 7, 8)]
        size = image.size if lies_on_its_side else image.size[::-1]
        return size, np.empty(0, np.uint8) if values is None else depth.few_of(values)


def decode(path: str, form: Form) -> np.ndarray:
    """channels × height × width"""
    return decode_as(path, [form])[0]


def decode_as(path: str, forms: Sequence[Form]) -> list[np.ndarray]:
    """One picture in several forms, of which the first is the largest."""
    form = forms[0]
    with _open(path) as file:
        file.draft(None, (2 * max(form.size),) * 2)  # a JPEG skips detail that resizing would drop
        image = _in_bytes(file, path, form)
        if not _TAGS.isdisjoint(file.info) and (turn := _uprighting(file)) is not None:
            image = image.transpose(turn)
        return [conform(image, one) for one in forms]


def _in_bytes(image: Image.Image, path: str, form: Form) -> Image.Image:
    look = form.look
    if look.white is None and not image.mode.startswith(("I", "F")):
        image.load()
        return image
    values = deep_values(image, path)
    if values is None:
        if image.mode not in ("L", "RGB") or depth.takes_bytes_as_they_are(look):
            image.load()
            return image
        values = np.asarray(image)
    if look.white is None and values.dtype.kind in "iu":
        values = values.clip(0, 65_535).astype(np.uint16)
    if form.is_new and look.white is not None:
        depth.check_on_scale(values[None], look, path)
    return Image.fromarray(depth.as_bytes(values[None], look)[0])


def conform(image: Image.Image, form: Form) -> np.ndarray:
    """channels × height × width"""
    if image.has_transparency_data:
        image = _on_a_backdrop(image.convert("RGBA"))
    mode = "L" if form.channels == 1 or image.mode == "L" else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != form.size[::-1]:
        if form.look.fill:
            image = reframed(image, form.look.fill, form.size)
        resize = ImageOps.fit if form.look.cuts else Image.Image.resize
        image = resize(image, form.size[::-1], Image.Resampling[form.look.resampling.upper()])
    pixels = np.frombuffer(image.tobytes(), np.uint8).reshape(*form.size, -1).transpose(2, 0, 1)
    return pixels if len(pixels) == form.channels else pixels.repeat(3, axis=0)


def _on_a_backdrop(image: Image.Image) -> Image.Image:
    """White, unless the drawing is itself so white that it would vanish."""
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if np.asarray(on_white).min() < 224 or not image.getbbox():
        return on_white
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
