"""A small residual network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from briskfit.models.convnet import conv_block
from briskfit.models.dense import Dense
from briskfit.models.layers import with_gradient_alike
from briskfit.models.shapes import check_sizes, picture_shape


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(conv_block(width, width), conv_block(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class ResNet(nn.Module):
    """Stages of `depth` residual units, each at half the size and twice the width of the last.

    There are as many stages as it takes to bring the picture to 8 pixels a side or fewer, but at
    least two: 28×28 pictures get two, 64×64 ones three. The last two have `width` and
    2 × `width` channels, so larger pictures add narrow stages in front. `stem` puts one more
    convolution at full size before them.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        num_classes: int,
        width: int = 32,
        depth: int = 1,
        stem: bool = True,
    ) -> None:
        super().__init__()
        check_sizes("width", [width], "32")
        check_sizes("depth", [depth], "1")
        self.arguments = {"width": width, "depth": depth, "stem": stem}
        inputs, *sides = picture_shape("resnet", input_shape, least=4)
        stages = max(2, (min(sides) - 1).bit_length() - 3)
        self.layers = nn.Sequential()
        for stage in range(stages):
            outputs = max(2 * width >> (stages - 1 - stage), min(width, 16))
            if stem and stage == 0:
                self.layers.append(conv_block(inputs, inputs := max(outputs // 2, 1)))
            self.layers.append(conv_block(inputs, outputs, pool=True))
            self.layers.extend(Residual(outputs) for _ in range(depth))
            inputs = outputs
        self.head = Dense(inputs, num_classes)
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(with_gradient_alike(self.layers(x)).mean((2, 3)))
