"""The small convolutional network of the fast recipes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from briskfit.errors import UserError
from briskfit.models.dense import Dense
from briskfit.models.layers import Flatten, Halve
from briskfit.models.shapes import check_sizes, picture_shape


def conv_block(
    inputs: int, outputs: int, pool: bool = False, stride: int = 1, padded: bool = True
) -> nn.Sequential:
    """Convolution, batch norm, ReLU. Pooling comes first, so the other two see a quarter."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3 * stride, stride, padding=stride * padded, bias=False),
        Halve() if pool else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class ConvNet(nn.Module):
    """A 3×3 convolution for each of `channels`, then a dense layer of `hidden` units.

    The first `pools` convolutions halve the picture. With `strided_stem` the first does so as a
    6×6 convolution of stride 2, which is cheaper than pooling. Unless `padded`, each convolution
    takes a pixel off every side, which costs little where the rim is empty.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        num_classes: int,
        channels: Sequence[int] = (16, 32, 64),
        pools: int = 2,
        strided_stem: bool = False,
        hidden: int = 128,
        padded: bool = True,
    ) -> None:
        super().__init__()
        check_sizes("channels", channels, "[16,32]")
        check_sizes("hidden", [hidden], "128")
        self.arguments = {
            "channels": channels,
            "pools": pools,
            "strided_stem": strided_stem,
            "hidden": hidden,
            "padded": padded,
        }
        inputs, *sides = picture_shape("convnet", input_shape, least=2 ** min(pools, len(channels)))
        self.layers = nn.Sequential()
        for index, outputs in enumerate(channels):
            stride = 2 if strided_stem and index == 0 < pools else 1
            pool = index < pools and stride == 1
            self.layers.append(conv_block(inputs, outputs, pool, stride, padded))
            inputs, sides = outputs, [(side // stride - 2 * (not padded)) >> pool for side in sides]
        if min(sides) < 1:
            raise UserError("These layers leave nothing of the picture. Use model.padded=true.")
        features = inputs * sides[0] * sides[1]
        self.layers.extend([Flatten(), Dense(features, hidden, bias=False)])
        self.layers.extend([nn.BatchNorm1d(hidden), nn.ReLU(), Dense(hidden, num_classes)])
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)
