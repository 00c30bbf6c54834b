"""Decoded pictures, kept in the user's cache folder so that each is decoded once."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL
from filelock import FileLock
from platformdirs import user_cache_path

from briskfit import files, progress
from briskfit.data.dataset import digest_of
from briskfit.data.pictures.decode import Form, decode, for_each, formats
from briskfit.data.pictures.idx import MAX_BYTES
from briskfit.errors import UserError

_MAPPED_FROM_BYTES = 256 * 2**20


def decoded(paths: Sequence[str], form: Form, source: Path) -> tuple[np.ndarray, list[int]]:
    """The readable pictures as rows × channels × height × width, and the others' positions."""
    size = form.size
    if len(paths) * form.channels * size[0] * size[1] > MAX_BYTES:
        raise UserError(
            f"{len(paths):,} pictures of {size[0]}×{size[1]} pixels are past the limit of 16 GiB. "
            "Choose a smaller data.size."
        )
    folder = user_cache_path("briskfit") / "pictures"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    family = digest_of(os.fsencode(f"{source.resolve()} {size} {form.channels} {form.is_new}"))[:16]
    decoder = [PIL.__version__, formats(), form.look.black, form.look.white]
    state = json.dumps([decoder, [(path, *_stamp(path)) for path in paths]])
    pixels = folder / f"{family}-{digest_of(state.encode())[:16]}.pixels"
    index = pixels.with_suffix(".json")
    with FileLock(folder / f"{family}.lock"):
        if not (index.exists() and pixels.exists()):
            for outdated in folder.glob(f"*{family}-*"):
                outdated.unlink()
            files.write(index, json.dumps(_fill(pixels, paths, form)))
        unreadable = json.loads(index.read_text())
        shape = (len(paths) - len(unreadable), form.channels, *size)
        if pixels.stat().st_size < _MAPPED_FROM_BYTES:
            return np.fromfile(pixels, np.uint8).reshape(shape), unreadable
        return np.asarray(np.memmap(pixels, np.uint8, "c", shape=shape)), unreadable


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:  # a broken link, which decoding will name
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _fill(target: Path, paths: Sequence[str], form: Form) -> list[int]:
    unreadable = []
    with files.atomic(target) as file, progress.bar("Decoding pictures", len(paths)) as update:
        for at, pixels in enumerate(for_each(lambda path: decode(path, form).tobytes(), paths)):
            if pixels is None:
                unreadable.append(at)
            else:
                file.write(pixels)
            update(at + 1, "")
    return unreadable
