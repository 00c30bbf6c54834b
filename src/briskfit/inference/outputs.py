"""What a network's outputs mean, under each loss."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from briskfit.data.batches import PADDING
from briskfit.settings import Loss

_SHARPNESS = 50
_SOFTNESS = 0.1  # of the floor under a probability, as a share of what smoothing adds to it


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """[members ×] classes × rows"""
    return (labels.unsqueeze(-2) == torch.arange(classes, device=labels.device)[:, None]).float()


def row_losses(outputs: Tensor, labels: Tensor, loss: Loss, smoothing: float = 0.0) -> Tensor:
    """[members ×] rows, from outputs of [members ×] rows × classes."""
    if loss == "mse":
        return (outputs.mT - one_hot(labels, outputs.shape[-1])).square().mean(-2)
    by_class = outputs.mT if outputs.ndim == 3 else outputs
    return cross_entropy(
        by_class, labels, ignore_index=PADDING, reduction="none", label_smoothing=smoothing
    )


def probabilities(outputs: Tensor, loss: Loss) -> Tensor:
    """Squared error fits the outputs to the probabilities themselves, so they are only made
    positive, keeping their order, and scaled to add up to one."""
    if loss == "mse":
        sharp = outputs * _SHARPNESS
        outputs = torch.where(sharp < -15, sharp, softplus(sharp.clamp(min=-15)).log())
    return outputs.softmax(-1)


def calibrated(chances: Tensor, smoothing: float, temperature: float) -> Tensor:
    """Label smoothing taught the network to give each class an even share, whatever the row. That
    share is taken away, down to a soft floor, and the rest is tempered. The order is kept."""
    if not smoothing and temperature == 1:
        return chances
    if smoothing:
        share = smoothing / chances.shape[-1]
        above = chances - share
        chances = (above + (above.square() + (_SOFTNESS * share) ** 2).sqrt()) / 2
    return (chances.clamp(min=1e-37).log() / temperature).softmax(-1)


def threshold_weights(threshold: float, rare: int) -> list[float]:
    """Of two classes: the weights under which `rare` wins once its probability is above that."""
    return [1 - threshold if at == rare else threshold for at in range(2)]
