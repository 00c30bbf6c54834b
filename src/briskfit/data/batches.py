"""Batches cut from tensors that are already in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.data.pictures.on_disk import OnDisk
from briskfit.data.shuffling import shuffled

Batch = tuple[Tensor, Tensor]  # inputs and labels, with a leading member axis for a stack
Transform = Callable[[Tensor], Tensor]  # of a whole batch of uint8 pictures
PADDING = -1  # the label of a row that only fills a batch out
# Pixels of pictures, and rows of a table. The processor's are sized for its cache.
_AT_ONCE, _AT_ONCE_ON_A_GPU = (80_000, 2_048), (3_200_000, 32_768)


def rows_at_once(inputs: np.ndarray | Tensor | OnDisk, device: torch.device) -> int:
    """A batch size for scoring."""
    pixels, rows = _AT_ONCE if device.type == "cpu" else _AT_ONCE_ON_A_GPU
    return rows if inputs.ndim == 2 else max(rows // 256, pixels // math.prod(inputs.shape[2:]))


@dataclass
class Resident:
    """A data set, on `device` if it fits there, and this process's share of each batch."""

    inputs: Tensor | OnDisk
    labels: Tensor
    preprocessing: nn.Module
    device: torch.device
    rank: int = 0
    ranks: int = 1

    def place(self, rows: np.ndarray) -> Tensor:
        """members × rows, beside the data; without the member axis if there is one member."""
        return torch.from_numpy(rows[0] if len(rows) == 1 else rows).to(self.labels.device)

    def take(self, rows: Tensor) -> Batch:
        if rows.ndim > 1:
            inputs, labels = self.take(rows.flatten())
            return inputs.unflatten(0, rows.shape), labels.view(rows.shape)
        if isinstance(self.inputs, OnDisk):
            inputs = torch.from_numpy(self.inputs[rows.numpy()])
        else:
            inputs = self.inputs.index_select(0, rows)
        labels = self.labels.index_select(0, rows)
        if inputs.device.type == self.device.type:
            return inputs, labels
        return self._sent(inputs), self._sent(labels)

    def _sent(self, tensor: Tensor) -> Tensor:
        """From pinned memory, the copy runs beside the step before."""
        if self.device.type != "cuda":
            return tensor.to(self.device)
        return tensor.pin_memory().to(self.device, non_blocking=True)


class TrainBatches:
    """The training batches of one or more members. Each depends only on its number and the seeds.

    Members with fewer than `epoch_rows` rows fill each epoch with rows seen already, so that all
    step together. So does a last batch of one row, which batch norm could not take.
    """

    def __init__(
        self,
        resident: Resident,
        rows: Sequence[np.ndarray],
        seeds: Sequence[int],
        batch_size: int,
        epoch_rows: int,
        transform: Transform | None = None,
    ) -> None:
        self.resident, self.members = resident, list(zip(rows, seeds, strict=True))
        self.batch_size, self.transform = batch_size, transform
        self.per_epoch = math.ceil(epoch_rows / batch_size)
        before_last = (self.per_epoch - 1) * batch_size
        self.epoch_rows = max(epoch_rows, before_last + min(batch_size, 2 * resident.ranks))
        self._epoch = -1
        self._order: Sequence[Tensor] = ()

    def rows(self, number: int) -> Tensor:
        """Those of one batch, counting from the start of training."""
        epoch, index = divmod(number, self.per_epoch) if self.per_epoch > 1 else (0, 0)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, self._shuffle(epoch)
        return self._order[index]

    def take(self, rows: Tensor) -> Batch:
        inputs, labels = self.resident.take(rows)
        inputs = self.transform(inputs) if self.transform else inputs
        return self.resident.preprocessing(inputs), labels

    def _shuffle(self, epoch: int) -> list[Tensor]:
        orders = [
            np.resize(rows[shuffled(len(rows), seed, epoch)], self.epoch_rows)
            for rows, seed in self.members
        ]
        batches = self.resident.place(np.stack(orders)).split(self.batch_size, dim=-1)
        return [rows[..., self.resident.rank :: self.resident.ranks] for rows in batches]


class Epochs:
    """The ordinary loader: a batch at a time. `position` gives the epoch, and how many of its
    batches are done; without it, the loader counts its own epochs."""

    def __init__(
        self, batches: TrainBatches, position: Callable[[], tuple[int, int]] | None = None
    ) -> None:
        self.batches, self.position, self._begun = batches, position, 0

    def __len__(self) -> int:
        return self.batches.per_epoch

    def __iter__(self) -> Iterator[Batch]:
        epoch, done = self.position() if self.position else (self._begun, 0)
        self._begun += 1
        for index in range(done, len(self)):
            yield self.batches.take(self.batches.rows(epoch * len(self) + index))


class Pace(NamedTuple):
    """In optimizer steps: the whole run, an epoch, the stretch between two checks, and a burst."""

    total: int
    epoch: int
    check: int
    burst: int

    def next_check(self, step: int) -> int:
        return min((step // self.check + 1) * self.check, self.total)


class Burst:
    """Several steps as one Lightning batch. The training scores count from step `scored_from`."""

    def __init__(self, steps: range, batches: TrainBatches, scored_from: int) -> None:
        self.steps, self.batches, self.scored_from = steps, batches, scored_from


class Bursts:
    """The loader for when a step takes less time than Lightning's work around it, and nothing
    watches. A Lightning epoch is then the stretch up to the next check, from the Trainer's `step`.
    """

    def __init__(self, batches: TrainBatches, pace: Pace, step: Callable[[], int]) -> None:
        self.batches, self.pace, self.step = batches, pace, step

    def __iter__(self) -> Iterator[Burst]:
        first, pace = self.step(), self.pace
        end = pace.next_check(first)
        for start in range(first, end, pace.burst):
            yield Burst(range(start, min(start + pace.burst, end)), self.batches, end - pace.epoch)


class ScoringBatches:
    """Each member's rows, in order, each exactly once over all processes."""

    def __init__(self, resident: Resident, rows: Sequence[np.ndarray]) -> None:
        self.resident = resident
        longest = math.ceil(max(map(len, rows)) / resident.ranks) * resident.ranks
        padded = np.stack([np.pad(r, (0, longest - len(r)), constant_values=-1) for r in rows])
        own = resident.place(padded)[..., resident.rank :: resident.ranks]
        self.batches = own.split(rows_at_once(resident.inputs, resident.device), dim=-1)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        for rows in self.batches:
            inputs, labels = self.resident.take(rows.clamp(min=0))
            labels = labels.masked_fill((rows < 0).to(labels.device), PADDING)
            yield self.resident.preprocessing(inputs), labels
