"""The scores of a pass over validation or test rows, while training."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torchmetrics import Metric

from briskfit.inference.outputs import probabilities
from briskfit.metrics import Tally, own_scores, rarest, score
from briskfit.settings import Loss, MetricName


class EpochScores(nn.Module):
    """Accuracy and loss are running sums. Any other score needs the outputs, which are kept."""

    def __init__(self, metric: MetricName, own: Mapping[str, Metric], loss: Loss) -> None:
        super().__init__()
        self.tally, self.own, self.loss = Tally(), dict(own), loss
        self.ours = [metric] if metric not in ("accuracy", "loss", *own) else []
        self.kept: list[tuple[Tensor, Tensor]] = []

    def update(self, outputs: Tensor, labels: Tensor, losses: Tensor) -> None:
        self.tally.update(outputs, labels, losses)
        if self.ours or self.own:  # members × rows [× classes]
            chances = probabilities(outputs, self.loss).reshape(-1, *outputs.shape[-2:])
            self.kept.append((chances.cpu(), torch.atleast_2d(labels).cpu()))

    def take(self) -> dict[str, np.ndarray]:
        """A value for each member, under each name."""
        scores, shares, self.kept = self.tally.take(), [self.kept], []
        if not shares[0]:
            return scores
        if distributed.is_available() and distributed.is_initialized():
            shares *= distributed.get_world_size()
            distributed.all_gather_object(shares, shares[0])
        batches = [batch for share in shares for batch in share]
        chances, labels = (torch.cat(part, 1).numpy() for part in zip(*batches, strict=True))
        members = [
            self._score(c[own >= 0], own[own >= 0]) for c, own in zip(chances, labels, strict=True)
        ]
        return scores | {
            name: np.array([one[name] for one in members], float) for name in members[0]
        }

    def _score(self, chances: np.ndarray, labels: np.ndarray) -> dict[str, float | None]:
        found = own_scores(self.own, chances, labels)
        for name in self.ours:
            found[name] = score(
                chances, chances.argmax(1), labels, rarest(labels, chances.shape[1])
            )[name]
        return found
