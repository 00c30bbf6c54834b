"""What was read, in words: a misread file shows in its classes and in its columns' kinds."""

import numpy as np

from briskfit.data.dataset import Dataset
from briskfit.errors import listing

_KINDS = {"category": "Categories", "boolean": "Yes or no", "time": "Times of day"}
_COMMONEST, _RAREST = 8, 4


def overview(dataset: Dataset) -> list[str]:
    schema = dataset.schema
    kinds: dict[str, list[str]] = {}
    for column in schema.columns:
        name = (
            f"{column.name} ({len(column.levels):,})" if column.kind == "category" else column.name
        )
        kinds.setdefault(_KINDS.get(column.kind, f"{column.kind.title()}s"), []).append(name)
    left_out: dict[str, list[str]] = {}
    for name, why in dataset.ignored.items():
        left_out.setdefault(why, []).append(name)
    return [
        *dataset.notes[:1],
        _classes(dataset),
        *(f"{kind}: {listing(names)}." for kind, names in kinds.items()),
        *(f"Left out column {listing(names)}: {why}." for why, names in left_out.items()),
        *dataset.notes[1:],
    ]


def _classes(dataset: Dataset) -> str:
    """Of many, the rarest are shown too: a line that was taken for a row is among them."""
    classes = dataset.schema.classes
    counts = np.bincount(dataset.labels, minlength=len(classes))[: len(classes)]
    shown = [f"{name} ({count:,})" for name, count in zip(classes, counts, strict=True)]
    if (hidden := len(classes) - _COMMONEST - _RAREST) > 1:
        shown = [shown[at] for at in (-counts).argsort(kind="stable")]
        shown[_COMMONEST:-_RAREST] = [f"{hidden:,} more"]
    return f"{len(classes):,} classes: {', '.join(shown)}."
