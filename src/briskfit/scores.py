"""A score, and how far to trust it. `metrics` computes scores; reading them needs no torch."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from statistics import NormalDist, fmean, stdev
from typing import Any

import numpy as np

RARE_PR_AUC = "rare_pr_auc"
_Z = NormalDist().inv_cdf(0.975)


@dataclass
class RareClass:
    """How a class with few rows fared. `intervals` has one for each of the three measures."""

    position: int
    n: int
    recall: float
    precision: float | None
    pr_auc: float | None
    intervals: dict[str, list[float]]


@dataclass
class Score:
    """Of `n` rows, which groups and copies among them make worth `independent` separate ones."""

    accuracy: float
    balanced_accuracy: float
    loss: float | None
    interval: list[float]
    n: int
    independent: int | None = None
    spread: float | None = None
    f1: float | None = None
    roc_auc: float | None = None
    pr_auc: float | None = None
    rare: RareClass | None = None
    own: dict[str, float | None] = field(default_factory=dict)  # from the user's `metrics`

    def __getitem__(self, name: str) -> float | None:
        if name == RARE_PR_AUC:
            return self.rare.pr_auc if self.rare else None
        return self.own[name] if name in self.own else getattr(self, name)

    def yardstick(self, metric: str) -> str:
        """The measure by which a run that follows `metric` is held against its baselines."""
        return RARE_PR_AUC if self.rare else "accuracy" if self[metric] is None else metric

    def numbers(self, prefix: str) -> dict[str, float]:
        return {prefix + name: one for name, one in self.to_plain().items() if type(one) is float}

    def to_plain(self) -> dict[str, Any]:
        plain: dict[str, Any] = vars(self) | {"rare": self.rare and asdict(self.rare)}
        own = plain.pop("own")
        return plain | own

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Score":
        known = {name: plain[name] for name in plain.keys() & FIELDS}
        known["rare"] = plain.get("rare") and RareClass(**plain["rare"])
        known["accuracy"] = float(plain["accuracy"])
        return cls(**known, own={name: plain[name] for name in plain if name not in FIELDS})


FIELDS = frozenset(one.name for one in fields(Score))


def independent(groups: np.ndarray) -> int:
    """What rows in these groups are worth if each group stands or falls together: the number of
    groups, or fewer where a few large ones carry most rows (Kish's effective sample size)."""
    sizes = np.unique(groups, return_counts=True)[1]
    return round(len(groups) ** 2 / max(1, int(sizes @ sizes)))


def interval(share: float, n: int) -> list[float]:
    """Wilson's 95% interval for a share measured on `n` independent rows."""
    pull = _Z**2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = _Z * math.sqrt((share * (1 - share) + pull / 4) / n) / (1 + pull)
    return [max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))]


def pooled(scores: Sequence[Score]) -> Score:
    """The mean of several scores of the same rows, with the spread of their accuracy."""
    first, accuracies = scores[0], [one.accuracy for one in scores]

    def mean(name: str) -> Any:
        values: list[Any] = [one[name] for one in scores]
        return None if None in values else fmean(values)

    measures = ("accuracy", "balanced_accuracy", "loss", "f1", "roc_auc", "pr_auc")
    return Score(
        **{name: mean(name) for name in measures},
        interval=interval(fmean(accuracies), first.independent or first.n),
        n=first.n,
        independent=first.independent,
        spread=stdev(accuracies) if len(scores) > 1 else None,
        rare=_pooled_rare([one.rare for one in scores if one.rare]) if first.rare else None,
        own={name: mean(name) for name in first.own},
    )


def _pooled_rare(scores: Sequence[RareClass]) -> RareClass:
    means: dict[str, Any] = {}
    intervals = {}
    for name in ("recall", "precision", "pr_auc"):
        known = [one for one in scores if name in one.intervals]
        means[name] = fmean(getattr(one, name) for one in known) if known else None
        if known:
            intervals[name] = np.mean([one.intervals[name] for one in known], axis=0).tolist()
    return RareClass(scores[0].position, scores[0].n, **means, intervals=intervals)


def breakdown(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[Any]) -> dict[str, Any]:
    """The confusion matrix (a row for each true class) and the scores of each class."""
    count = len(classes)
    confusion = np.bincount(labels * count + predicted, minlength=count**2).reshape(count, count)
    totals = zip(confusion.diagonal(), confusion.sum(1), confusion.sum(0), classes, strict=True)
    return {
        "classes": list(classes),
        "confusion": confusion.tolist(),
        "per_class": [
            {
                "class": name,
                "n": int(true),
                "recall": float(hits / true) if true else None,
                "precision": float(hits / chosen) if chosen else None,
                "f1": float(2 * hits / (true + chosen)) if true + chosen else None,
            }
            for hits, true, chosen, name in totals
        ],
    }


def sign_test(ours: np.ndarray, theirs: np.ndarray, groups: np.ndarray) -> float:
    """McNemar's exact p-value for two classifiers' hits on the same rows. A group counts once,
    for whichever got more of it right."""
    from scipy.special import bdtr

    lead = np.bincount(np.unique(groups, return_inverse=True)[1], ours.astype(int) - theirs)
    wins, losses = int((lead > 0).sum()), int((lead < 0).sum())
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
