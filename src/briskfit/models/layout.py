"""Where a channels-last network leaves its pictures behind."""

import torch
from torch import Tensor, nn


def with_gradient_alike(x: Tensor) -> Tensor:
    """`x`, whose gradient will have its memory layout. Flattening and averaging hand back another,
    on which the backward pass of a ReLU takes twenty times as long."""
    if x.requires_grad and x.is_cpu and not x.is_contiguous():
        x.register_hook(_channels_last)
    return x


def _channels_last(gradient: Tensor) -> Tensor:
    return gradient.contiguous(memory_format=torch.channels_last)


class Flatten(nn.Flatten):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(with_gradient_alike(input))
