"""Whether two classifiers differ on the same rows by more than chance, on any metric.

Accuracy is a mean over rows, so its rows can be paired. Any other metric is made one too: a row's
value is the metric plus the rate at which more of that row would move it (the jackknife's
pseudo-value). For ROC-AUC that gives DeLong's test. Needs no torch.
"""

import math

import numpy as np


def row_values(
    metric: str, chances: np.ndarray, predicted: np.ndarray, labels: np.ndarray, classes: list[int]
) -> np.ndarray:
    """A number for each row, whose mean is `metric`. F1 and the areas are means over `classes`."""
    if metric == "accuracy":
        return (predicted == labels).astype(float)
    if metric == "loss":
        known = labels < chances.shape[1]
        given = chances[np.arange(len(labels)), labels * known] * known
        return -np.log(given.clip(1e-30), dtype=float)
    if metric == "balanced_accuracy":
        parts = (_recall(predicted == at, labels == at) for at in np.unique(labels))
    elif metric == "f1":
        involved = np.intersect1d(classes, np.union1d(labels, predicted))
        parts = (_f1(predicted == at, labels == at) for at in involved)
    else:
        area = _roc_auc if metric == "roc_auc" else _pr_auc
        ranked = [at for at in classes if 0 < (labels == at).sum() < len(labels)]
        parts = (area(chances[:, at], labels == at) for at in ranked)
    total, count = np.zeros(len(labels)), 0
    for value, rates in parts:
        total, count = total + value + len(labels) * rates, count + 1
    return total / max(count, 1)


def scored_classes(classes: int, rare: int) -> list[int]:
    """Those whose F1 and areas make up a `Score`'s."""
    return [rare] if classes == 2 else list(range(classes))


def _recall(said: np.ndarray, true: np.ndarray) -> tuple[float, np.ndarray]:
    recall = said[true].mean()
    return recall, true * (said - recall) / true.sum()


def _f1(said: np.ndarray, true: np.ndarray) -> tuple[float, np.ndarray]:
    hits, involved = 2.0 * (said & true), said.astype(float) + true
    f1 = hits.sum() / involved.sum()
    return f1, (hits - f1 * involved) / involved.sum()


def _levels(chances: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's place among the distinct chances, highest first, and the true and the other rows
    in each place."""
    level = np.unique(-chances, return_inverse=True)[1]
    return level, np.bincount(level, true), np.bincount(level, ~true)


def _roc_auc(chances: np.ndarray, true: np.ndarray) -> tuple[float, np.ndarray]:
    level, ours, others = _levels(chances, true)
    beaten = 1 - (others.cumsum() - others / 2) / others.sum()
    beating = (ours.cumsum() - ours / 2) / ours.sum()
    area = ours @ beaten / ours.sum()
    return area, np.where(
        true, (beaten[level] - area) / ours.sum(), (beating[level] - area) / others.sum()
    )


def _pr_auc(chances: np.ndarray, true: np.ndarray) -> tuple[float, np.ndarray]:
    level, ours, others = _levels(chances, true)
    chosen = (ours + others).cumsum()
    precision = ours.cumsum() / chosen
    area = ours @ precision / ours.sum()
    # A row changes the precision at each true row from its own place down.
    lift, drag = ((ours * one / chosen)[::-1].cumsum()[::-1] for one in (1 - precision, precision))
    return area, np.where(true, (precision - area + lift)[level], -drag[level]) / ours.sum()


def paired_test(
    gaps: np.ndarray, groups: np.ndarray, telling: np.ndarray, more_variance: float = 0
) -> float | None:
    """The two-sided p-value of the mean of the rows' `gaps`, where a group counts once.

    `telling` marks the rows that the metric hangs on. A few of them earn few degrees of freedom.
    """
    freedom = len(np.unique(groups[telling])) - 1
    if freedom < 1:
        return None
    variance = variance_of_mean(gaps, groups) * (freedom + 1) / freedom
    return t_test(gaps.mean(), variance + more_variance, freedom)


def variance_of_mean(values: np.ndarray, groups: np.ndarray) -> float:
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    return float(sums @ sums) / len(values) ** 2


def telling_rows(metric: str, labels: np.ndarray) -> np.ndarray:
    """All rows, or for a metric that weighs classes alike, those outside the largest class."""
    if metric in ("accuracy", "loss"):
        return np.ones(len(labels), bool)
    return labels != np.bincount(labels).argmax()


def t_test(mean: float, variance: float, freedom: int) -> float:
    from scipy.special import stdtr

    if variance <= 1e-24:
        return float(abs(mean) < 1e-12)
    return 2 * float(stdtr(freedom, -abs(mean) / math.sqrt(variance)))
