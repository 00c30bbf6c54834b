"""Sets such as MNIST show each drawing at one size, in the middle. A user's drawing seldom is."""

import numpy as np
from PIL import Image

_FAINT = 16  # grey levels from the ground
_SIZE_SLACK, _CENTRE_SLACK = 0.15, 0.15  # as shares of the usual size, and of the picture
_LARGEST_SIDE = 1_024


def usual_fill(greys: np.ndarray, ground: int) -> float | None:
    """The share of a side that the drawings span, if they are all alike in that and centred. If
    not, size or place may be what tells the classes apart."""
    boxes = np.array([_box(_marks(grey, ground)) for grey in greys])
    fills, offsets = _fill_and_offset(boxes / greys.shape[1:])
    usual = float(np.median(fills))
    return usual if usual and _is_as_usual(fills, offsets, usual).mean() >= 0.97 else None


def reframed(image: Image.Image, fill: float, size: tuple[int, int]) -> Image.Image:
    """Cut or widened to the proportions of `size`, around the drawing on its plain ground."""
    if max(image.size) > _LARGEST_SIDE:
        return reframed(image.reduce(max(image.size) // _LARGEST_SIDE + 1), fill, size)
    pixels = np.atleast_3d(np.asarray(image))
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    paper = np.median(rim, axis=0)
    marks = _marks(pixels.mean(2), paper.mean())
    if not marks.any() or (abs(rim.mean(1) - paper.mean()) <= _FAINT).mean() < 0.6:
        return image
    box, sides = _box(marks), np.array(marks.shape)
    is_squashed = abs(np.log(sides[0] * size[1] / (sides[1] * size[0]))) > _SIZE_SLACK
    if not is_squashed and _is_as_usual(*_fill_and_offset(box / sides), fill):
        return image
    # Some sets centre a drawing's box and some its weight, so the frame goes between the two.
    centre = (box.mean(0) + np.argwhere(marks).mean(0) + 0.5) / 2
    frame = np.array(size) * ((box[1] - box[0]) / size).max() / fill
    top, left = (centre - frame / 2).round().astype(int).tolist()
    height, width = np.ceil(frame).astype(int).tolist()
    framed = Image.new(image.mode, (width, height), tuple(paper.astype(int).tolist()))
    framed.paste(image, (-left, -top))
    return framed


def _marks(grey: np.ndarray, ground: float) -> np.ndarray:
    contrast = abs(grey - ground)
    return contrast > max(_FAINT, 0.15 * contrast.max())


def _box(marks: np.ndarray) -> np.ndarray:
    """[[top, left], [bottom, right]]"""
    spans = [np.flatnonzero(marks.any(axis)) for axis in (1, 0)]
    return np.array([(at[0], at[-1] + 1) if len(at) else (0, 0) for at in spans]).T


def _fill_and_offset(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (boxes[..., 1, :] - boxes[..., 0, :]).max(-1), abs(boxes.mean(-2) - 0.5).max(-1)


def _is_as_usual(fills: np.ndarray, offsets: np.ndarray, usual: float) -> np.ndarray:
    return (abs(fills / usual - 1) <= _SIZE_SLACK) & (offsets <= _CENTRE_SLACK)
