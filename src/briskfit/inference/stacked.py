"""A table's members as one module, for a few rows and for export, where each call costs most."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.inference.ensemble import Ensemble
from briskfit.models.mixture import Mixture
from briskfit.models.mlp import MLP
from briskfit.models.stack import stack

FEW_ROWS = 32
_MOST_PARAMETERS = 50_000_000  # the stack is a second copy of them


def can_stack(ensemble: Ensemble) -> bool:
    return (
        bool(ensemble.blueprint.schema.columns)
        and len(ensemble.members) > 1
        and all(type(member.network) in (MLP, Mixture) for member in ensemble.members)
        and sum(one.numel() for one in ensemble.parameters()) <= _MOST_PARAMETERS
    )


class Stacked(nn.Module):
    """Gives what the ensemble does, in one pass for each architecture among the members."""

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.combined = ensemble.combined
        members: list[Any] = list(ensemble.members)
        alike: dict[str, list[int]] = {}
        for at, member in enumerate(members):
            shapes = [tensor.shape for tensor in member.state_dict().values()]
            form = (member.network.arguments, member.preprocessing.normalize, shapes)
            alike.setdefault(repr(form), []).append(at)
        self.counts = [len(ats) for ats in alike.values()]
        self.stacks = nn.ModuleList(stack([members[at] for at in ats]) for ats in alike.values())

    def forward(self, x: Tensor) -> Tensor:
        parts = [
            module(x.expand(count, -1, -1)) if count > 1 else module(x)[None]
            for count, module in zip(self.counts, self.stacks, strict=True)
        ]
        return self.combined(torch.cat(parts))

    @torch.inference_mode()
    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        with torch.autocast("cpu", enabled=False):
            return self(torch.from_numpy(inputs)).numpy()
