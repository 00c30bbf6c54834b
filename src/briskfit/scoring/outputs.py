"""What the trained members make of the rows that they did not train on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, LightningModule
from torch import Tensor

from briskfit.data.dataset import Dataset
from briskfit.data.pictures.on_disk import only
from briskfit.data.splits import Split
from briskfit.data.streamed import bare_trainer
from briskfit.errors import RunFailed
from briskfit.inference.ensemble import Ensemble


class Outputs(NamedTuple):
    val: list[Tensor]  # of each member on its own validation rows; empty without any
    test: Tensor | None  # members × rows × classes


def resident_outputs(ensemble: Ensemble, dataset: Dataset, splits: Sequence[Split]) -> Outputs:
    members: Any = zip(ensemble.members, splits, strict=True)
    inputs, test = dataset.inputs, dataset.test_rows
    val = [member.outputs(only(inputs, split.val)) for member, split in members if len(split.val)]
    return Outputs(val, ensemble.outputs(only(inputs, test)) if len(test) else None)


def streamed_outputs(
    ensemble: Ensemble, data: LightningDataModule, dataset: Dataset, device: str
) -> Outputs:
    """Through a Trainer, which calls the DataModule's hooks. Sets the labels of `dataset` to the
    order in which the rows came."""
    trainer = bare_trainer(device)
    found: list[Tensor | None] = []
    for rows, go_over in (dataset.val_rows, trainer.validate), (dataset.test_rows, trainer.test):
        found.append(None)
        if rows is not None and len(rows):
            go_over(keeper := _Keeper(ensemble), datamodule=data, verbose=False)
            labels = torch.cat(keeper.labels).numpy()
            if not np.array_equal(np.sort(labels), np.sort(dataset.labels[rows])):
                raise RunFailed(f"{dataset.name} gave other held-out rows than before training.")
            dataset.labels[rows], found[-1] = labels, torch.cat(keeper.outputs, 1)
    val, test = found
    return Outputs([] if val is None else list(val), test)


class _Keeper(LightningModule):
    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.members = ensemble.members
        self.outputs: list[Tensor] = []
        self.labels: list[Tensor] = []

    def validation_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        self.outputs.append(torch.stack([member(batch[0]) for member in self.members]).cpu())
        self.labels.append(batch[1].cpu())

    def test_step(self, batch: Sequence[Tensor], batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)
