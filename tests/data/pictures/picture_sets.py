"""Small sets of pictures, and what briskfit reads of them."""

from pathlib import Path
from zlib import crc32

import numpy as np
from PIL import Image

from briskfit.data.incoming import Reading
from briskfit.data.pictures import incoming
from briskfit.data.sources import load_dataset
from briskfit.settings import Data


def load(source, **settings):
    if isinstance(source, str | Path):
        return load_dataset(Data("images", path=str(source), **settings))
    return load_dataset(Data("images", **settings), source)


def as_new(source, dataset):
    """The pixels that a model trained on `dataset` would be given."""
    source = Path(source) if isinstance(source, str) else source
    return np.concatenate([c.inputs for c in incoming.chunks(source, dataset.schema, Reading())])


def examples(source, dataset):
    return incoming.examples(Path(source), dataset.schema, Reading())


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)


def fill(*folders, count=6):
    """Pictures named 0.png and so on, each different from all others."""
    for folder in folders:
        random = np.random.default_rng(crc32(folder.encode()))
        for number in range(count):
            save(f"{folder}/{number}.png", random.integers(0, 256, (6, 6), np.uint8))


def labels_of(dataset):
    return {
        origin: dataset.schema.classes[label]
        for origin, label in zip(dataset.origins.tolist(), dataset.labels, strict=True)
    }


def strokes(count, side=12, seed=0):
    """Bright strokes on black, flat in class 0 and upright in class 1."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 2
    pictures = np.zeros((count, side, side), np.uint8)
    for picture, label in zip(pictures, labels, strict=True):
        at = random.integers(2, side - 4)
        (picture.T if label else picture)[at : at + 2, 2:-2] = random.integers(150, 256, side - 4)
        picture[picture == picture.max()] = 255
    return pictures, labels
