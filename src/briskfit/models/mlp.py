"""The multi-layer perceptron."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from briskfit.models.activations import make_activations
from briskfit.models.dense import Dense
from briskfit.models.dropout import Dropout
from briskfit.models.shapes import check_sizes


class MLP(nn.Module):
    """Dense layers of any widths, on tables or on flattened pictures.

    `activations` is one name, a list of names or one letter a layer. `activate_output` puts one
    after the last layer too. With `feature_scales` it learns a factor for each input, that many
    times faster than its weights, which lets it mute the useless ones.
    """

    def __init__(
        self,
        input_shape: Sequence[int] | int,
        num_classes: int,
        hidden: Sequence[int] = (256,),
        activations: str | Sequence[str] = "relu",
        activate_output: bool = False,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        feature_scales: float = 0.0,
    ) -> None:
        super().__init__()
        check_sizes("hidden", hidden, "[64,64]")
        self.arguments = {  # for the model file
            "hidden": hidden,
            "activations": activations,
            "activate_output": activate_output,
            "dropout": dropout,
            "input_dropout": input_dropout,
            "feature_scales": feature_scales,
        }
        self.input_shape = (input_shape,) if isinstance(input_shape, int) else tuple(input_shape)
        features = math.prod(self.input_shape)
        # Stored divided by their pace, so that an optimizer's step moves them that much further.
        self.pace = float(feature_scales)
        self.scales = nn.Parameter(torch.ones(1, features) / self.pace) if self.pace else None
        self.input_dropout = Dropout(input_dropout)

        after = make_activations(activations, len(hidden), activate_output)
        self.layers = nn.Sequential()
        for index, widths in enumerate(pairwise((features, *hidden, num_classes))):
            self.layers.extend([Dense(*widths), *after[index : index + 1]])
            if dropout and index < len(hidden):
                self.layers.append(Dropout(dropout))

    def forward(self, x: Tensor) -> Tensor:
        x = x.flatten(-len(self.input_shape))  # [members ×] rows × features
        if self.scales is not None:
            x = x * (self.scales * self.pace)
        return self.layers(self.input_dropout(x) if self.input_dropout.p else x)
