"""Random changes to pictures: drawn for each picture, applied to the whole batch at once."""

import math
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, pad

from briskfit.data.batches import Transform
from briskfit.settings import Augmentation


def batch_transform(how: Augmentation | Transform) -> Transform | None:
    """For whole batches. A torchvision transform draws once a call, so it gets each picture."""
    if isinstance(how, Augmentation):
        return None if how == Augmentation() else partial(augment, how=how)
    return lambda pictures: torch.stack([how(picture) for picture in pictures])


def augment(x: Tensor, how: Augmentation) -> Tensor:
    """`x` is uint8, rows × channels × height × width, and so is the result."""
    if how.flip:
        x = torch.where(_drawn(x, how.flip), x.flip(3), x)
    if how.grayscale and x.shape[1] == 3:
        from torchvision.transforms.v2.functional import rgb_to_grayscale

        x = torch.where(_drawn(x, how.grayscale), rgb_to_grayscale(x), x)
    if how.rotation:
        x = _rotate(x, how.rotation)
    if how.shift:
        x = _shift(x, how.shift)
    if how.erasing:
        x = x.masked_fill(_drawn(x, how.erasing) & _boxes(x), 0)
    return x.contiguous()


def _drawn(x: Tensor, chance: float) -> Tensor:
    return torch.rand(len(x), 1, 1, 1, device=x.device) < chance


def _rotate(x: Tensor, degrees: float) -> Tensor:
    angle = (2 * torch.rand(len(x), device=x.device) - 1) * math.radians(degrees)
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    aspect = x.shape[2] / x.shape[3]
    matrices = torch.stack([cos, -sin * aspect, zero, sin / aspect, cos, zero], dim=1)
    grid = affine_grid(matrices.view(-1, 2, 3), list(x.shape), align_corners=False)
    return grid_sample(x.float(), grid, align_corners=False).round_().byte()


def _shift(x: Tensor, pixels: int) -> Tensor:
    rows, _, height, width = x.shape
    # A view of every possible crop: rows × channels × down × across × height × width.
    crops = pad(x, [pixels] * 4).unfold(2, height, 1).unfold(3, width, 1)
    down, across = torch.randint(2 * pixels + 1, (2, rows), device=x.device)
    return crops[torch.arange(rows, device=x.device), :, down, across]


def _boxes(x: Tensor) -> Tensor:
    """A box in each picture, with sides from a seventh to four sevenths of the picture's."""

    def span(side: int) -> Tensor:
        centre, reach = torch.rand(2, len(x), 1, device=x.device)
        return (torch.arange(side, device=x.device) / side - centre).abs() < (1 + 3 * reach) / 14

    return span(x.shape[2])[:, None, :, None] & span(x.shape[3])[:, None, None, :]
