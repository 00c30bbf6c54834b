"""Find labelled pictures in whatever the user gives. No file is decoded here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from briskfit.data.pictures import idx
from briskfit.data.pictures.arrays import as_stack
from briskfit.data.pictures.decode import suffixes
from briskfit.data.pictures.files import labelled_files
from briskfit.data.pictures.folders import Listing, list_folder
from briskfit.data.pictures.found import Found, Wanted
from briskfit.data.pictures.layout import part_named
from briskfit.errors import UserError, listing, not_found
from briskfit.settings import Data


def find_for_training(given: Any, data: Data) -> Found:
    table = Path(data.labels) if data.labels else None
    wanted = Wanted(table, data.target, data.level, group=data.group, is_format_1=data.format == 1)
    found = find(given, wanted)
    if "train" not in found.parts:
        raise UserError(f"{given} has no train folder. Point data.path to the folder of classes.")
    if not data.test_path:
        return found
    if "test" in found.parts:
        raise UserError(f"data.test_path cannot be used: {given} has its own test part.")
    classes = np.unique(found.labels).tolist()
    origins = found.origins.tolist() if table else ()
    wanted = replace(wanted, classes=classes, look=found.look, trained_on=origins)
    return found + find(Path(data.test_path), wanted).held_out().as_part("test")


def find(given: Any, wanted: Wanted) -> Found:
    """`given` is a folder, a table, or pictures and their labels in memory."""
    if isinstance(given, tuple | list):
        wanted.refuse_all_but("pictures in memory")
        return _in_memory(given, wanted)
    if isinstance(given, Path):
        if not given.exists():
            raise UserError(not_found(given))
        if given.is_dir():
            return _in_folder(given, wanted)
        if given.suffix.lower() in suffixes() or "idx3" in given.name:
            raise UserError(f"{given} has no labels of its own. Give the folder that holds it.")
    elif not hasattr(given, "columns"):
        raise UserError("Give a folder of pictures, or a pair of pictures and their labels.")
    return _in_table(given, wanted)


def _in_memory(given: Sequence[Any], wanted: Wanted) -> Found:
    if len(given) != 2:
        raise UserError("Give a folder of pictures, or a pair of pictures and their labels.")
    pictures, labels = given[0], np.asarray(given[1]).ravel()
    if np.ndim(pictures[:1] if isinstance(pictures, list | tuple) else pictures) != 2:
        return Found.in_rows(as_stack(pictures), labels)
    from briskfit.data.pictures.pixel_table import unflattened

    stack, look = unflattened(np.asarray(pictures), wanted)
    return replace(Found.in_rows(stack, labels), look=look)


def _in_folder(root: Path, wanted: Wanted) -> Found:
    if pairs := idx.find_pairs(root):
        wanted.refuse_all_but("IDX files")
        parts = sorted(pairs, reverse=True)
        return reduce(add, (_in_idx(*pairs[p], p if len(parts) > 1 else "train") for p in parts))
    content = list_folder(root)
    if content.pictures or not content.tables:
        return labelled_files(content, wanted)
    return _in_tables(content, wanted)


def _in_idx(pictures_file: Path, labels_file: Path, part: str) -> Found:
    pictures, labels = idx.read_idx(pictures_file), idx.read_idx(labels_file)
    idx.check_pair(pictures, labels, pictures_file)
    return Found.in_rows(as_stack(pictures), labels, part)


def _in_table(source: Any, wanted: Wanted) -> Found:
    """A table of pixels, or one of labels for the pictures beside it."""
    from briskfit.data.pictures.pixel_table import NotPixels, labelled_pixels

    try:
        found = labelled_pixels(source, wanted)
    except NotPixels:
        if not isinstance(source, Path) or not (content := list_folder(source.parent)).pictures:
            raise
        return labelled_files(content, replace(wanted, table=source, trained_on=()))
    wanted.refuse_all_but("a table of pixels", "target")
    return found


def _in_tables(content: Listing, wanted: Wanted) -> Found:
    """A folder with a table of pixels for each part, such as train.csv and test.csv."""
    from briskfit.data.pictures.pixel_table import Unlabelled

    parts = [part_named(table.name) for table in content.tables]
    if any(parts.count(part) > 1 for part in parts if part) or "train" not in parts:
        raise UserError(
            f"{content.root} holds no pictures. For a table of pixels, give the file itself: "
            f"{listing(content.tables, 5)}."
        )
    tables = dict(zip(parts, content.tables, strict=True))
    found = _in_table(tables["train"], wanted)
    for part in ("val", "test"):
        if part in tables:
            try:
                found += _in_table(tables[part], replace(wanted, look=found.look)).as_part(part)
            except Unlabelled:
                found.notes.append(f"Passed over, as it has no labels: {tables[part]}.")
    return found
