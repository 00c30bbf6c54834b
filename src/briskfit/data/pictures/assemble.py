"""A user's pictures as a `Dataset`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from briskfit.data import format1
from briskfit.data.dataset import MIN_ROWS, Dataset
from briskfit.data.labels import check_shared, check_task, make_classes, match_classes
from briskfit.data.pictures import ground, on_disk
from briskfit.data.pictures.copies import copy_groups
from briskfit.data.pictures.decode import Form
from briskfit.data.pictures.finding import find_for_training
from briskfit.data.pictures.found import Found
from briskfit.data.pictures.look import Framed, Look
from briskfit.data.pictures.reading import (
    keeps_its_size,
    natural_form,
    read_photos,
    read_pixels,
    without_unused_colour,
)
from briskfit.data.schema import Label, Schema
from briskfit.data.splits import choose_test_rows
from briskfit.errors import UserError, listing
from briskfit.settings import Data

_VAL_FRACTION, _MOST_VAL_ROWS = 0.15, 5_000


def load_pictures(given: Any, data: Data) -> Dataset:
    name = given.name if isinstance(given, Path) else "pictures"
    found = find_for_training(given, data)
    if data.format != 1:
        found = _as_the_user_split(found, data)
    natural = natural_form(found)
    if data.format == 1:
        natural = replace(natural, look=Look())
    form = replace(natural, size=(data.size, data.size)) if data.size else natural
    # Copies are looked for at one size, so that neither data.size nor the model changes the split.
    if isinstance(data, Framed):
        form = _framed(form, data, found)
        pixels, small, found = read_photos(found, form, natural, given)
    else:
        pixels, found = read_pixels(found, form, given)
        pixels = without_unused_colour(pixels, np.flatnonzero(found.parts != "test"))
        if data.format == 1:
            return _as_in_format_1(name, pixels, found, data)
        small = pixels if form == natural else read_pixels(found, natural, given)[0]

    groups, found = _copies(small, found)
    if groups is not None and (leaking := _copies_of_held_out(groups, found.parts)).any():
        found = _without_leaks(found, leaking)
        pixels, groups = on_disk.only(pixels, ~leaking), groups[~leaking]
    classes, labels, on_labels = _classes(name, found)
    if found.owners or data.group:
        from briskfit.data.pictures.owners import with_owners  # and so pandas

        groups, on_owners = with_owners(groups, found, labels, data.group)
        on_labels += on_owners
    test = choose_test_rows(labels, groups, data, _rows(found, "test"))
    training = np.delete(np.arange(len(labels)), test)
    look, on_ground = (
        (form.look, []) if isinstance(data, Framed) else _ground(form.look, pixels, training)
    )
    if look.fill and not keeps_its_size(found, form):  # new ones must be resized as these were
        look = replace(look, fill=None)
    return Dataset(
        name,
        Schema(classes, picture_shape=pixels.shape[1:], look=look),
        pixels,
        labels,
        test,
        groups,
        val_rows=_rows(found, "val"),
        default_val_fraction=min(_VAL_FRACTION, _MOST_VAL_ROWS / len(training)),
        content=pixels.digest() if isinstance(pixels, on_disk.OnDisk) else "",
        origins=found.origins,
        notes=[_summary(pixels, classes, look), *found.notes, *on_labels, *on_ground],
    )


def _framed(form: Form, data: Framed, found: Found) -> Form:
    """Small arrays stay small, as they are all in memory. The network enlarges them itself."""
    side = form.size[0] if found.are_files else min(form.size[0], max(found.pictures.shape[1:3]))
    return Form((side, side), 3, replace(form.look, cuts=data.cuts, resampling=data.resampling))


def _rows(found: Found, part: str) -> np.ndarray | None:
    return np.flatnonzero(found.parts == part) if part in found.parts else None


def _as_the_user_split(found: Found, data: Data) -> Found:
    """Pictures that the user held out stay out, and whole."""
    if "val" not in found.parts:
        return found
    if "test" not in found.parts and data.test_fraction != 0:
        note = "There is no test part, so the val part tests, and training pictures validate."
        parts = np.where(found.parts == "val", "test", found.parts)
        return replace(found, parts=parts, notes=[*found.notes, note])
    if data.val_fraction:
        raise UserError(
            f"data.val_fraction={data.val_fraction} cannot be used: this data comes with its own "
            "validation pictures. Leave it out, or set it to 0 to train on them too."
        )
    return found


def _copies(pixels: np.ndarray, found: Found) -> tuple[np.ndarray | None, Found]:
    groups = copy_groups(pixels)
    own = groups[found.parts != "test"]
    distinct, copies = len(np.unique(own)), len(groups) - len(np.unique(groups))
    if distinct < min(MIN_ROWS, len(own) / 2):
        note = (
            f"There are only {distinct} different pictures, too few to keep copies on one side of "
            "a split. The scores hold for these same pictures."
        )
        return None, replace(found, notes=[*found.notes, note])
    note = f"Copies, resized or saved anew ones too: {copies:,}. No split parts them."
    return groups, replace(found, notes=[*found.notes, note]) if copies else found


def _copies_of_held_out(groups: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The rows that give away a picture of a later part."""
    in_test, in_val = (np.isin(groups, groups[parts == part]) for part in ("test", "val"))
    return (in_test & (parts != "test")) | (in_val & (parts == "train"))


