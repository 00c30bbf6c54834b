"""Decoded pictures, kept in the user's cache folder so that each is decoded once."""

import json
import math
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL
from filelock import FileLock
from platformdirs import user_cache_path

from briskfit import files, progress
from briskfit.data.dataset import digest_of
from briskfit.data.pictures.decode import Form, decode_as, formats
from briskfit.data.pictures.idx import MAX_BYTES
from briskfit.data.pictures.on_disk import OnDisk
from briskfit.data.pictures.parallel import for_each
from briskfit.errors import UserError

_SAVED_EVERY = 2  # seconds, which is about the most that a kill loses


def decoded(
    paths: Sequence[str], forms: Sequence[Form], source: Path
) -> tuple[list[OnDisk], list[int]]:
    """The readable pictures in each form, and the others' positions.

    A source has one file, with each picture's forms in turn, and an index of what they came from.
    """
    folder = user_cache_path("briskfit") / "pictures"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    kinds = [(form.shape, form.is_new, form.look.cuts, form.look.resampling) for form in forms]
    family = digest_of(os.fsencode(f"{source.resolve()} {kinds}"))[:16]
    look = forms[0].look
    decoder = [PIL.__version__, formats(), look.black, look.white, look.fill]
    stamps = {path: digest_of(repr((decoder, path, _stamp(path))).encode())[:24] for path in paths}
    state = digest_of("".join(stamps[path] for path in paths).encode())[:16]
    pixels = folder / f"{family}-{state}.pixels"
    index = pixels.with_suffix(".json")
    starts = np.cumsum([0, *(math.prod(form.shape) for form in forms)])
    with FileLock(folder / f"{family}.lock"):
        if not (index.exists() and pixels.exists()):
            _check_room(len(paths), forms, folder)
            known = _known(folder.glob(f"{family}-*.pixels"), int(starts[-1]))
            growing = folder / f"{family}-{time.time_ns()}.pixels"
            written = _fill(growing, paths, stamps, forms, known)
            index.unlink(missing_ok=True)
            growing.replace(pixels)
            files.write(index, json.dumps(written))
            for outdated in set(folder.glob(f"*{family}-*")) - {pixels, index}:
                outdated.unlink()
        readable = set(json.loads(index.read_text()))
    unreadable = [at for at, path in enumerate(paths) if stamps[path] not in readable]
    offsets = np.arange(len(paths) - len(unreadable)) * starts[-1]
    stored = zip(starts, forms, strict=False)
    return [OnDisk(pixels, offsets + start, form.shape) for start, form in stored], unreadable


def _check_room(count: int, forms: Sequence[Form], folder: Path) -> None:
    """The last form is held in memory. Photos, which come before it, need only the disk."""
    sizes = [count * math.prod(form.shape) for form in forms]
    if sizes[-1] > MAX_BYTES:
        raise UserError(
            f"{count:,} pictures of {forms[-1].size[0]}×{forms[-1].size[1]} pixels are past the "
            "limit of 16 GiB. Choose a smaller data.size."
        )
    if sum(sizes) > shutil.disk_usage(folder).free:
        raise UserError(
            f"{count:,} decoded pictures take {sum(sizes) / 1e9:,.1f} GB, and {folder} has no "
            "room for them. Make room, or choose a smaller data.size."
        )


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:  # a broken link, which decoding will name
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _known(earlier: Iterable[Path], size: int) -> dict[str, tuple[OnDisk, int]]:
    """Where pictures lie, by their stamps, from before the source changed or a kill came."""
    known: dict[str, tuple[OnDisk, int]] = {}
    for pixels in earlier:
        with suppress(FileNotFoundError):
            stamps = json.loads(pixels.with_suffix(".json").read_text())
            stored = OnDisk(pixels, np.arange(len(stamps)) * size, (size,))
            known |= {stamp: (stored, row) for row, stamp in enumerate(stamps)}
    return known


def _fill(
    target: Path,
    paths: Sequence[str],
    stamps: dict[str, str],
    forms: Sequence[Form],
    known: dict[str, tuple[OnDisk, int]],
) -> list[str]:
    """The stamps of the pictures that were written."""

    def read(path: str) -> bytes:
        if stamps[path] in known:
            stored, row = known[stamps[path]]
            return stored[row].tobytes()
        return b"".join(pixels.tobytes() for pixels in decode_as(path, forms))

    written, saved = [], time.monotonic()
    with target.open("wb") as file, progress.bar("Decoding pictures", len(paths)) as update:
        for at, pixels in enumerate(for_each(read, paths)):
            if pixels is not None:
                file.write(pixels)
                written.append(stamps[paths[at]])
            if time.monotonic() - saved >= _SAVED_EVERY or at + 1 == len(paths):
                file.flush()
                os.fsync(file.fileno())
                files.write(target.with_suffix(".json"), json.dumps(written))
                saved = time.monotonic()
            update(at + 1, "")
    return written
