"""New pictures for a trained model."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from briskfit import progress
from briskfit.data.incoming import Chunk, Examples, Reading, as_source
from briskfit.data.pictures import decode, idx
from briskfit.data.pictures.folders import pictures_in
from briskfit.data.schema import Schema
from briskfit.errors import UserError, listing, not_found

_PICTURES_AT_ONCE = 2_048


def examples(source: Any, schema: Schema, reading: Reading) -> Examples:
    from briskfit.data.pictures.assemble import read_for_scoring

    assert schema.picture_shape
    inputs, labels, notes = read_for_scoring(source, schema.picture_shape)
    return Examples(inputs, labels, None, None, notes)


def chunks(source: Any, schema: Schema, reading: Reading) -> Iterator[Chunk]:
    shape = schema.picture_shape
    assert shape
    channels, size = shape[0], shape[1:]
    if isinstance(source, Path) and source.is_file() and "idx3" in source.name:
        source = idx.read_idx(source)
    named = source if isinstance(source, list | tuple) else [source]
    if not named or not all(isinstance(one, str | os.PathLike) for one in named):
        # One picture is H×W or H×W×C: no picture is as narrow as a row of channels.
        given: Any = () if isinstance(source, list | tuple) else np.shape(source)
        is_grey = len(given) == 2 and given[1] != np.prod(shape)
        is_colour = len(given) == 3 and given[2] <= 4 and given[1:] != size
        array = decode.check_array(np.asarray(source)[None] if is_grey or is_colour else source)
        for start in range(0, len(array), _PICTURES_AT_ONCE):
            yield Chunk(decode.conform_array(array[start:][:_PICTURES_AT_ONCE], size, channels))
        return

    paths: list[Path] = []
    for path in map(as_source, named):
        if not path.exists():
            raise UserError(not_found(path))
        paths += pictures_in(path) if path.is_dir() else [path]
    unreadable = []
    for start in range(0, len(paths), _PICTURES_AT_ONCE):
        batch = paths[start : start + _PICTURES_AT_ONCE]
        decoded = list(decode.for_each(lambda path: decode.decode(path, size, channels), batch))
        good = [(path, one) for path, one in zip(batch, decoded, strict=True) if one is not None]
        unreadable += [path for path, one in zip(batch, decoded, strict=True) if one is None]
        if good:
            yield Chunk(
                np.stack([one for _, one in good]), {"file": [str(path) for path, _ in good]}
            )
    # Files given one by one must each get their row; a folder's rows carry their names.
    if len(unreadable) == len(paths) or set(unreadable) & set(map(as_source, named)):
        raise UserError(
            f"This model takes pictures, and cannot read {listing(unreadable or named)}."
        )
    if unreadable:
        progress.note(
            f"Unreadable pictures left out ({len(unreadable):,}): {listing(unreadable, 20)}."
        )