def _without_leaks(found: Found, leaking: np.ndarray) -> Found:
    names = listing(found.origins[leaking], 5)
    if leaking[found.parts == "train"].mean() > 0.9:
        raise UserError(
            f"Nearly all training pictures are among the held-out ones too: {names}. "
            "Hold out other pictures, or let briskfit choose them."
        )
    return found.only(
        ~leaking, f"Left out, as copies of held-out pictures ({leaking.sum():,}): {names}."
    )


def _classes(name: str, found: Found) -> tuple[list[Label], np.ndarray, list[str]]:
    """The test part has no say in the classes."""
    is_train, is_val, is_test = (found.parts == part for part in ("train", "val", "test"))
    if not is_train.any():
        raise UserError(f"{name} has no training picture that can be read. {' '.join(found.notes)}")
    labels = np.empty(len(is_train), np.int64)
    spellings, codes = np.unique(found.labels[is_train], return_inverse=True)
    classes, labels[is_train], notes = make_classes(codes, spellings.tolist(), merge=True)
    check_task(name, int((~is_test).sum()), classes)
    labels[is_val] = match_classes(found.labels[is_val].tolist(), classes)
    extended = list(classes)
    labels[is_test] = match_classes(found.labels[is_test].tolist(), extended)
    for held_out in (is_val, is_test):
        check_shared(labels[is_train], labels[held_out], extended)
    if unseen := extended[len(classes) :]:
        notes.append(f"A test class unseen in training counts as wrong: {listing(unseen)}.")
    return classes, labels.clip(max=len(classes)), notes


def _ground(look: Look, pixels: np.ndarray, training: np.ndarray) -> tuple[Look, list[str]]:
    """Learn the ground, and turn the test pictures that have the other, as prediction would."""
    grounded = ground.with_ground(look, pixels, training)
    opposite = ground.opposite_rows(pixels, grounded)
    if np.isin(opposite, training).any():
        return look, []
    count = ground.turn(pixels, grounded) if len(opposite) else 0
    return grounded, ground.note_on_turned(count, grounded)


def _summary(pixels: np.ndarray, classes: list[Label], look: Look) -> str:
    rows, channels, height, width = pixels.shape
    colour = "grey" if channels == 1 else "colour"
    scale = "" if look.white is None else f", from {look.black:g} (black) to {look.white:g} (white)"
    return f"Read {rows:,} pictures of {len(classes)} classes, as {height}×{width} {colour}{scale}."


def _as_in_format_1(name: str, pixels: np.ndarray, found: Found, data: Data) -> Dataset:
    spellings, codes = np.unique(found.labels, return_inverse=True)
    classes, labels, _ = make_classes(codes, spellings.tolist(), merge=True)
    test, groups, _ = format1.set_test_aside(pixels, labels, data, _rows(found, "test"))
    val = np.setdiff1d(np.flatnonzero(found.parts == "val"), test)
    if groups is not None:
        val = val[~np.isin(groups[val], groups[found.parts == "train"])]
    return Dataset(
        name,
        Schema(classes, picture_shape=pixels.shape[1:]),
        pixels,
        labels,
        test,
        groups,
        val_rows=val if len(val) else None,
        default_val_fraction=min(_VAL_FRACTION, _MOST_VAL_ROWS / len(labels)),
        origins=found.origins,
        notes=[_summary(pixels, classes, Look()), *found.notes],
    )
