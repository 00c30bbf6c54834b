"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Zalando Research)."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from briskfit.data.dataset import Dataset
from briskfit.data.pictures.download import DownloadError, download
from briskfit.data.pictures.ground import with_ground
from briskfit.data.pictures.idx import FILES, check_pair, read_idx
from briskfit.data.pictures.look import Look
from briskfit.data.schema import Label, Schema
from briskfit.errors import UserError


@dataclass(frozen=True)
class Official:
    folder: str
    classes: tuple[Label, ...]
    mirrors: tuple[str, ...]
    checksums: tuple[str, ...]  # SHA-256 of each of FILES, unzipped


SETS = {
    "mnist": Official(
        "MNIST",
        tuple(range(10)),
        (
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion_mnist": Official(
        "FashionMNIST",
        (
            *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
            *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
        ),
        (
            "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
}


def load_official(name: str) -> Dataset:
    official = SETS[name]
    paths = [_obtain(official, index) for index in range(len(FILES))]
    with ThreadPoolExecutor(2) as pool:
        arrays, checksums = zip(*pool.map(_read, paths), strict=True)
    notes = []
    for index, (path, checksum) in enumerate(zip(paths, checksums, strict=True)):
        if checksum == official.checksums[index]:
            continue
        for other in SETS.values():
            if checksum in other.checksums:
                raise UserError(
                    f"{path} is {other.folder}'s {FILES[other.checksums.index(checksum)]}. The "
                    f"sets share their file names; put {official.folder}'s own file there."
                )
        notes.append(f"{path} is not the official file: scores are not comparable with others'.")

    train, train_labels, test, test_labels = arrays
    check_pair(train, train_labels, paths[0])
    check_pair(test, test_labels, paths[2])
    labels = np.concatenate([train_labels, test_labels]).astype(np.int64)
    if train.shape[1:] != test.shape[1:] or labels.max() >= len(official.classes):
        raise UserError(f"{paths[0].parent} holds another set. Read it with data=images.")
    pixels = np.concatenate([train, test])[:, None]
    look = with_ground(Look(), pixels, np.arange(len(train)))
    return Dataset(
        name,
        Schema(list(official.classes), picture_shape=pixels.shape[1:], look=look),
        pixels,
        labels,
        test_rows=np.arange(len(train), len(labels)),
        default_val_fraction=5_000 / 60_000,
        content="".join(checksums),
        origins=np.concatenate([np.arange(len(train)), np.arange(len(test))]) + 1,
        notes=notes,
    )


def _read(path: Path) -> tuple[np.ndarray, str]:
    array = read_idx(path)
    checksum = sha256(struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape))
    checksum.update(array.data)
    return array, checksum.hexdigest()


def _obtain(official: Official, index: int) -> Path:
    root = os.environ.get("BRISKFIT_DATA") or user_cache_path("briskfit")
    folder = Path(root).expanduser() / official.folder / "raw"
    plain = folder / FILES[index]
    for path in (plain, plain.with_suffix(".gz")):
        if path.is_file():
            return path
    try:
        download(plain, official.mirrors, official.checksums[index])
    except (DownloadError, OSError) as error:
        raise UserError(
            f"Could not download {official.folder}:\n{error}\n"
            f"Put these files, zipped or not, in {folder}:\n"
            f"{', '.join(f'{name}.gz' for name in FILES)}\n"
            f"or set BRISKFIT_DATA to a folder that holds them in {official.folder}/raw."
        ) from error
    return plain
