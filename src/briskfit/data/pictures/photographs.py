"""A quick look at a user's pictures, before their recipe is chosen. It does not import torch."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from briskfit.data.dataset import evenly
from briskfit.data.pictures.decode import Form, decode, glance
from briskfit.data.pictures.finding import find_for_training
from briskfit.data.pictures.folders import list_folder
from briskfit.data.pictures.parallel import for_each
from briskfit.errors import UserError
from briskfit.settings import Data

LEAST_SIDE = 96
_SAMPLE_FILES = 15
_LEAST_COLOUR = 4  # levels between a pixel's channels; a grey scan saved as JPEG has fewer
_LARGEST_LABEL_TABLE = 2**24  # bytes; a larger table holds pixels, and is slow to read


class Sighting(NamedTuple):
    are_photographs: bool = False
    bring_validation: bool = False


def look_at(data: Data) -> Sighting:
    """Whatever is wrong with the data is left for the run itself to report."""
    path = Path(data.path or "").expanduser()
    try:
        if not data.path or not _may_have_files(path):
            return Sighting()
        found = find_for_training(path, data)
        if not found.are_files:
            return Sighting()
        sample = evenly(found.pictures[found.parts == "train"], _SAMPLE_FILES).tolist()
        votes = [vote for vote in for_each(_is_photograph, sample) if vote is not None]
    except (UserError, OSError):
        return Sighting()
    validates = "val" in found.parts and ("test" in found.parts or data.test_fraction == 0)
    return Sighting(sum(votes) > len(votes) / 2, validates)


def _may_have_files(path: Path) -> bool:
    if path.is_dir():
        return bool(list_folder(path).pictures)
    return path.stat().st_size < _LARGEST_LABEL_TABLE


def _is_photograph(path: str) -> bool:
    if min(glance(path)[0]) < LEAST_SIDE:
        return False
    colour = np.ptp(decode(path, Form((32, 32))), axis=0)
    return bool(np.quantile(colour, 0.99) > _LEAST_COLOUR)
