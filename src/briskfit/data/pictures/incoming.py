"""New pictures for a trained model."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from briskfit import progress
from briskfit.data.incoming import Chunk, Examples, Reading, as_source
from briskfit.data.pictures import ground, idx
from briskfit.data.pictures.arrays import as_array, as_stack, conform_stack
from briskfit.data.pictures.decode import Form, decode, name_unreadable, suffixes
from briskfit.data.pictures.folders import is_table, list_folder
from briskfit.data.pictures.found import Wanted
from briskfit.data.pictures.parallel import for_each
from briskfit.data.schema import Schema
from briskfit.errors import UserError, listing, not_found

_PICTURES_AT_ONCE = 1_024


def examples(source: Any, schema: Schema, reading: Reading) -> Examples:
    """Labelled pictures: those of the test part, if there is one."""
    from briskfit.data.pictures.copies import copy_groups
    from briskfit.data.pictures.finding import find
    from briskfit.data.pictures.reading import read_pixels

    found = find(source, _wanted(schema, reading)).held_out()
    pixels, found = read_pixels(found, _form(schema), source)
    small = Form((64, 64))  # photos are compared at the size that training compared them at
    groups = copy_groups(
        conform_stack(pixels.transpose(0, 2, 3, 1), small) if schema.look.cuts else pixels
    )
    notes = found.notes + ground.note_on_turned(ground.turn(pixels, schema.look), schema.look)
    return Examples(pixels, found.labels.tolist(), groups, found.origins, notes)


def chunks(source: Any, schema: Schema, reading: Reading) -> Iterator[Chunk]:
    turned = 0
    for chunk in _chunks(source, _form(schema), _wanted(schema, reading)):
        turned += ground.turn(chunk.inputs, schema.look)
        yield chunk
    for note in ground.note_on_turned(turned, schema.look):
        progress.note(note)


def _form(schema: Schema) -> Form:
    assert schema.picture_shape
    return Form(schema.picture_shape[1:], schema.picture_shape[0], schema.look, is_new=True)


def _wanted(schema: Schema, reading: Reading) -> Wanted:
    return Wanted(
        header=reading.header, classes=schema.classes, shape=schema.picture_shape, look=schema.look
    )


def _chunks(source: Any, form: Form, wanted: Wanted) -> Iterator[Chunk]:
    named = source if isinstance(source, list | tuple) else [source]
    if named and all(isinstance(one, str | os.PathLike) for one in named):
        paths = [as_source(one) for one in named]
        if not all(is_table(path.name) or _is_idx(path) for path in paths):
            yield from _from_files(paths, form)
            return
        named = paths
    else:
        named = [source]
    for one in named:
        for stack in _stacks(one, wanted):
            for start in range(0, len(stack), _PICTURES_AT_ONCE):
                yield Chunk(conform_stack(stack[start : start + _PICTURES_AT_ONCE], form))


def _is_idx(path: Path) -> bool:
    return "idx3" in path.name and path.suffix.lower() not in suffixes() and path.is_file()


def _stacks(source: Any, wanted: Wanted) -> Iterator[np.ndarray]:
    """The pictures in an IDX file, a table or memory, as rows × height × width × channels."""
    if isinstance(source, Path) and _is_idx(source):
        yield as_stack(idx.read_idx(source))
    elif isinstance(source, Path) or _is_table(source, wanted):
        from briskfit.data.pictures.pixel_table import pixel_chunks

        yield from (rows.stack for rows in pixel_chunks(source, wanted))
    else:
        yield _in_memory(source, wanted)


def _is_table(source: Any, wanted: Wanted) -> bool:
    """A DataFrame, or rows that have room for a label beside the pixels."""
    assert wanted.shape
    shape: tuple[int, ...] = getattr(source, "shape", ())
    is_labelled = len(shape) in (1, 2) and shape[-1] == np.prod(wanted.shape) + 1
    return is_labelled or hasattr(source, "columns")


def _in_memory(source: Any, wanted: Wanted) -> np.ndarray:
    """One picture or many, perhaps flattened."""
    assert wanted.shape
    if isinstance(source, list | tuple) and not (source and np.ndim(source[0]) < 2):
        return as_stack(source)
    array = as_array(source)
    if array.ndim in (1, 2) and array.shape[-1] == np.prod(wanted.shape):
        from briskfit.data.pictures.pixel_table import unflattened

        return as_stack(unflattened(np.atleast_2d(array), wanted)[0])
    # No picture is as narrow as a row of channels.
    is_colour = array.ndim == 3 and array.shape[2] <= 4 and array.shape[1:] != wanted.shape[1:]
    is_planes = array.shape == wanted.shape and wanted.shape[0] == 3
    return as_stack(array[None] if array.ndim == 2 or is_colour or is_planes else array)


def _from_files(named: list[Path], form: Form) -> Iterator[Chunk]:
    paths: list[str] = []
    for path in named:
        if not path.exists():
            raise UserError(not_found(path))
        paths += list_folder(path).paths() if path.is_dir() else [str(path)]
    if not paths:
        raise UserError(f"This model takes pictures, and there are none in {listing(named)}.")

    unreadable: list[str] = []
    decoded = zip(paths, for_each(lambda path: decode(path, form), paths), strict=True)
    while batch := list(islice(decoded, _PICTURES_AT_ONCE)):
        unreadable += [path for path, one in batch if one is None]
        if good := [(path, one) for path, one in batch if one is not None]:
            yield Chunk(np.array([one for _, one in good]), {"file": [path for path, _ in good]})
    # Files given one by one must each get their row; a folder's rows carry their names.
    if len(unreadable) == len(paths) or set(unreadable) & set(map(str, named)):
        raise UserError(f"This model takes pictures, and cannot read {name_unreadable(unreadable)}")
    if unreadable:
        progress.note(
            f"Unreadable pictures left out ({len(unreadable):,}): {name_unreadable(unreadable)}"
        )
