"""The rule that turns probabilities into a class, and what other rules would give."""

from typing import NamedTuple

import numpy as np

from briskfit.data.shuffling import shuffled
from briskfit.inference.outputs import threshold_weights
from briskfit.metrics import score
from briskfit.runs.result import OperatingPoint

METRICS_WITH_A_RULE = ("balanced_accuracy", "f1")
_PRECISIONS = (0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_PARTS = 10


class _Cuts(NamedTuple):
    """Each place between two rows' chances, from the highest down."""

    above: np.ndarray
    below: np.ndarray
    chosen: np.ndarray  # the rows above it
    hits: np.ndarray  # those of them that are of the rare class

    def threshold(self, at: int) -> float:
        """The middle of the gap, in as few digits as keep it well inside."""
        above, below = float(self.above[at]), float(self.below[at])
        middle = (above + below) / 2
        rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
        return next(one for one in rounded if abs(one - middle) <= (above - below) / 4)


def _cuts(chances: np.ndarray, is_rare: np.ndarray) -> _Cuts:
    order = np.argsort(-chances)
    chances = chances[order]
    at = np.flatnonzero(chances[:-1] > chances[1:])
    return _Cuts(chances[at], chances[at + 1], at + 1, is_rare[order].cumsum()[at])


def fit_decision(chances: np.ndarray, labels: np.ndarray, rare: int, metric: str) -> list[float]:
    """Weights for the classes under which `metric`, balanced accuracy or F1, is best."""
    if chances.shape[1] == 2:
        return threshold_weights(_best_threshold(chances[:, rare], labels == rare, metric), rare)

    # A weight for each class would fit the noise. They are one power of the classes' shares.
    candidates = [evening_weights(labels, chances.shape[1], at / 8) for at in range(13)]
    found = [
        score(chances, (chances * weights).argmax(1), labels, rare, ranks=False)[metric] or 0
        for weights in candidates
    ]
    return candidates[int(np.argmax(found))]


def evening_weights(labels: np.ndarray, classes: int, power: float = 1) -> list[float]:
    """At a power of 1, those that are best for balanced accuracy if the probabilities are true."""
    weights = np.bincount(labels, minlength=classes).clip(1) ** -float(power)
    return (weights / weights.sum()).tolist()


def _best_threshold(chances: np.ndarray, is_rare: np.ndarray, metric: str) -> float:
    """Of equally good ones, the nearest to a half."""
    cuts, actual = _cuts(chances, is_rare), int(is_rare.sum())
    if not (0 < actual < len(chances) and len(cuts.hits)):
        return 0.5
    if metric == "f1":
        gains = cuts.hits / (cuts.chosen + actual)
    else:
        gains = cuts.hits / actual - (cuts.chosen - cuts.hits) / (len(chances) - actual)
    best = np.flatnonzero(gains >= gains.max() - 1e-12)
    return cuts.threshold(best[np.abs(cuts.above[best] + cuts.below[best] - 1).argmin()])


def crossed_predictions(
    chances: np.ndarray, labels: np.ndarray, groups: np.ndarray, rare: int, metric: str
) -> np.ndarray:
    """Each row's class by a rule that was chosen without its group."""
    distinct, which = np.unique(groups, return_inverse=True)
    parts, predicted = (shuffled(len(distinct), 0) % _PARTS)[which], chances.argmax(1)
    for part in np.unique(parts) if len(distinct) > 1 else ():
        own = parts == part
        weights = fit_decision(chances[~own], labels[~own], rare, metric)
        predicted[own] = (chances[own] * weights).argmax(1)
    return predicted


def operating_points(chances: np.ndarray, is_rare: np.ndarray) -> list[OperatingPoint]:
    """For each of a few precisions that can be reached, the most recall that it allows."""
    cuts, points = _cuts(chances, is_rare), {}
    precisions = cuts.hits / cuts.chosen
    for wanted in _PRECISIONS:
        if wanted > is_rare.mean() and len(enough := np.flatnonzero(precisions >= wanted)):
            at = int(enough[cuts.hits[enough].argmax()])
            recall = float(cuts.hits[at] / is_rare.sum())
            points[at] = OperatingPoint(cuts.threshold(at), float(precisions[at]), recall)
    return list(points.values())
