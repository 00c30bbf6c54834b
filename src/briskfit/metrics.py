"""Every score, on torchmetrics: running ones while training, and those of held-out rows."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed
from torchmetrics import Metric
from torchmetrics.functional import classification

from briskfit.scores import RareClass, Score, independent, interval

_RARE = 0.25  # of the rows of an average other class: of two classes, a fifth of all rows
_FEW_CLASSES = 10


class Tally(Metric):
    """Running accuracy and loss of each member. Rows with a negative label only pad a batch.

    Its state stays in one place, so that a CUDA graph can add to it.
    """

    full_state_update = False
    sums: Tensor  # rows, hits and loss × members

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False, compute_with_cache=False)
        self.add_state("sums", torch.zeros(3, 1), dist_reduce_fx="sum")

    def update(self, outputs: Tensor, labels: Tensor, losses: Tensor) -> None:
        """[members ×] rows × classes, and twice [members ×] rows."""
        real = labels >= 0
        hits = outputs.argmax(-1) == labels
        sums = torch.stack([real, hits, losses.masked_fill(~real, 0)]).sum(-1).view(3, -1)
        # Every process holds the whole sum, so the one that saves a checkpoint has it.
        if distributed.is_available() and distributed.is_initialized():
            distributed.all_reduce(sums)
        if self.sums.shape == sums.shape and self.sums.is_inference() == sums.is_inference():
            self.sums.add_(sums)
        else:
            self.sums = self.sums + sums

    def compute(self) -> dict[str, np.ndarray]:
        rows, hits, loss = self.sums.cpu().double().numpy()
        return {"accuracy": hits / rows, "loss": loss / rows} if rows.any() else {}

    def reset(self) -> None:
        with torch.inference_mode(self.sums.is_inference()):
            self.sums.zero_()

    def take(self) -> dict[str, np.ndarray]:
        """The scores since the last call, if there were any rows."""
        scores = Tally.compute(self)  # unwrapped: it would warn of updates that a graph replayed
        self.reset()
        return scores


def rarest(labels: np.ndarray, classes: int) -> int:
    """The class with the fewest rows, but some; of equals, the last."""
    counts = np.bincount(labels, minlength=classes)[:classes]
    return int(np.flatnonzero(counts == counts[counts > 0].min(initial=len(labels)))[-1])


def score(
    chances: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    rare: int,
    groups: np.ndarray | None = None,
    ranks: bool = True,
) -> Score:
    """F1 and the areas are those of class `rare` if there are two, and else the mean over the
    classes that occur. Without `ranks` the areas, which need sorting, are left out.

    A label past the last column of `chances` is a class that the model does not have.
    """
    rows, classes = chances.shape
    hits, false, _, _, actual = (
        classification.multiclass_stat_scores(
            torch.from_numpy(predicted),
            torch.from_numpy(labels),
            max(classes, int(labels.max()) + 1),
            average=None,
            validate_args=False,
        )
        .numpy()
        .T
    )
    occurs, involved = actual > 0, actual + hits + false
    f1 = 2 * hits / involved.clip(1)
    given = chances[np.arange(rows), labels % classes] * (labels < classes)
    accuracy, worth = float(hits.sum() / rows), rows if groups is None else independent(groups)
    found = Score(
        accuracy,
        balanced_accuracy=float((hits[occurs] / actual[occurs]).mean()),
        loss=float(-np.log(given.clip(1e-30), dtype=np.float64).mean()),
        interval=interval(accuracy, worth),
        n=rows,
        independent=worth,
        f1=float(f1[rare] if classes == 2 else f1[involved > 0].mean()),
    )
    ranked = [at for at in ([rare] if classes == 2 else range(classes)) if 0 < actual[at] < rows]
    if not (ranks and ranked):
        return found

    areas = {at: _areas(chances[:, at], labels == at) for at in ranked}
    found.roc_auc, found.pr_auc = np.mean(list(areas.values()), axis=0).tolist()
    if rare in areas and _is_rare(actual[occurs], actual[rare]):
        recall, chosen = float(hits[rare] / actual[rare]), int(hits[rare] + false[rare])
        precision = float(hits[rare] / chosen) if chosen else None
        units = np.arange(rows) if groups is None else groups
        true, said = (independent(units[part == rare]) for part in (labels, predicted))
        intervals = {"recall": interval(recall, true), "pr_auc": interval(areas[rare][1], true)}
        intervals |= {} if precision is None else {"precision": interval(precision, said)}
        found.rare = RareClass(
            rare, int(actual[rare]), recall, precision, areas[rare][1], intervals
        )
    return found


def _is_rare(counts: np.ndarray, own: int) -> bool:
    """Whether accuracy would hide a class of `own` rows. Among many classes some are always
    small, so there it takes one class that has nearly all rows."""
    if len(counts) > _FEW_CLASSES:
        return bool(counts.sum() - counts.max() <= _RARE * counts.max())
    return bool(own <= _RARE * (counts.sum() - own) / (len(counts) - 1))


def _areas(chances: np.ndarray, is_class: np.ndarray) -> tuple[float, float]:
    """Under the ROC curve, and under the curve of precision against recall (average precision)."""
    pair = torch.tensor(chances), torch.tensor(is_class, dtype=torch.int64)
    return (
        float(classification.binary_auroc(*pair, validate_args=False)),
        float(classification.binary_average_precision(*pair, validate_args=False)),
    )


def own_scores(
    metrics: Mapping[str, Metric], chances: np.ndarray, labels: np.ndarray
) -> dict[str, Any]:
    """A user's metrics get probabilities; a binary one gets those of the second class."""
    known = labels < chances.shape[1]
    found = {}
    for name, original in metrics.items():
        metric = original.clone().cpu()
        is_binary = any(kind.__name__.startswith("Binary") for kind in type(metric).__mro__)
        given = torch.tensor(chances[known, 1] if is_binary else chances[known])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes without rows
            metric.update(given, torch.tensor(labels[known]))
            value = float(type(metric).compute(metric))  # unwrapped: this process has every row
        found[name] = value if math.isfinite(value) else None
    return found
