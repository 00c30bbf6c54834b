"""The small convolutional network of the fast recipes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from briskfit.models.dense import Dense
from briskfit.models.layout import Flatten
from briskfit.models.shapes import check_sizes, picture_shape


def conv_block(inputs: int, outputs: int, pool: bool = False, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm, ReLU. Pooling comes first, so the other two see a quarter."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3 * stride, stride, padding=stride, bias=False),
        nn.MaxPool2d(2) if pool else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class ConvNet(nn.Module):
    """A 3×3 convolution for each of `channels`, then a dense layer of `hidden` units.

    The first `pools` convolutions halve the picture. With `strided_stem` the first does so as a
    6×6 convolution of stride 2, which is cheaper than pooling.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        num_classes: int,
        channels: Sequence[int] = (16, 32, 64),
        pools: int = 2,
        strided_stem: bool = False,
        hidden: int = 128,
    ) -> None:
        super().__init__()
        check_sizes("channels", channels, "[16,32]")
        check_sizes("hidden", [hidden], "128")
        self.arguments = {
            "channels": channels,
            "pools": pools,
            "strided_stem": strided_stem,
            "hidden": hidden,
        }
        pools = min(pools, len(channels))
        inputs, height, width = picture_shape("convnet", input_shape, least=2**pools)
        self.layers = nn.Sequential()
        for index, outputs in enumerate(channels):
            strided = strided_stem and index == 0 < pools
            pool = index < pools and not strided
            self.layers.append(conv_block(inputs, outputs, pool, stride=2 if strided else 1))
            inputs = outputs
        features = inputs * (height >> pools) * (width >> pools)
        self.layers.extend([Flatten(), Dense(features, hidden, bias=False)])
        self.layers.extend([nn.BatchNorm1d(hidden), nn.ReLU(), Dense(hidden, num_classes)])
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)
