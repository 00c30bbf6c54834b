"""Give the picture files below a folder their labels and parts, from folders or from a table."""

from collections.abc import Iterable

import numpy as np

from briskfit.data.labels import folded
from briskfit.data.pictures import layout
from briskfit.data.pictures.folders import Folder, Listing
from briskfit.data.pictures.found import Found, Wanted
from briskfit.data.pictures.layout import UNLABELLED, Place
from briskfit.errors import UserError, listing


def labelled_files(content: Listing, wanted: Wanted) -> Found:
    places = layout.places(content.pictures, only_nested=wanted.is_format_1)
    named, notes = _named_by_folders(places, wanted)
    has_tables = content.pictures and (wanted.table or (content.tables and not wanted.is_format_1))
    if has_tables and not _are_classes(named, places, wanted):
        named, notes = dict.fromkeys(named), []
    folders = [folder for folder, names in content.pictures.items() for _ in names]
    origins = content.relative_paths()
    labels = [named[folder] for folder in folders]
    parts = [places[folder].part for folder in folders]
    owners: dict[str, list[str]] = {}
    if has_tables:
        from briskfit.data.pictures.label_table import Files, from_tables  # and so pandas

        notes += from_tables(content, Files(origins, labels, parts, owners), wanted)
    if any(named.values()):
        wanted.refuse_all_but("pictures whose folders name their classes", "level")
    else:
        wanted.refuse_all_but("pictures whose folders name no classes", "labels", "target")

    is_kept = np.array([label is not None for label in labels], bool)
    passed = _summed_up(content, folders, origins, is_kept)
    left_out = f"Passed over, as they have no class: {listing(passed, 5)}." if passed else ""
    if len(set(labels) - {None}) < (1 if wanted.classes else 2):
        raise UserError(
            f"{content.root} holds no folders of pictures for two classes, and no table of their "
            f"labels. Sort them into a folder for each class, as in "
            f"{content.root / 'cats' / '1.jpg'}, or name a table with data.labels. {left_out}"
        )
    return Found(
        np.array(content.paths(), object)[is_kept],
        np.array([label for label in labels if label is not None]),
        np.array([part if part in ("val", "test") else "train" for part in parts])[is_kept],
        np.array(origins)[is_kept],
        [*notes, left_out] if passed else notes,
        owners={name: np.array(cells, object)[is_kept] for name, cells in owners.items()},
    )


def _are_classes(
    named: dict[Folder, str | None], places: dict[Folder, Place], wanted: Wanted
) -> bool:
    """Whether the folders' names are to be the labels, though there is a table too."""
    if wanted.table and not wanted.trained_on:
        return False
    if wanted.classes:
        return not {folded(name) for name in named.values()}.isdisjoint(map(folded, wanted.classes))
    training = {named[key] for key, place in places.items() if place.part in (None, "train")}
    return len(training - {None}) > 1 and not wanted.target


def _named_by_folders(
    places: dict[Folder, Place], wanted: Wanted
) -> tuple[dict[Folder, str | None], list[str]]:
    """The class of each folder's pictures, and a note on the level taken if there are several."""
    branches: dict[str, dict[Folder, Folder]] = {"train": {}, "val": {}, "test": {}}
    for folder, (part, names) in places.items():
        if names and part != UNLABELLED:
            branches[part or "train"][folder] = names
    depth = max(map(len, branches["train"].values()), default=1)
    level = 1 if wanted.level is None else wanted.level
    if not wanted.classes and not 1 <= abs(level) <= depth:
        raise UserError(
            f"data.level={level}: the folders of classes are {depth} deep. Levels count from 1 at "
            "the top, or from -1 at the bottom."
        )
    classes = wanted.classes or _names_at(branches["train"].values(), level)

    named: dict[Folder, str | None] = dict.fromkeys(places)
    for own in branches.values():
        at = layout.level_of(classes, list(own.values()), level)
        own_classes = _names_at(own.values(), at)
        if any(name in classes or not layout.says_nothing(name) for name in own_classes):
            named |= {folder: layout.name_at(branch, at) for folder, branch in own.items()}
    if depth == 1 or wanted.classes:
        return named, []
    choices = {at: _names_at(branches["train"].values(), at) for at in range(1, depth + 1)}
    said = [f"The folders are nested. The classes are level {level} ({listing(classes, 3)})"] + [
        f"data.level={at} gives {len(choice):,} ({listing(choice, 3)})"
        for at, choice in choices.items()
        if choice != classes
    ]
    return named, [f"{'; '.join(said)}."]


def _names_at(branches: Iterable[Folder], level: int) -> list[str]:
    return sorted({str(layout.name_at(branch, level)) for branch in branches})


def _summed_up(
    content: Listing, folders: list[Folder], origins: list[str], is_kept: np.ndarray
) -> list[str]:
    """The pictures left out, by their folder's name where that is all of its own."""
    used = {folders[at] for at in np.flatnonzero(is_kept)} | {()}
    names = (
        origins[at]
        if folders[at] in used
        else f"{'/'.join(folders[at])}/ ({len(content.pictures[folders[at]]):,})"
        for at in np.flatnonzero(~is_kept)
    )
    return list(dict.fromkeys(names))
