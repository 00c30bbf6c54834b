"""A pretrained network from timm under a new head."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from briskfit.errors import UserError
from briskfit.models.dense import Dense
from briskfit.models.mlp import MLP
from briskfit.models.weights import create, weights_config

DEFAULT = "convnext_tiny.fb_in22k"


class Pretrained(nn.Module):
    """Takes pictures in [0, 1]. The head trains, and so do the last `stages` of the network.

    `name` is one of timm's. `weights` is true to download its own, a file, or false for none.
    The network sees the middle `crop` of each picture, `size` pixels wide; both default to what
    the weights were made for. `hidden` and `dropout` shape the head.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        num_classes: int,
        name: str = DEFAULT,
        weights: bool | str = True,
        size: int | None = None,
        crop: float | None = None,
        stages: int | str = 0,
        hidden: Sequence[int] = (),
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.trunk = Trunk(name, weights, size, crop)
        self.trunk.thaw(stages)
        self.scaling = Scaling(self.trunk.width)
        self.head = MLP(self.trunk.width, num_classes, hidden, input_dropout=dropout)
        self.arguments = {  # for the model file
            **self.trunk.arguments,
            **{"weights": False, "stages": stages, "hidden": hidden, "dropout": dropout},
        }

    def take_over(self, trunk: nn.Module, scaling: nn.Module, head: nn.Module) -> None:
        """Start from parts that were fitted apart."""
        for own, fitted in (self.trunk, trunk), (self.scaling, scaling), (self.head, head):
            own.load_state_dict(fitted.state_dict())

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.scaling(self.trunk(x)))


class Trunk(nn.Module):
    """Pictures in [0, 1] to the network's pooled features. It starts frozen."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, name: str, weights: bool | str, size: int | None = None, crop: float | None = None
    ) -> None:
        super().__init__()
        config = weights_config(name)
        self.size, crop = size or config.input_size[-1], crop or config.crop_pct
        self.side = math.floor(self.size / crop)  # of a picture, before the crop
        self.arguments: dict[str, Any] = {"name": name, "size": self.size, "crop": crop}
        network: Any = create(name, weights, self.size)
        self.width: int = getattr(network, "head_hidden_size", network.num_features)
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = _Tokenwise
        self.network = network.requires_grad_(False).to(memory_format=torch.channels_last)
        self.register_buffer("mean", torch.tensor(config.mean).view(-1, 1, 1))
        self.register_buffer("deviation", torch.tensor(config.std).view(-1, 1, 1))
        self.eval()

    def thaw(self, stages: int | str) -> None:
        """Let the last stages train, by timm's own division of the network."""
        from timm.models import group_parameters

        if stages != "all" and not (type(stages) is int and stages >= 0):
            raise UserError(f"model.stages={stages}: it must be a whole number from 0, or all.")
        if not stages:
            return
        matcher = self.network.group_matcher(coarse=True)
        groups = group_parameters(self.network, matcher, return_values=True)
        ordered = [groups[number] for number in sorted(groups)]
        # What follows the last stage, such as a norm, may be a small group of its own.
        sizes = [sum(one.numel() for one in group) for group in ordered]
        trailing = len(sizes) > 1 and sizes[-1] < sizes[-2] / 100
        for group in ordered if isinstance(stages, str) else ordered[-stages - trailing :]:
            for parameter in group:
                parameter.requires_grad_()

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps the statistics that it came with: a few photos would spoil them."""
        return super().train(False)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != (self.side, self.side):
            x = interpolate(x, (self.side, self.side), mode="bilinear")
        middle = slice(start := round((self.side - self.size) / 2), start + self.size)
        x = (x[..., middle, middle] - self.mean) / self.deviation  # grey becomes colour here
        x = x.to(next(self.parameters()).dtype, memory_format=torch.channels_last)
        return self.network(x).float()


class Scaling(nn.Module):
    """Centres features, and brings them to deviation 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int, normalize: bool = True) -> None:
        super().__init__()
        self.output_shape: tuple[int, ...] = (width,)
        self.normalize = normalize
        self.register_buffer("mean", torch.zeros(1, width))
        self.register_buffer("deviation", torch.ones(1, width))

    def fit(self, inputs: np.ndarray, rows: np.ndarray) -> None:
        if self.normalize:
            variance, self.mean = torch.var_mean(torch.from_numpy(inputs[rows]), 0, keepdim=True)
            # A feature that hardly ever fires must not be blown up.
            self.deviation = (variance + variance.mean()).div(2).sqrt().clamp(min=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.deviation


class _Tokenwise(Dense):
    """`Dense` takes its quick way only for a matrix."""

    def forward(self, x: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return nn.Linear.forward(self, x)
        return super().forward(x.reshape(-1, x.shape[-1])).view(*x.shape[:-1], -1)
