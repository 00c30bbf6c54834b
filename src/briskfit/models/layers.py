"""torch's layers for pictures, with the same results in less time on a CPU."""

import torch
from torch import Tensor, nn


def with_gradient_alike(x: Tensor) -> Tensor:
    """`x`, whose gradient will have its memory layout. Flattening and averaging hand back another,
    on which the backward pass of a ReLU takes twenty times as long."""
    if x.requires_grad and x.is_cpu and not (torch.compiler.is_compiling() or x.is_contiguous()):
        x.register_hook(_channels_last)
    return x


def _channels_last(gradient: Tensor) -> Tensor:
    return gradient.contiguous(memory_format=torch.channels_last)


class Flatten(nn.Flatten):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(with_gradient_alike(input))


class Halve(nn.MaxPool2d):
    """2×2 max-pooling. torch's also notes where each maximum was, which only a gradient needs."""

    def __init__(self) -> None:
        super().__init__(2)

    def forward(self, input: Tensor) -> Tensor:
        if input.requires_grad or not input.is_cpu or torch.compiler.is_compiling():
            return super().forward(input)
        rows = torch.maximum(input[:, :, :-1:2], input[:, :, 1::2])
        return torch.maximum(rows[..., :-1:2], rows[..., 1::2])
