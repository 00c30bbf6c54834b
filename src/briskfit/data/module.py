"""The LightningDataModule, and its presets."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import nn

from briskfit.data.augmentation import batch_transform
from briskfit.data.batches import Bursts, Epochs, Pace, Resident, ScoringBatches, TrainBatches
from briskfit.data.dataset import Dataset
from briskfit.data.incoming import as_source
from briskfit.data.pictures.on_disk import OnDisk
from briskfit.data.preprocessing import make_preprocessing
from briskfit.data.schema import Label
from briskfit.data.sources import load_dataset
from briskfit.data.splits import Split, member_splits
from briskfit.errors import UserError, suggestion
from briskfit.settings import Augmentation, Data
from briskfit.settings.data import APPLIES, Source

_SHARE_OF_A_GPU = 0.5  # of its memory, which the data may take
_CHANGES = fields(Augmentation)


class Members(NamedTuple):
    """Whose rows to serve: one network's, or those of a stack that trains as one."""

    dataset: Dataset
    splits: Sequence[Split]
    preprocessing: nn.Module
    seeds: Sequence[int]
    epoch_rows: int


class DataModule(LightningDataModule):
    """Serves a data set from the Trainer's device.

    `settings` are keys of the config groups `data` and `augmentation`, as in `val_fraction=0.1` or
    `flip=0.5`. `augmentation` may instead be a torchvision transform. The command has read the
    data already and gives it as `members`, with a `pace` if steps may run in bursts.
    """

    source: ClassVar[Source]
    default_batch_size: ClassVar[int] = 128
    normalizes: ClassVar[bool] = True

    def __init__(
        self,
        batch_size: int | None = None,
        *,
        data: Any = None,
        seed: int = 0,
        normalize: bool | None = None,
        bins: int = 0,
        augmentation: Any = None,
        members: Members | None = None,
        pace: Pace | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.batch_size, self.pace = batch_size or self.default_batch_size, pace
        self.normalize, self.bins = self.normalizes if normalize is None else normalize, bins
        changes = {one.name: settings.pop(one.name) for one in _CHANGES if one.name in settings}
        if changes and augmentation:
            raise UserError(f"Give either augmentation or {next(iter(changes))}, not both.")
        self.augmentation = augmentation or Augmentation(**changes)
        self.members = members or self._read(data, seed, settings)
        self.dataset, self.preprocessing = self.members.dataset, self.members.preprocessing
        self.resident: Resident
        self.setup()

    def _read(self, data: Any, seed: int, settings: dict[str, Any]) -> Members:
        for name in settings.keys() - APPLIES[self.source]:
            advice = suggestion(name, APPLIES[self.source])
            raise UserError(f"{type(self).__name__} takes no {name}. {advice}")
        chosen = Data(self.source, **settings)
        dataset = load_dataset(chosen, as_source(data))
        (split,) = member_splits(dataset, chosen)
        preprocessing = make_preprocessing(dataset.schema, self.normalize, self.bins)
        preprocessing.fit(dataset.inputs, split.train)
        return Members(dataset, [split], preprocessing, [seed], len(split.train))

    @property
    def classes(self) -> list[Label]:
        return self.dataset.schema.classes

    @property
    def num_classes(self) -> int:
        return len(self.classes)

    @property
    def input_shape(self) -> Any:
        return self.preprocessing.output_shape

    def setup(self, stage: str = "fit") -> None:
        trainer = self.trainer
        device = trainer.strategy.root_device if trainer else torch.device("cpu")
        inputs: Any = self.dataset.inputs
        if stage != "fit" and self.resident.device == device:  # the data is there already
            return
        home = device if fits_on(device, inputs) else "cpu"
        self.resident = Resident(
            inputs if isinstance(inputs, OnDisk) else torch.from_numpy(inputs).to(home),
            torch.from_numpy(self.dataset.labels).to(home),
            self.preprocessing.to(device),
            device,
            *((trainer.global_rank, trainer.world_size) if trainer else ()),
        )

    def train_dataloader(self) -> Any:
        """The loader keeps no place of its own. It asks the Trainer, and so resumes with it."""
        members, trainer = self.members, self.trainer
        batches = TrainBatches(
            self.resident,
            [split.train for split in members.splits],
            members.seeds,
            self.batch_size,
            members.epoch_rows,
            batch_transform(self.augmentation),
        )
        if trainer is None:
            return Epochs(batches)
        if self.pace:
            return Bursts(batches, self.pace, lambda: trainer.global_step)
        return Epochs(batches, lambda: (trainer.current_epoch, trainer.fit_loop.batch_idx + 1))

    def val_dataloader(self) -> Any:
        return self._scoring([split.val for split in self.members.splits])

    def test_dataloader(self) -> Any:
        return self._scoring([self.dataset.test_rows] * len(self.members.splits))

    def predict_dataloader(self) -> Any:
        return self.test_dataloader()

    def _scoring(self, rows: Sequence[np.ndarray]) -> Any:
        return ScoringBatches(self.resident, rows) if len(rows[0]) else []


def fits_on(device: torch.device, inputs: np.ndarray | OnDisk) -> bool:
    """Data that does not fit stays on the host, and goes over a batch at a time."""
    if isinstance(inputs, OnDisk):
        return False
    if device.type != "cuda":
        return True
    return inputs.nbytes <= _SHARE_OF_A_GPU * torch.cuda.get_device_properties(device).total_memory


class IrisDataModule(DataModule):
    """Fisher's iris: 4 measurements, 3 classes. `normalize=False` gives raw centimetres."""

    source, default_batch_size = "iris", 16


class MNISTDataModule(DataModule):
    """MNIST as 1×28×28 pictures in [0, 1]. 5,000 training pictures validate, by default."""

    source, default_batch_size, normalizes = "mnist", 100, False


class FashionMNISTDataModule(DataModule):
    """Fashion-MNIST, served like MNIST."""

    source, default_batch_size, normalizes = "fashion_mnist", 100, False


class TableDataModule(DataModule):
    """A table of your own: `path=FILE`, or `data=` a DataFrame or a pair of inputs and labels."""

    source = "table"


class ImagesDataModule(DataModule):
    """Pictures of your own: `path=FOLDER`, or `data=` a pair of pictures and labels."""

    source, default_batch_size = "images", 64


def preset(source: object, dataset: Dataset) -> type[DataModule]:
    """The class for a `data.source`; for a user's function, that for what it returned."""
    official = (IrisDataModule, MNISTDataModule, FashionMNISTDataModule)
    own = ImagesDataModule if dataset.schema.picture_shape else TableDataModule
    return next((kind for kind in official if kind.source == source), own)
