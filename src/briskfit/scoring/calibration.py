"""What makes a model as sure as it is right: the smoothing to undo, and a temperature."""

import numpy as np
from torch import Tensor

from briskfit.inference.outputs import calibrated

_PRIOR = 0.25  # the deviation of the log temperature that is expected before any row is seen
_DEVIATIONS = 4
_MOST_VALUES = 200_000
_ROWS_A_MISTAKE_IS_WORTH = 100
_TRUST_IN_TRAINING_ROWS = 2 / 3


def fit_calibration(
    chances: Tensor, labels: np.ndarray, smoothing: float, rows: int
) -> tuple[float, float]:
    """The smoothing to undo, and the temperature, from validation rows worth `rows`.

    Smoothing may be all that keeps an overfitted network modest. So it is undone only as far as
    it stands out from the doubt about the accuracy, and not at all if the rows speak against it.
    """
    if not smoothing:
        return 0.0, fit_temperature(chances, labels, 0, rows)
    wrong = ((chances.argmax(1).numpy() != labels).mean() * rows + 0.5) / (rows + 1)
    doubt = _DEVIATIONS**2 * wrong * (1 - wrong) / rows
    amounts = (float(smoothing**3 / (smoothing**2 + doubt)), 0.0)
    fits = [(one, fit_temperature(chances, labels, one, rows)) for one in amounts]

    def loss(fit: tuple[float, float]) -> float:
        given = calibrated(chances, *fit).numpy()[np.arange(len(labels)), labels]
        return float(-np.log(given.clip(1e-9)).mean())

    return min(fits, key=loss)


def fit_temperature(chances: Tensor, labels: np.ndarray, smoothing: float, rows: int) -> float:
    """The most probable one. Few independent `rows` leave it near 1."""
    step = chances.numel() // _MOST_VALUES + 1
    # Thinned in the order of the labels, so that no rhythm in the rows can drop a class.
    kept = labels.argsort(kind="stable")[::step]
    # No row may count as impossible: one wrong label would outweigh all the others.
    logs = np.log(calibrated(chances[kept].double(), smoothing, 1).numpy().clip(1e-9))
    own = logs[np.arange(len(logs)), labels[kept]].mean()
    sharpness = 1.0  # 1 / temperature, in which the loss is convex
    for _ in range(8):  # Newton's method
        weights = np.exp(sharpness * (logs - logs.max(1, keepdims=True)))
        weights /= weights.sum(1, keepdims=True)
        mean = (weights * logs).sum(1)
        slope = rows * (mean.mean() - own) + np.log(sharpness) / (sharpness * _PRIOR**2)
        curvature = (
            rows * ((weights * logs**2).sum(1) - mean**2).mean() + (sharpness * _PRIOR) ** -2
        )
        sharpness = float(np.clip(sharpness - slope / curvature, sharpness / 2, sharpness * 2))
    return 1 / sharpness


def guess_temperature(chances: Tensor, labels: np.ndarray, smoothing: float) -> float:
    """From training rows, for want of others. They make a network look better than it is, so it
    goes only part of the way, and nowhere if the network has them all by heart."""
    mistakes = int((chances.argmax(1).numpy() != labels).sum())
    rows = min(len(labels), _ROWS_A_MISTAKE_IS_WORTH * mistakes)
    return fit_temperature(chances, labels, smoothing, rows) ** _TRUST_IN_TRAINING_ROWS
