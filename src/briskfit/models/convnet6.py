"""The classic six-layer network for Fashion-MNIST."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from briskfit.models.dense import Dense
from briskfit.models.layers import Flatten, Halve
from briskfit.models.shapes import picture_shape


class FoldedPair(nn.Module):
    """A padded 1×1 convolution, then a 3×3 one, computed as a single convolution.

    Nothing stands between the two, so multiplying their weights gives the same function and the
    same gradients for a thirtieth of the work.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, width, 1, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    @property
    def weight(self) -> Tensor:
        """Its last input channel is for ones: they carry the first bias, which the zeros of the
        second padding must not have."""
        first = torch.cat([self.first.weight.flatten(1), self.first.bias[:, None]], dim=1)  # type: ignore[index]
        return torch.einsum("omhw,mi->oihw", self.second.weight, first)

    def forward(self, x: Tensor) -> Tensor:
        x = pad(x, (1, 1, 1, 1))
        x = torch.cat([x, torch.ones_like(x[:, :1])], dim=1)
        if self.second.weight.is_contiguous():  # where channels-last cannot be used
            return conv2d(x, self.weight.contiguous(), self.second.bias, padding=1)
        x = x.contiguous(memory_format=torch.channels_last)
        return conv2d(x, self.weight, self.second.bias, padding=1)


class ConvNet6(nn.Module):
    """Four convolutions and two dense layers: 4,458,826 parameters on Fashion-MNIST."""

    def __init__(
        self, input_shape: Sequence[int] = (1, 28, 28), num_classes: int = 10, dropout: float = 0.5
    ) -> None:
        channels, *sides = picture_shape("convnet6", input_shape)
        height, width = ((side + 2) // 2 // 2 + 1 for side in sides)
        super().__init__()
        self.arguments = {"dropout": dropout}
        self.layers = nn.Sequential(
            FoldedPair(channels, 64),
            *(Halve(), nn.BatchNorm2d(64), nn.ReLU(inplace=True)),
            *(nn.Conv2d(64, 128, 3, padding=1), nn.Conv2d(128, 128, 3, padding=1)),
            *(nn.MaxPool2d(2, padding=1), nn.BatchNorm2d(128), nn.ReLU(inplace=True)),
            *(Flatten(), Dense(128 * height * width, 512), nn.ReLU(), nn.Dropout(dropout)),
            Dense(512, num_classes),
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)
