"""The parts that the command builds, for a `Trainer` of your own."""

from briskfit.data.module import (
    DataModule,
    FashionMNISTDataModule,
    ImagesDataModule,
    IrisDataModule,
    MNISTDataModule,
    TableDataModule,
)
from briskfit.inference.own_trainer import save_model
from briskfit.settings import Schedule
from briskfit.training.callbacks.plateau import AccuracyPlateau
from briskfit.training.callbacks.recorder import Recorder
from briskfit.training.callbacks.resume import Resume
from briskfit.training.classifier import Classifier

__all__ = [
    "AccuracyPlateau",
    "Classifier",
    "DataModule",
    "FashionMNISTDataModule",
    "ImagesDataModule",
    "IrisDataModule",
    "MNISTDataModule",
    "Recorder",
    "Resume",
    "Schedule",
    "TableDataModule",
    "save_model",
]
