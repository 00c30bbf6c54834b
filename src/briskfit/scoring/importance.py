"""How much a model leans on each column: how far the true class's probability falls when that
column's cells are swapped for those of other rows. Every class counts alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from briskfit.data.shuffling import shuffled

_LEAST_ROWS, _MOST_ROWS = 4, 1_000  # for one column in one trial
_FINALISTS = 24
_CELLS_AT_ONCE = 2_000_000


class Trial(NamedTuple):
    """A model or one member of it, and rows that it did not train on."""

    probabilities: Callable[[np.ndarray], np.ndarray]
    inputs: np.ndarray
    labels: np.ndarray
    rows: np.ndarray


def importance(trials: Sequence[Trial], names: Sequence[str], budget: int) -> dict[str, float]:
    """The most important first. About `budget` rows are predicted, however many columns there
    are: of many, half of it finds the leading ones, and the other half measures those again."""
    falls, columns = np.zeros(len(names)), np.arange(len(names))
    rounds = 1 + (len(names) > 2 * _FINALISTS)
    for turn in range(rounds):
        rows = budget // (rounds * (len(columns) + 1))  # for each column
        used = trials[: max(2, rows // _LEAST_ROWS)]
        count = int(np.clip(rows // len(used), _LEAST_ROWS, _MOST_ROWS))
        found = [_falls(one, columns, count, 2 * at + turn) for at, one in enumerate(used)]
        falls[columns] = np.mean(found, axis=0)
        columns = np.argsort(-np.abs(falls), kind="stable")[:_FINALISTS]
    return {names[at]: round(float(falls[at]), 6) for at in np.argsort(-falls, kind="stable")}


def _falls(trial: Trial, columns: np.ndarray, count: int, seed: int) -> np.ndarray:
    mixed = trial.rows[shuffled(len(trial.rows), seed, 0)]
    labels = trial.labels[mixed]
    classes = labels[np.sort(np.unique(labels, return_index=True)[1])][:count]
    # As many rows of each class, so that a rare one is heard; the cells come from rows of all.
    rows = np.concatenate([np.resize(mixed[labels == at], count // len(classes)) for at in classes])
    donors = trial.rows[shuffled(max(len(rows), len(mixed)), seed, 1)[: len(rows)] % len(mixed)]
    inputs, others = trial.inputs[rows], trial.inputs[donors]

    def chance(versions: np.ndarray) -> np.ndarray:  # versions × rows × columns
        chances = trial.probabilities(versions.reshape(-1, inputs.shape[1]))
        by_version = chances.reshape(len(versions), len(rows), -1)
        return by_version[:, np.arange(len(rows)), trial.labels[rows]].mean(1, dtype=float)

    after = []
    step = max(1, _CELLS_AT_ONCE // inputs.size)
    for block in np.split(columns, range(step, len(columns), step)):
        versions = np.repeat(inputs[None], len(block), axis=0)
        versions[np.arange(len(block)), :, block] = others[:, block].T
        after.append(chance(versions))
    return chance(inputs[None]) - np.concatenate(after)
