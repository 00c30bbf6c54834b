"""Several MLPs that train side by side, and are then mixed as the validation rows advise."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from briskfit.models.mlp import MLP


class Waves(nn.Module):
    """Adds cosines of the first `numbers` features, with learnt frequencies and phases. They let a
    network draw a sharp threshold in one column, as a tree does."""

    def __init__(self, numbers: int, waves: int) -> None:
        super().__init__()
        self.turns = nn.Parameter(torch.randn(1, waves, numbers))
        self.phase = nn.Parameter(torch.rand(1, waves, numbers) * math.tau)

    def forward(self, x: Tensor) -> Tensor:  # [members ×] rows × features
        angles = torch.addcmul(
            self.phase, x[..., None, : self.turns.shape[-1]], self.turns * math.tau
        )
        return torch.cat([x, angles.cos().flatten(-2)], dim=-1)


class Variant(nn.Module):
    """An MLP on a table's features: first its `numbers`, then their `bins`, then all others.

    It sees the bins only if `binned`. `sparsity` is the weight of a penalty on its feature scales,
    and `decay` its share of the optimizer's weight decay.
    """

    def __init__(
        self,
        features: int,
        num_classes: int,
        numbers: int,
        bins: int,
        binned: bool = False,
        waves: int = 0,
        sparsity: float = 0.0,
        decay: float = 1.0,
        **mlp: Any,
    ) -> None:
        super().__init__()
        self.sparsity, self.decay = sparsity, decay
        self.skipped = range(numbers, numbers * (1 if binned else 1 + bins))
        self.waves = Waves(numbers, waves) if numbers and waves else nn.Identity()
        self.mlp = MLP(features - len(self.skipped) + numbers * waves, num_classes, **mlp)

    def forward(self, x: Tensor) -> Tensor:
        if self.skipped:
            x = torch.cat([x[..., : self.skipped.start], x[..., self.skipped.stop :]], dim=-1)
        return self.mlp(self.waves(x))


class Mixture(nn.Module):
    """Each of `variants` has the arguments of a `Variant`; those of `shared` that are not None
    hold for all. Each variant learns by its own loss, so none leans on another.

    The output is the logarithm of their probabilities' mean under `weights` or, without `softmax`,
    the mean of their outputs.
    """

    weights: Tensor

    def __init__(
        self,
        input_shape: Sequence[int],
        num_classes: int,
        variants: Mapping[str, Mapping[str, Any]],
        numbers: int = 0,
        bins: int = 0,
        softmax: bool = True,
        **shared: Any,
    ) -> None:
        super().__init__()
        self.arguments = {
            "variants": variants,
            "numbers": numbers,
            "bins": bins,
            "softmax": softmax,
            **shared,
        }
        self.axes, self.softmax = len(input_shape), softmax
        given = {name: value for name, value in shared.items() if value is not None}
        self.variants = nn.ModuleDict(
            {
                name: Variant(
                    math.prod(input_shape), num_classes, numbers, bins, **{**own, **given}
                )
                for name, own in variants.items()
            }
        )
        self.register_buffer("weights", torch.full((len(variants),), 1 / len(variants)))

    def each(self, x: Tensor) -> Tensor:
        """[members ×] variants × rows × classes"""
        x = x.flatten(-self.axes)
        return torch.stack([variant(x) for variant in self.variants.values()], dim=-3)

    def forward(self, x: Tensor) -> Tensor:
        outputs, weights = self.each(x), self.weights[..., None, None]
        if self.softmax:
            return (outputs.log_softmax(-1) + weights.log()).logsumexp(-3)
        return (outputs * weights).sum(-3)

    def penalty(self) -> Tensor | int:
        """It mutes the columns that a variant can do without."""
        variants: Any = self.variants.values()
        sparse = (one for one in variants if one.sparsity and one.mlp.pace)
        return sum(one.mlp.scales.abs().sum() * (one.sparsity * one.mlp.pace) for one in sparse)
