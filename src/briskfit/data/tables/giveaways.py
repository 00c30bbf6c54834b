"""Columns that alone predict the target, as one does that was filled in afterwards."""

import numpy as np

from briskfit.data.dataset import Dataset
from briskfit.data.shuffling import shuffled


def giveaways(dataset: Dataset) -> list[str]:
    """A note on each."""
    rows = dataset.training_part
    rows = rows[shuffled(len(rows), 0)[:5_000]]
    inputs, labels = dataset.inputs[rows], dataset.labels[rows]
    return [
        f"Column {column.name} alone predicts the target. If it is not known at the time of "
        f"prediction, leave it out with data.ignore={column.name}."
        for at, column in enumerate(dataset.schema.columns)
        if _gives_away(inputs[:, at], labels, column.is_numeric)
    ]


def _gives_away(values: np.ndarray, labels: np.ndarray, is_numeric: bool) -> bool:
    """Whether rows with neighbouring values nearly always share their label."""
    order = np.argsort(values, kind="stable")
    values, labels = values[order], labels[order]
    alike = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    compared = np.ones_like(alike) if is_numeric else alike
    shares = np.bincount(labels) / len(labels)
    by_chance = compared.sum() * (1 - shares @ shares)
    changes = (compared & (labels[1:] != labels[:-1])).sum()
    unavoidable = np.count_nonzero(shares) - 1 if is_numeric else 0
    return bool(by_chance >= 8 and changes - unavoidable <= 0.02 * by_chance)
