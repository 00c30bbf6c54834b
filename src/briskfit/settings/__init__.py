"""What a run is asked to do, as typed values. `config.unpack` fills these from Hydra's config."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from briskfit.settings.data import Data
from briskfit.settings.values import Chance, Component, Count, Fraction, Range, Seed

Loss = Literal["cross_entropy", "mse"]


@dataclass(frozen=True)
class Schedule:
    kind: Literal["constant", "one_cycle", "cosine"] = "constant"
    warmup: Fraction = 0.0


@dataclass(frozen=True)
class Augmentation:
    flip: Chance = 0.0
    grayscale: Chance = 0.0
    shift: Annotated[int, Range(0, 512)] = 0
    rotation: Annotated[float, Range(0, 181)] = 0.0
    erasing: Chance = 0.0
    flip_at_test: bool = False


@dataclass(frozen=True)
class Stopping:
    kind: Literal["none", "plateau"] = "none"
    warmup: Annotated[int, Range(0)] = 0
    interval: Count = 1
    min_gain: Chance = 0.001
    patience: Count = 10


@dataclass(frozen=True)
class Settings:
    model: Component
    optimizer: Component
    data: Data = field(default_factory=Data)
    schedule: Schedule = Schedule()
    augmentation: Augmentation = Augmentation()
    stopping: Stopping = Stopping()
    logger: Component | None = None
    accelerator: Literal["auto", "cpu", "gpu"] = "auto"
    devices: Count = 1
    precision: Literal["float32", "bfloat16", "auto"] = "float32"
    cuda_graphs: bool = False
    seed: Seed = 0
    epochs: Annotated[float, Range(1e-9, 1e12)] | Literal["auto"] = "auto"
    max_steps: Count | None = None
    batch_size: Count | Literal["all"] = 128
    loss: Loss = "cross_entropy"
    label_smoothing: Fraction = 0.0
    normalize: bool = True
    bins: Annotated[int, Range(0, 65)] = 0
    folds: Annotated[int, Range(1, 1001)] = 1
    repeats: Annotated[int, Range(1, 10_001)] = 1
    runs_dir: str = "runs"
    out: str | None = None
    fresh: bool = False
