"""From a picture's bytes to what a network sees."""

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.data.dataset import evenly
from briskfit.data.pictures import ground
from briskfit.data.pictures.look import Look

_SAMPLE_PICTURES = 2_000


class Pixels(nn.Module):
    """Bytes to [0, 1], and with `normalize` on to mean 0 and deviation 1 in each channel."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: tuple[int, int, int], normalize: bool, look: Look) -> None:
        super().__init__()
        self.output_shape: tuple[int, ...] = shape
        self.normalize, self.look = normalize, look
        self.register_buffer("mean", torch.zeros(1, shape[0], 1, 1))
        self.register_buffer("deviation", torch.full((1, shape[0], 1, 1), 255.0))

    def fit(self, inputs: np.ndarray, rows: np.ndarray) -> None:
        if self.normalize:
            sample = torch.from_numpy(inputs[evenly(rows, _SAMPLE_PICTURES)]).float()
            deviation, self.mean = torch.std_mean(sample, (0, 2, 3), keepdim=True)
            self.deviation = deviation.clamp(min=1)

    def forward(self, x: Tensor) -> Tensor:
        # The readers turn each picture once, as they read it. An exported graph has no reader.
        if self.look.ground is not None and torch.compiler.is_exporting():
            is_opposite = ground.is_opposite(x, self.look)[:, None, None, None]
            x = torch.where(is_opposite, ground.turned(x, self.look), x)
        return (x - self.mean if self.normalize else x) / self.deviation
