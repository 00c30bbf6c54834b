"""Which columns of a training table the model uses, and which ones split its rows."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from briskfit.data.schema import Kind, Spelling
from briskfit.data.tables import dates, format1, identifiers, owners
from briskfit.data.tables.columns import Parsed, check_categories, native_kind, parse
from briskfit.data.tables.grouping import default_groups, group_numbers
from briskfit.data.tables.names import find_column, require_column
from briskfit.data.tables.numbers import mark_of_table
from briskfit.errors import Ambiguous, UserError, listing
from briskfit.settings import Data


@dataclass
class Choice:
    owners: np.ndarray  # each row's number among the values of `groups`
    used: dict[str, Parsed] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)  # and why
    groups: list[str] = field(default_factory=list)
    groups_are_stated: bool = False
    time: Parsed | None = None


def choose_columns(
    frame: pd.DataFrame, target: str, labels: np.ndarray, data: Data, spelling: Spelling
) -> Choice:
    names = list(frame.columns)
    ignore = _listed("data.ignore", data.ignore, names)
    kinds: dict[str, Kind] = {
        require_column("data.kinds", name, names): kind for name, kind in (data.kinds or {}).items()
    }
    keep = _listed("data.keep", data.keep, names)
    time = require_column("data.time", data.time, names) if data.time else None
    if both := (ignore | {target}) & keep or {target} & (ignore | {time, *kinds}):
        raise UserError(
            f"Column {listing(both)} can be only one of data.target, data.ignore, data.keep, "
            "data.kinds and data.time."
        )
    choice = Choice(np.arange(len(labels)))
    if data.group and (data.group.lower() != "none" or data.group in names):
        choice.groups = [require_column("data.group", data.group, names)]
        choice.groups_are_stated = True
        choice.owners = group_numbers([frame[choice.groups[0]]], choice.owners)

    wanted = [name for name in names if name != target and (name not in ignore or name == time)]
    if data.format == 1:
        kinds = {name: kind for name in wanted if (kind := format1.kind_of(frame[name]))}
    century = dates.century_of_format_1() if data.format == 1 else data.century
    parsed = _parse_all(frame[wanted], kinds, spelling, century)
    choice.time = parsed[time] if time else None
    if data.format > 1:
        free = [name for name in names if name not in keep and name not in (target, time)]
        free = [name for name in free if kinds.get(name) != "number"]
        few, many = _repeated_identifiers(frame[free], parsed, spelling)
        if not data.group:
            many = many or _unnamed_owners(free, few, parsed, labels)
            choice.groups, choice.owners = default_groups(frame, many, labels)
        parsed |= {name: parse(frame[name], spelling, kind="category") for name in few}
        keep |= kinds.keys() - set(choice.groups)

    for name in names:
        if name in ignore:
            choice.ignored[name] = "it is in data.ignore"
        elif name in choice.groups and name not in keep:
            choice.ignored[name] = "it is data.group" if data.group else "the rows belong to it"
        elif name != target:
            if name not in keep and (reason := identifiers.reason_to_ignore(parsed[name])):
                choice.ignored[name] = reason
            else:
                check_categories(parsed[name])
                choice.used[name] = parsed[name]
    if not choice.used:
        reasons = "".join(f"\n  {name}: {why}" for name, why in list(choice.ignored.items())[:10])
        advice = "\ndata.keep=NAME brings one back." if choice.ignored else ""
        raise UserError(f"There is no usable column beside the target {target}.{reasons}{advice}")
    return choice


def _repeated_identifiers(
    frame: pd.DataFrame, parsed: dict[str, Parsed], spelling: Spelling
) -> tuple[list[str], list[str]]:
    """Those that are categories, and the others. One in data.ignore still owns its rows."""
    few, many = [], []
    for name in filter(identifiers.is_named_like_one, frame):
        column = parsed.get(name) or parse(frame[name], spelling, kind="category")
        values = identifiers.repeated_values(column, frame[name])
        if values > identifiers.FEW_VALUES and not identifiers.names_a_kind(column):
            many.append(name)
        elif values:
            few.append(name)
    return few, many


def _unnamed_owners(
    names: list[str], few: list[str], parsed: dict[str, Parsed], labels: np.ndarray
) -> list[str]:
    """Of the serial numbers, and the identifiers with `few` values, one that its rows give away."""
    for name in filter(parsed.__contains__, names):
        is_serial = name in few or owners.are_serial(parsed[name], labels, name == names[0])
        if is_serial and owners.owns_its_rows(name, parsed, labels):
            return [name]
    return []


def _parse_all(
    frame: pd.DataFrame, kinds: dict[str, Kind], spelling: Spelling, century: int | None
) -> dict[str, Parsed]:
    """A column in doubt gets a second turn, since a later one may show the order of the dates."""
    parsed, in_doubt = {}, []
    texts = (cells[:50] for _, cells in frame.items() if not native_kind(cells))
    spelling.decimal = spelling.decimal or mark_of_table(cell for one in texts for cell in one)
    for name, cells in frame.items():
        try:
            parsed[name] = parse(cells, spelling, century, kinds.get(name))
        except Ambiguous:
            in_doubt.append(name)
    return parsed | {one: parse(frame[one], spelling, century, kinds.get(one)) for one in in_doubt}


def _listed(setting: str, typed: Sequence[str], names: list[str]) -> set[str]:
    return {require_column(setting, part, names) for part in entries(typed, names)}


def entries(typed: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each entry is one column's name or else, as in [age,sex], a list of them."""
    found = []
    for entry in typed:
        if find_column(entry, names) is not None:
            found.append(entry)
            continue
        inner = entry[1:-1] if entry.startswith("[") and entry.endswith("]") else entry
        quote = "'" if inner.lstrip().startswith("'") or ",'" in inner.replace(" ", "") else '"'
        found += next(csv.reader([inner], quotechar=quote, skipinitialspace=True), [])
    return found
