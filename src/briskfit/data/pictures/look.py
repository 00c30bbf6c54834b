"""What training learned about how a set's pictures look. It is stored in the model file."""

from dataclasses import dataclass

from briskfit.settings import Data


@dataclass
class Look:
    """The defaults are those of a model of format 1."""

    # Pictures that are not of 8 bits: the values that become black and white.
    black: float = 0.0
    white: float | None = None
    # The grey level of the plain ground that the training pictures share, if they do, and the level
    # that even the faintest of them reaches in what is drawn on it.
    ground: int | None = None
    ink: int | None = None
    # The share of a side that those drawings span, if all are centred and of one size.
    fill: float | None = None
    # A table of pixels: whether the label is its first column, and whether a row gives all the red
    # before the green, rather than each pixel's three colours in turn.
    label_first: bool | None = None
    planar: bool | None = None
    # Whether a picture of other proportions is cut to its middle rather than squashed, and the
    # filter that resizes it.
    cuts: bool = False
    resampling: str = "bilinear"


@dataclass(frozen=True)
class Framed(Data):
    """The `data` settings, with the way in which a pretrained network wants its pictures."""

    cuts: bool = True
    resampling: str = "bicubic"
