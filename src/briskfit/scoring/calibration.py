"""The temperature and the decision rule, both fitted on rows that their members did not see."""

import numpy as np
from torch import Tensor

from briskfit.inference.outputs import calibrated, threshold_weights
from briskfit.metrics import score

_PRIOR = 0.25  # the deviation of the log temperature that is expected before any row is seen
_MOST_VALUES = 200_000


def fit_temperature(chances: Tensor, labels: np.ndarray, smoothing: float, rows: int) -> float:
    """The most probable one. Few independent `rows` leave it near 1."""
    step = chances.numel() // _MOST_VALUES + 1
    # No row may count as impossible: one wrong label would outweigh all the others.
    logs = np.log(calibrated(chances[::step].double(), smoothing, 1).numpy().clip(1e-9))
    own = logs[np.arange(len(logs)), labels[::step]].mean()
    sharpness = 1.0  # 1 / temperature, in which the loss is convex
    for _ in range(8):  # Newton's method
        weights = np.exp(sharpness * logs)
        weights /= weights.sum(1, keepdims=True)
        mean = (weights * logs).sum(1)
        slope = rows * (mean.mean() - own) + np.log(sharpness) / (sharpness * _PRIOR**2)
        curvature = (
            rows * ((weights * logs**2).sum(1) - mean**2).mean() + (sharpness * _PRIOR) ** -2
        )
        sharpness = float(np.clip(sharpness - slope / curvature, sharpness / 2, sharpness * 2))
    return 1 / sharpness


def fit_decision(chances: np.ndarray, labels: np.ndarray, rare: int, metric: str) -> list[float]:
    """Weights for the classes under which `metric`, balanced accuracy or F1, is best."""
    if chances.shape[1] == 2:
        return threshold_weights(_best_threshold(chances[:, rare], labels == rare, metric), rare)

    # A weight for each class would fit the noise. They are one power of the classes' shares.
    shares = np.bincount(labels, minlength=chances.shape[1]).clip(1) / len(labels)
    candidates = [shares**-power for power in np.linspace(0, 1.5, 13)]
    found = [
        score(chances, (chances * weights).argmax(1), labels, rare, ranks=False)[metric] or 0
        for weights in candidates
    ]
    return candidates[int(np.argmax(found))].tolist()


def _best_threshold(chances: np.ndarray, is_rare: np.ndarray, metric: str) -> float:
    """Between two rows' chances. Of equally good ones, the nearest to a half."""
    order = np.argsort(-chances, kind="stable")
    chances, hits = chances[order].astype(float), is_rare[order].cumsum()
    chosen, actual = np.arange(1, len(order) + 1), hits[-1]
    if metric == "f1":
        gains = hits / (chosen + actual)
    else:
        gains = hits / max(actual, 1) - (chosen - hits) / max(len(order) - actual, 1)
    cuts = np.flatnonzero(chances[:-1] > chances[1:])
    if not (actual and len(cuts)):
        return 0.5
    best = cuts[gains[cuts] >= gains[cuts].max() - 1e-12]
    thresholds = (chances[best] + chances[best + 1]) / 2
    return float(thresholds[np.abs(thresholds - 0.5).argmin()])
