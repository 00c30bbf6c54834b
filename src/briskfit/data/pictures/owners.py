"""Pictures of one patient, by their table of labels, stay on one side of every split."""

import numpy as np
import pandas as pd

from briskfit.data.copies import joined
from briskfit.data.pictures.found import Found
from briskfit.data.tables.grouping import default_groups, group_numbers, shared_groups
from briskfit.data.tables.identifiers import is_named_like_a_kind, is_named_like_one
from briskfit.data.tables.table import find_column
from briskfit.errors import UserError, listing


def owner_columns(names: list[str], group: str | None) -> list[str]:
    """The column that data.group names, or else those named like identifiers."""
    if group:
        return [name] if (name := find_column(group, names, False)) else []
    return [name for name in names if is_named_like_one(name) and not is_named_like_a_kind(name)]


def with_owners(
    copies: np.ndarray | None, found: Found, labels: np.ndarray, group: str | None
) -> tuple[np.ndarray | None, list[str]]:
    """The groups of `copies`, joined wherever training pictures have one owner; and notes."""
    training, each = found.parts == "train", np.arange(len(labels))
    frame = pd.DataFrame(found.owners, index=each)
    own = frame[training]
    if found.owners and group:
        names = list(found.owners)
    elif str(group).lower() == "none":
        repeated = [name for name in own if own[name][own[name] != ""].duplicated().any()]
        names = default_groups(own, repeated, labels[training])[0]
    else:
        raise UserError(f"data.group={group}: no table that names the pictures has this column.")
    if not names:
        return copies, []
    groups = group_numbers((frame[name].where(training, "") for name in names), each)
    notes = [
        f"Split by {listing(names)}: each of the {len(np.unique(groups[training])):,} groups stays "
        "on one side. data.group=none turns that off."
    ]
    held_out = {name: frame[name][~training] for name in names}
    for name, count in shared_groups(own, held_out).items():
        notes.append(
            f"The held-out pictures share {count:,} values of {name} with the training "
            "pictures, which flatters the score if new pictures will have new ones."
        )
    return groups if copies is None else joined(copies, groups), notes
