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


def _orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Newton-Schulz steps, which move every singular value towards 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T, dtype).T
    a, b, c = _QUINTIC
    x = (matrix / (matrix.norm() + 1e-7)).to(dtype)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrix.dtype)


class Muon(torch.optim.AdamW):
    """The first and last layers, biases and norms go to AdamW, at `adamw_share` of the rate and a
    weight decay of at most 0.01. Of only two layers, Muon takes the first.

    `layers` chooses otherwise: the start and end of a slice of the weights with two axes or more.
    With `bfloat16` the orthogonalisation, which is rough anyway, computes in that.
    """

    def __init__(
        self,
        params: Iterable[nn.Parameter],
        lr: float = 0.02,
        momentum: float = 0.85,
        weight_decay: float = 0.05,
        adamw_share: float = 0.5,
        layers: Sequence[int] | None = None,
        bfloat16: bool = False,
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
        self.param_groups[0]["bfloat16"] = bfloat16

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        gradients = {}
        with torch.no_grad():
            for group in (group for group in self.param_groups if "momentum" in group):
                for weight in (one for one in group["params"] if one.grad is not None):
                    self._update(weight, weight.grad, group)
                    gradients[weight], weight.grad = weight.grad, None  # so AdamW passes it over
        super().step()
        for weight, gradient in gradients.items():  # a callback may look at it
            weight.grad = gradient
        return loss

    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[weight]
        if not state:
            state.update(step=torch.zeros(()), velocity=torch.zeros_like(weight))
        velocity = state["velocity"].lerp_(gradient, 1 - group["momentum"])
        direction = gradient.lerp(velocity, group["momentum"]).flatten(1)
        direction = _orthogonalised(
            direction, torch.bfloat16 if group.get("bfloat16") else weight.dtype
        )
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.sub_(direction.mul_(group["lr"]).reshape(weight.shape))
