"""Muon (Keller Jordan and others, 2024) for hidden weights, with AdamW for the rest.

`torch.optim.Muon` takes no convolutions, and leaves the other parameters to a second optimizer.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from briskfit.errors import UserError

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 3


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which move every singular value towards 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.AdamW):
    """The first and last layers, biases and norms go to AdamW, at `adamw_share` of the rate and a
    weight decay of at most 0.01. Of only two layers, Muon takes the first.

    `layers` chooses otherwise: the start and end of a slice of the weights with two axes or more.
    """

    def __init__(
        self,
        params: Iterable[nn.Parameter],
        lr: float = 0.02,
        momentum: float = 0.85,
        weight_decay: float = 0.05,
        adamw_share: float = 0.5,
        layers: Sequence[int] | None = None,
    ) -> None:
        parameters = list(params)
        weights = [parameter for parameter in parameters if parameter.ndim > 1]
        matrices = [weight for weight in weights if len(weight) > 1]  # one row is no layer
        hidden = weights[slice(*layers)] if layers else matrices[1:-1] or matrices[:-1]
        if not (hidden or layers):
            raise UserError("optimizer=muon needs a hidden layer. Use optimizer=adamw.")
        others = [one for one in parameters if not any(one is weight for weight in hidden)]
        groups: list[dict[str, Any]] = [
            {"params": hidden, "lr": lr, "momentum": momentum, "weight_decay": weight_decay},
            {"params": others, "lr": lr * adamw_share, "weight_decay": min(weight_decay, 0.01)},
        ]
        super().__init__(groups, betas=(momentum, 0.95), fused=True)

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        hidden = (group for group in self.param_groups if "momentum" in group)
        with torch.no_grad():
            for group, weight in (
                (g, one) for g in hidden for one in g["params"] if one.grad is not None
            ):
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), velocity=torch.zeros_like(weight))
                velocity = state["velocity"].lerp_(weight.grad, 1 - group["momentum"])
                direction = weight.grad.lerp(velocity, group["momentum"]).flatten(1)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(_orthogonalised(direction).reshape(weight.shape) * group["lr"])
                weight.grad = None  # so that AdamW passes it over
        super().step()
        return loss
