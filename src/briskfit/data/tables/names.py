"""The names of columns, and which column a name means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from briskfit.data.schema import Schema
from briskfit.errors import UserError, suggestion


@lru_cache(maxsize=50_000)
def plain_name(name: str) -> str:
    """The same for Sepal.Length, sepal_length and " sepal length". But 1.5 is not 15, nor 1 -1."""
    text = unicodedata.normalize("NFKC", name).casefold().strip().lstrip("#")
    text = re.sub(r"(?:^|(?<=[\s_(]))-(?=\d)|-$", "−", text)
    text = re.sub(r"(?<=\d)[\s_.\-]+(?=\d)", "·", text)
    return re.sub(r"[\s_.\-]+", "", text) or name


def unique_names(cells: Sequence[object]) -> list[str]:
    """Names from a header. An empty one becomes "Unnamed: 3", a repeated one "age.1"."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells):
        name = stem = " ".join(str(cell).strip("\ufeff").split()) or f"Unnamed: {position}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{stem}.{copies}"
        names[name] = None
    return list(names)


def find_column(typed: str, names: Sequence[str], by_position: bool = True) -> str | None:
    """The column with this name, with this name loosely spelled, or at this position."""
    if typed in names:
        return typed
    if by_position and re.fullmatch(r"-?\d+", typed):
        return names[int(typed)] if -len(names) <= int(typed) < len(names) else None
    alike = [name for name in names if plain_name(name) == plain_name(typed)]
    return alike[0] if len(alike) == 1 else None


def require_column(setting: str, typed: str, names: Sequence[str]) -> str:
    found = find_column(typed, names)
    if found is None:
        raise UserError(f"{setting}={typed}: there is no such column. {suggestion(typed, names)}")
    return found


def _layouts(schema: Schema) -> list[list[str]]:
    """The columns that a new table without a header may have."""
    unlabelled = [name for name in schema.layout if name != schema.target]
    return [[column.name for column in schema.columns], unlabelled, schema.layout]


def match_columns(schema: Schema, names: Sequence[str], has_header: bool) -> dict[str, str]:
    """For each column of the training table that is among `names`, its name there.

    A loose spelling counts only where it could mean no other column, of either table.
    """
    if not has_header:
        fitting = (layout for layout in _layouts(schema) if len(layout) == len(names))
        return dict(zip(next(fitting, ()), names, strict=False))
    present = set(names)
    found = {name: name for name in schema.layout if name in present}
    if spare := [name for name in names if name not in found]:
        ours, theirs = Counter(map(plain_name, schema.layout)), Counter(map(plain_name, spare))
        loose = {key: name for name in spare if ours[key := plain_name(name)] == theirs[key] == 1}
        for name in schema.layout:
            if name not in found and plain_name(name) in loose:
                found[name] = loose[plain_name(name)]
    return found


def kept_columns(
    keep: Sequence[str], names: Sequence[str], sources: Mapping[str, str], has_header: bool
) -> dict[str, str]:
    """The columns to hand back: their names for the output, and their names in the table."""
    if has_header:
        return {(name := require_column("keep", typed, names)): name for typed in keep}
    return {(name := require_column("keep", one, list(sources))): sources[name] for one in keep}
