"""What a run is asked to do, as typed values. `config.unpack` fills these from Hydra's config."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from briskfit.settings.data import Data
from briskfit.settings.values import Chance, Component, Count, Fraction, Range, Seed

Loss = Literal["cross_entropy", "mse"]
MetricName = Literal["accuracy", "balanced_accuracy", "f1", "roc_auc", "pr_auc", "loss"]
Precision = Literal["float32", "bfloat16", "auto", "16-mixed"]

CLASSIFIER, RESUME, RECORDER, PLATEAU = (
    f"briskfit.lightning.{name}" for name in ("Classifier", "Resume", "Recorder", "AccuracyPlateau")
)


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
    datamodule: Component | None = None  # the user's own, in place of `data`
    module: Component = field(default_factory=lambda: Component(CLASSIFIER))
    schedule: Component | Schedule = Schedule()
    augmentation: Component | Augmentation = Augmentation()
    stopping: Stopping = Stopping()
    callbacks: dict[str, Component] = field(default_factory=dict)
    metrics: dict[str, Component] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)
    logger: Component | None = None
    accelerator: Literal["auto", "cpu", "gpu"] = "auto"
    devices: Count = 1
    precision: Precision = "float32"
    cuda_graphs: bool = False
    seed: Seed = 0
    epochs: Annotated[float, Range(1e-9, 1e12)] | Literal["auto"] = "auto"
    max_steps: Count | None = None
    batch_size: Count | Literal["all", "auto"] = 128
    loss: Loss | Component = "cross_entropy"
    metric: MetricName = "accuracy"
    label_smoothing: Fraction = 0.0
    normalize: bool = True
    bins: Annotated[int, Range(0, 65)] | Literal["auto"] = 0
    folds: Annotated[int, Range(1, 1001)] | Literal["auto"] = 1
    repeats: Annotated[int, Range(1, 10_001)] = 1
    stack: bool = True
    runs_dir: str = "runs"
    out: str | None = None
    fresh: bool = False

    @property
    def changes_steps(self) -> bool:
        """Whether a part of the user's own decides what a step computes."""
        parts = (self.loss, self.schedule, self.augmentation, self.datamodule)
        return (
            self.module.target != CLASSIFIER
            or any(isinstance(part, Component) for part in parts)
            or "gradient_clip_val" in self.trainer
        )

    @property
    def follows_steps(self) -> bool:
        """Whether anything of the user's may watch or change the steps."""
        callbacks = {callback.target for callback in self.callbacks.values()}
        return bool(
            self.changes_steps
            or self.trainer
            or callbacks - {RESUME, RECORDER, PLATEAU}
            or self.precision == "16-mixed"
        )
