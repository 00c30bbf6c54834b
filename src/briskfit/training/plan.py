"""Everything that is decided, and every setting that is refused, before training starts."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from briskfit.data.batches import Pace
from briskfit.data.dataset import Dataset
from briskfit.data.module import fits_on
from briskfit.data.splits import Split, member_splits
from briskfit.data.streamed import Stream
from briskfit.errors import UserError
from briskfit.inference.blueprint import Blueprint
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.pretrained import on_trunk
from briskfit.models.build import BUILT_IN
from briskfit.models.pretrained import Trunk
from briskfit.runs.result import Stepping
from briskfit.settings import Augmentation, Component, Settings
from briskfit.training import automatic
from briskfit.training.devices.choice import Device, choose_device
from briskfit.training.graphs import LONGEST_BURST
from briskfit.training.optim.optimizers import can_be_captured, works_elementwise
from briskfit.training.parts import Parts
from briskfit.training.trial import Trial, try_out

# Work is counted in the multiplications of a step's forward pass.
_STACKED_MEMBER_WORK = 4e7
_STACK_WORK = 1e9
_STACK_PARAMETERS = 2e7
_BURST_WORK = 1e9  # on a CPU, where a burst must not keep Ctrl-C waiting


@dataclass(frozen=True)
class Plan:
    settings: Settings
    dataset: Dataset
    stream: Stream | None  # the user's own DataModule; `dataset` then has no inputs
    blueprint: Blueprint
    splits: list[Split]  # of each member
    stacks: list[range]  # the members that train together, as one module
    trial: Trial
    batch_size: int
    pace: Pace
    device: Device
    stepping: Stepping
    no_graph: str  # why not, if one was asked for
    # With a pretrained network. `transfer.started` fills in the last two.
    trunk: Trunk | None = None
    features: np.ndarray | None = None
    frozen: Ensemble | None = None  # the heads that fine-tuning starts from

    @property
    def served(self) -> Dataset:
        """The data as the members take it."""
        if self.blueprint.trunk and self.features is not None:
            return replace(self.dataset, inputs=self.features)
        return self.dataset

    @property
    def epoch_rows(self) -> int:
        return max(len(split.train) for split in self.splits)

    @property
    def parts(self) -> Parts:
        return Parts(self.settings, self.trial.input_shape, len(self.dataset.schema.classes))

    def seed(self, member: int) -> int:
        return int(np.random.SeedSequence([self.settings.seed, member]).generate_state(1)[0])


def make_plan(
    settings: Settings, dataset: Dataset, stream: Stream | None = None, trunk: Trunk | None = None
) -> Plan:
    settings = automatic.with_folds(settings, dataset)
    _check_against_data(settings, dataset)
    splits = member_splits(dataset, settings.data, int(settings.folds), settings.repeats)
    _check_validation(settings, len(splits[0].val))
    epoch_rows = max(len(split.train) for split in splits)
    settings = automatic.with_amounts(settings, dataset, epoch_rows)
    blueprint = Blueprint(
        dataset.schema,
        settings.model,
        "mse" if settings.loss == "mse" else "cross_entropy",
        settings.normalize,
        int(settings.bins),
        getattr(settings.augmentation, "flip_at_test", False),
        stream.input_shape if stream else None,
    )
    blueprint = on_trunk(blueprint, trunk) if trunk else blueprint
    if stream:
        batches, batch_size = stream.batches, math.ceil(epoch_rows / stream.batches)
        rows = torch.zeros(2, *stream.input_shape)
    else:
        batch_size = min(
            epoch_rows if settings.batch_size == "all" else int(settings.batch_size), epoch_rows
        )
        batches = math.ceil(epoch_rows / batch_size)
        rows = torch.from_numpy(dataset.inputs[np.resize(splits[0].train, 2)])
        rows = torch.zeros(2, blueprint.features) if blueprint.trunk else rows
    if batch_size < settings.devices:
        raise UserError(f"devices={settings.devices} share a batch of only {batch_size} rows.")

    trial = try_out(settings, blueprint, rows, len(splits), batch_size)
    work = trial.row_work * batch_size
    stacks = _stacks(replace(settings, model=blueprint.model), len(splits), work, trial.parameters)
    pace = _pace(settings, dataset, epoch_rows, batches, work * len(stacks[0]))
    device = choose_device(settings, work * len(stacks[0]), work * len(splits) * pace.total)
    pace = pace if device.type == "cpu" else pace._replace(burst=LONGEST_BURST)
    no_graph = _no_graph(settings, dataset) if settings.cuda_graphs else ""
    in_bursts: Stepping = "graph" if settings.cuda_graphs and not no_graph else "bursts"
    stepping: Stepping = "single" if settings.follows_steps else in_bursts
    return Plan(
        *(settings, dataset, stream, blueprint, splits, stacks, trial),
        *(batch_size, pace, device, stepping, no_graph, trunk),
    )


def _check_against_data(settings: Settings, dataset: Dataset) -> None:
    if dataset.schema.picture_shape is None and settings.augmentation != Augmentation():
        raise UserError(
            "Augmentation changes pictures, and this is a table. Use augmentation=none."
        )
    if dataset.schema.picture_shape and settings.bins not in (0, "auto"):
        raise UserError(f"bins={settings.bins} is for tables, and these are pictures. Use bins=0.")
    if int(settings.folds) > len(dataset.training_part):
        raise UserError(
            f"folds={settings.folds}: there are only {len(dataset.training_part)} rows."
        )


def _check_validation(settings: Settings, rows: int) -> None:
    follows = settings.stopping.kind == "plateau" and "stopping=plateau"
    if (
        isinstance(schedule := settings.schedule, Component)
        and schedule.name == "ReduceLROnPlateau"
    ):
        follows = follows or (
            str(schedule.arguments.get("monitor", "val")).startswith("val") and schedule.name
        )
    if follows and not rows:
        raise UserError(
            f"{follows} needs validation rows, and this run has none. Set data.val_fraction=0.1, "
            "or leave it out."
        )


def _stacks(settings: Settings, members: int, work: int, parameters: int) -> list[range]:
    """A callback alone changes none of this, so that one which only watches changes no weight."""
    can_stack = (
        settings.stack
        and settings.model.target in ("briskfit.models.MLP", automatic.MIXTURE)
        and works_elementwise(settings.optimizer)
        and settings.augmentation == Augmentation()
        and not settings.changes_steps
        and work <= _STACKED_MEMBER_WORK
    )
    size = max(1, int(min(_STACK_WORK / work, _STACK_PARAMETERS / parameters))) if can_stack else 1
    return [range(members)[start : start + size] for start in range(0, members, size)]


def _pace(
    settings: Settings, dataset: Dataset, epoch_rows: int, batches: int, step_work: int
) -> Pace:
    limit, together = (
        settings.trainer.get(key, 1.0) for key in ("limit_train_batches", "accumulate_grad_batches")
    )
    if not all(isinstance(value, int | float) and value > 0 for value in (limit, together)):
        raise UserError("trainer.limit_train_batches and accumulate_grad_batches must be above 0.")
    batches = min(batches, limit) if isinstance(limit, int) else max(1, int(batches * limit))
    epoch = math.ceil(batches / together)
    epochs = automatic.epochs(settings, dataset, epoch_rows, epoch)
    total = min(max(1, math.ceil(epochs * epoch - 1e-6)), settings.max_steps or 2**63)

    stopping = settings.stopping
    if stopping.kind == "plateau":
        passes = math.gcd(stopping.warmup, stopping.interval)
    else:  # every epoch, unless there are many and they are short
        passes = min(math.ceil(total / epoch / 20), math.ceil(100 / epoch))
    burst = int(min(max(_BURST_WORK / step_work, 1), LONGEST_BURST))
    return Pace(total, epoch, passes * epoch, burst)


def _no_graph(settings: Settings, dataset: Dataset) -> str:
    if settings.follows_steps or settings.model.target not in BUILT_IN:
        return "a part of your own may do what a graph would not repeat"
    if settings.devices > 1:
        return "several processes share each step"
    if not can_be_captured(settings.optimizer):
        return f"{settings.optimizer.name} cannot be captured"
    if torch.cuda.is_available() and not fits_on(torch.device("cuda"), dataset.inputs):
        return "the data is fed from the host"
    return ""
