"""From a table's encoded columns to what a network sees."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.data.dataset import evenly
from briskfit.data.schema import Schema

_SAMPLE_ROWS = 50_000
_DAYS_IN_A_CYCLE = (1.0, 7.0, 365.2425)


class Columns(nn.Module):
    """Encoded columns to features.

    - A number is centred on its median, divided by its interquartile range and smoothly clipped
      to ±3. Without `normalize` it stays as it is. A missing one counts as the median.
    - With `bins`, it is also given as its position within each of that many quantile bins.
    - A column with missing values adds a flag; a date adds its place in the day, week and year.
    - A category is one-hot, and all zeros when unknown. A blank is a category too.
    - A feature that never varied in the training rows is zero: its weights were never trained.
    """

    median: Tensor
    scale: Tensor
    bin_start: Tensor
    bin_scale: Tensor
    varied: Tensor
    numeric: Tensor
    flagged: Tensor
    dated: Tensor
    periods: Tensor
    level_column: Tensor
    level_code: Tensor

    def __init__(self, schema: Schema, normalize: bool, bins: int) -> None:
        super().__init__()
        self.normalize, self.bins, self.format = normalize, bins, schema.format
        columns = list(enumerate(schema.columns))
        numeric = [at for at, column in columns if column.is_numeric]
        dates = [at for at, column in columns if column.kind == "date"]
        layout: dict[str, list[int] | list[float]] = {
            "numeric": numeric,
            "flagged": [at for at in numeric if schema.columns[at].has_missing],
            "dated": [at for at in dates for _ in _DAYS_IN_A_CYCLE],
            "periods": list(_DAYS_IN_A_CYCLE * len(dates)),
            "level_column": [at for at, column in columns for _ in column.levels],
            "level_code": [code for _, column in columns for code in range(len(column.levels))],
        }
        for name, values in layout.items():
            dtype = torch.float32 if name in ("periods", "level_code") else torch.int64
            self.register_buffer(name, torch.tensor(values, dtype=dtype), persistent=False)
        count = len(numeric)
        width = count * (1 + bins) + len(self.flagged) + 2 * len(self.dated) + len(self.level_code)
        self.output_shape: tuple[int, ...] = (width,)
        self.register_buffer("median", torch.zeros(1, count))
        self.register_buffer("scale", torch.ones(1, count))
        self.register_buffer("bin_start", torch.zeros(1, bins, count))
        self.register_buffer("bin_scale", torch.zeros(1, bins, count))
        self.register_buffer("varied", torch.ones(1, width))

    def fit(self, inputs: np.ndarray, rows: np.ndarray) -> None:
        sample = inputs[evenly(rows, _SAMPLE_ROWS)]
        # Sorted, the missing values come last; quantiles are read among the others.
        ordered = np.sort(sample[:, self.numeric.numpy()], axis=0)
        last = np.maximum((~np.isnan(ordered)).sum(0) - 1, 0)
        shares = np.r_[0, 0.25, 0.5, 0.75, 1, np.linspace(0, 1, self.bins + 1)]
        picked = np.take_along_axis(ordered, np.rint(shares[:, None] * last).astype(int), axis=0)
        quantiles = np.nan_to_num(picked)
        (least, lower, median, upper, most), edges = quantiles[:5], quantiles[5:]
        spread = np.where(upper > lower, upper - lower, (most - least) / 2)
        # In a mostly constant column, one outlier must not shrink all other values to nothing.
        for at in np.flatnonzero((upper == lower) & (most > least)) if self.format > 1 else ():
            spread[at] = min(spread[at], _usual_distance(ordered[:, at], median[at]))
        self.median[0] = torch.from_numpy(median)
        self.scale[0] = _inverse(spread)
        self.bin_start[0] = torch.from_numpy(edges[:-1])
        self.bin_scale[0] = _inverse(np.diff(edges, axis=0))
        # A number's features rise with it, so its two ends show whether they vary.
        ends = self._of_numbers(torch.from_numpy(np.stack([least, most])))
        blocks = map(self._of_the_rest, torch.from_numpy(sample).split(4096))
        bounds = [[torch.stack(part.aminmax(dim=0)) for part in block] for block in blocks]
        parts = [*ends, *map(torch.cat, zip(*bounds, strict=True))]
        self.varied[0] = torch.cat([part.amin(0) < part.amax(0) for part in parts])

    def forward(self, x: Tensor) -> Tensor:  # [members ×] rows × columns
        numbers = x if len(self.numeric) == x.shape[-1] else x[..., self.numeric]
        return torch.cat(self._of_numbers(numbers) + self._of_the_rest(x), dim=-1) * self.varied

    def _of_numbers(self, numbers: Tensor) -> list[Tensor]:
        parts = []
        if len(self.numeric):
            numbers = torch.where(numbers.isnan(), self.median, numbers)
            if self.normalize:
                scaled = ((numbers - self.median) * self.scale).clamp(-1e6, 1e6)
                parts.append(scaled * (1 + scaled * scaled / 9).rsqrt())
            else:
                parts.append(numbers)
            if self.bins:
                within = (numbers[..., None, :] - self.bin_start) * self.bin_scale
                parts.append(within.clamp(0, 1).flatten(-2) - 0.5)
        return parts

    def _of_the_rest(self, x: Tensor) -> list[Tensor]:
        parts = []
        if len(self.flagged):
            parts.append(x[..., self.flagged].isnan().float())
        if len(self.dated):
            days = x[..., self.dated]
            turns = torch.where(days.isnan(), 0, days) / self.periods
            angle = (turns - turns.floor()) * math.tau
            parts += [angle.sin(), angle.cos()]
        if len(self.level_code):
            parts.append((x[..., self.level_column] == self.level_code).float())
        return parts


def _usual_distance(values: np.ndarray, centre: float) -> float:
    """From the centre, of the different values that lie off it."""
    distances = np.unique(np.abs(values - centre))  # a sentinel counts once
    return np.quantile(distances[distances > 0], 0.5, method="lower")


def _inverse(widths: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.divide(1, widths, out=np.zeros_like(widths), where=widths > 1e-36))
