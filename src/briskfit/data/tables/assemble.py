"""A user's table as a `Dataset`."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from briskfit.data.copies import copied_rows, joined, row_hashes
from briskfit.data.dataset import Dataset
from briskfit.data.format1 import set_test_aside
from briskfit.data.incoming import Reading
from briskfit.data.labels import check_shared, check_task, make_classes, match_classes
from briskfit.data.schema import Schema
from briskfit.data.splits import choose_test_rows
from briskfit.data.tables import columns, format1, grouping
from briskfit.data.tables.choice import Choice, choose_columns, entries
from briskfit.data.tables.encoding import Encoder, encode_levels, encode_numbers
from briskfit.data.tables.giveaways import giveaways
from briskfit.data.tables.labelled import labelled_rows, read_labelled, with_labels
from briskfit.data.tables.names import require_column
from briskfit.data.tables.reader import read_table
from briskfit.data.tables.table import Hints, Table
from briskfit.errors import UserError, listing
from briskfit.settings import Data


def load_table(source: Any, data: Data) -> Dataset:
    """`source` is a path, a DataFrame, or a pair of inputs and labels."""
    table, target = _read(source, data)
    name = source.name if isinstance(source, Path) else "table"
    notes = [f"Read {name} as {table.how}: {len(table.frame):,} rows, target {target}."]
    notes += table.notes
    frame, codes, spellings = labelled_rows(table.frame, target, isinstance(source, Path), notes)
    declared = isinstance(frame[target].dtype, pd.CategoricalDtype)
    classes, labels, merged = make_classes(codes, spellings, merge=not declared)
    check_task(
        f"The target {target} of {name}", len(labels), classes, _advice_on_target(frame, data)
    )
    notes += merged

    table.spelling.day_first = data.day_first
    choice = choose_columns(frame, target, labels, data, table.spelling)
    schema = Schema(classes, target=target, layout=list(frame.columns), spelling=table.spelling)
    schema.groups, schema.head, schema.format = choice.groups, table.head, data.format

    # The test rows are set aside first, so that they have no say in the encoding.
    groups, times, test = _split(labels, choice, data, notes)
    inputs = _encode(schema, choice, np.delete(np.arange(len(labels)), test), notes)
    dataset = Dataset(name, schema, inputs, labels, test, groups, times=times, format=data.format)
    dataset.origins, dataset.ignored, dataset.notes = (
        frame.index.to_numpy() + 1,
        choice.ignored,
        notes,
    )
    if data.test_path:
        _add_test_file(dataset, frame, choice, data)
    else:
        check_shared(labels[dataset.training_part], labels[test], classes)
    notes += giveaways(dataset) + _note_on_pixels(schema.layout)
    return dataset


def _read(source: Any, data: Data) -> tuple[Table, str]:
    kinds = data.kinds or {}
    group = None if str(data.group).lower() == "none" else data.group
    typed = [name for name in (data.target, group) if name]
    hints = Hints(
        data.header,
        data.decimal,
        expected=[*typed, *kinds, *filter(None, [data.time])],
        as_text=[data.target or "-1", *typed, *(name for name in kinds if kinds[name] != "number")],
        sheet=data.sheet,
        unused=[*data.ignore, *entries(data.ignore, ())],
    )
    if isinstance(source, tuple | list) and len(source) == 2:
        table = read_table(source[0], hints)
        target = data.target or getattr(source[1], "name", None) or "label"
        if target in table.frame:
            raise UserError(f"The inputs already hold the target, {target}. Drop it from them.")
        table.frame = with_labels(table.frame, str(target), source[1])
        return table, str(target)
    table = read_table(source, hints)
    return table, require_column("data.target", data.target or "-1", list(table.frame.columns))


def _advice_on_target(frame: pd.DataFrame, data: Data) -> str:
    if data.target:
        return "Is data.target right?"
    likely = next((name for name in frame if name.lower() in ("label", "target", "class")), "NAME")
    return f"That is the last column. To predict another, add data.target={likely}."


def _note_on_pixels(names: list[str]) -> list[str]:
    count = sum(bool(re.fullmatch(r"(?i)(pixel|px)\D?\d+|\d+x\d+", name)) for name in names)
    is_square = any(math.isqrt(count // channels) ** 2 * channels == count for channels in (1, 3))
    advice = "These columns look like pixels. data=images would train a conv net on them."
    return [advice] if is_square and count >= 64 else []


def _split(
    labels: np.ndarray, choice: Choice, data: Data, notes: list[str]
) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray]:
    """Each row's group, its time if that decides the splits, and the test rows among them."""
    rows = np.arange(len(labels))
    given = rows[:0] if data.test_path else None
    named = choice.owners if choice.groups else None
    if data.format == 1:
        hashes = row_hashes(format1.with_one_gap(one).comparable() for one in choice.used.values())
        test, old, _ = set_test_aside(hashes, labels, data, given, named)
        return old, None, test

    copies = copied_rows([one.comparable() for one in choice.used.values()], labels)
    groups = copies if named is None else joined(copies, named)
    times = None
    if choice.time:
        times = grouping.times_of(choice.time, named if choice.groups_are_stated else None, notes)
    else:
        if choice.groups and not choice.groups_are_stated:
            notes.append(
                f"Split by {listing(choice.groups)}, whose values repeat: each of the "
                f"{choice.owners.max() + 1:,} groups stays on one side. data.group=none turns "
                "that off."
            )
        if copied := len(rows) - copies.max() - 1:
            notes.append(
                f"Rows that are copies of an earlier row: {copied:,}. They stay on its side of "
                "every split."
            )
    return groups, times, choose_test_rows(labels, groups, data, given, times)


