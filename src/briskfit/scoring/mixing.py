"""The weights of a mixture's variants, from the rows that they did not train on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from briskfit.data.batches import rows_at_once
from briskfit.data.dataset import Dataset
from briskfit.data.splits import Split
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.outputs import probabilities
from briskfit.models.mixture import Mixture

_MOST_ROWS = 5_000  # of a member


def fit_mixtures(ensemble: Ensemble, dataset: Dataset, splits: Sequence[Split]) -> None:
    """A member's weights come from the other members' validation rows where they have any, so
    that its own still score it fairly."""
    members: Any = ensemble.members
    if not (isinstance(members[0].network, Mixture) and len(splits[0].val) and dataset.inputs.size):
        return
    rows = [split.val[:: len(split.val) // _MOST_ROWS + 1] for split in splits]
    given = np.concatenate(
        [
            _chance_of_truth(one, dataset, own, ensemble)
            for one, own in zip(members, rows, strict=True)
        ],
        1,
    )
    judged = np.concatenate(rows)
    for member, split in zip(members, splits, strict=True):
        others = ~np.isin(judged, split.val)
        chosen = given[:, others] if others.any() else given
        member.network.weights.copy_(torch.from_numpy(likeliest_weights(chosen)))


@torch.no_grad()
def _chance_of_truth(
    member: Any, dataset: Dataset, rows: np.ndarray, ensemble: Ensemble
) -> np.ndarray:
    """variants × rows"""
    inputs, device = torch.from_numpy(dataset.inputs[rows]), member.network.weights.device
    batches = inputs.split(rows_at_once(inputs, device))
    outputs = torch.cat(
        [member.network.each(member.preprocessing(one.to(device))) for one in batches], 1
    )
    chances = probabilities(outputs, ensemble.blueprint.loss).cpu().numpy()
    return chances[:, np.arange(len(rows)), dataset.labels[rows]]


def likeliest_weights(given: np.ndarray) -> np.ndarray:
    """By expectation-maximisation, from variants × rows of the chance given to the true class.
    Each variant starts with one row to its credit, so few rows leave the weights near equal."""
    given, weights = np.nan_to_num(given).clip(1e-6), np.ones(len(given), np.float32)
    for _ in range(40):
        weights = weights * (given @ (1 / (weights @ given))) + 1
    return weights / weights.sum()