def _encode(schema: Schema, choice: Choice, training: np.ndarray, notes: list[str]) -> np.ndarray:
    """Add the columns to `schema`, and encode all rows."""
    describe = format1.describe if schema.format == 1 else columns.describe
    rows = len(next(iter(choice.used.values())).values)
    inputs = np.empty((len(choice.used), rows), np.float32)
    for at, parsed in enumerate(choice.used.values()):
        column, remarks = describe(parsed, training)
        schema.columns.append(column)
        notes += remarks
        if column.is_numeric:
            inputs[at] = encode_numbers(column, parsed.values)
        else:
            inputs[at] = encode_levels(column, parsed.cells)[parsed.values]
    return np.ascontiguousarray(inputs.T)


def _add_test_file(dataset: Dataset, frame: pd.DataFrame, choice: Choice, data: Data) -> None:
    schema, notes, own = dataset.schema, dataset.notes, len(dataset.labels)
    encoder = Encoder(schema, Reading(data.header, data.decimal, data.day_first))
    test, group_columns = read_labelled(encoder, Path(str(data.test_path)))
    notes += [f"Read {len(test.labels):,} test rows from {data.test_path}.", *test.notes]
    for name, count in grouping.shared_groups(frame, group_columns).items():
        shared = f"{data.test_path} shares {count:,} values of {name} with the training file"
        if choice.groups_are_stated and data.format > 1:
            raise UserError(
                f"data.group={data.group}: {shared}. Take those groups out of one file, or leave "
                "out data.test_path or data.group."
            )
        notes.append(f"{shared}, which flatters the test score if new rows will have new ones.")

    classes = list(schema.classes)
    labels = match_classes(test.labels, classes)
    check_shared(dataset.labels, labels, classes)
    if unseen := classes[len(schema.classes) :]:
        notes.append(f"Test rows of a class unseen in training count as wrong: {listing(unseen)}.")
    dataset.inputs = np.concatenate([dataset.inputs, test.inputs])
    dataset.labels = np.concatenate([dataset.labels, np.minimum(labels, len(schema.classes))])
    dataset.test_rows = np.arange(own, len(dataset.labels))
    dataset.origins = np.r_[dataset.origins, test.origins]
    if dataset.times is not None:
        dataset.times = np.r_[dataset.times, np.full(len(labels), np.inf)]
    if data.format == 1:
        named = np.r_[choice.owners, dataset.test_rows] if choice.groups else None
        parts = dataset.inputs, dataset.labels, data, dataset.test_rows, named
        dataset.groups = set_test_aside(*parts)[1]
        return
    assert test.groups is not None
    dataset.groups = np.r_[dataset.groups, own + test.groups]
    copies = copied_rows(list(dataset.inputs.T), dataset.labels)
    if twins := int(np.isin(copies[own:], copies[:own]).sum()):
        notes.append(
            f"{twins:,} of the {len(labels):,} test rows that you supplied are copies of training "
            "rows, which flatters the test score."
        )
