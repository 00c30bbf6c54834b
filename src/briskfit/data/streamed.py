"""A user's own LightningDataModule, which need not fit in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.model_helpers import is_overridden

from briskfit import draws
from briskfit.data.dataset import Dataset, digest_of
from briskfit.data.schema import Schema
from briskfit.errors import UserError
from briskfit.models.build import construct, takes
from briskfit.settings import Component, Settings


@dataclass(frozen=True)
class Stream:
    """What one pass over its loaders showed."""

    component: Component
    input_shape: tuple[int, ...]
    batches: int  # in an epoch

    def build(self) -> LightningDataModule:
        return _built(self.component)


def _built(component: Component) -> Any:
    """The module is made several times in a run. Whatever it draws while it sets itself up comes
    from one seed, or a `random_split` would test on rows that another instance trained on."""
    with draws.seeded(0):
        module = construct("data", component)
    if not isinstance(module, LightningDataModule):
        raise UserError(
            f"data._target_={component.target} must be a LightningDataModule. "
            "A function that returns a table or pictures goes in data.source._target_."
        )
    for hook in ("setup", "train_dataloader", "val_dataloader", "test_dataloader"):
        if is_overridden(hook, module):
            setattr(module, hook, draws.seeded(0)(getattr(module, hook)))
    return module


def bare_trainer(accelerator: str = "cpu") -> Trainer:
    return Trainer(
        accelerator=accelerator, devices=1, plugins=[LightningEnvironment()], barebones=True
    )


def check_transfer_hooks(owner: Any, batch: Any) -> None:
    """Outside training they must leave the inputs alone, as the model file cannot hold them."""
    inputs = batch[0].clone()
    changed = owner.on_after_batch_transfer(owner.on_before_batch_transfer(batch, 0), 0)[0]
    if not torch.equal(inputs.nan_to_num(), changed.nan_to_num()):
        raise UserError(
            f"{type(owner).__name__} changes held-out inputs in a batch transfer hook, which the "
            "model file would lack. Move that step into the model, or do it only if "
            "self.trainer.training."
        )


class _Pass(NamedTuple):
    labels: list[np.ndarray]  # of each batch
    digests: list[str]


def survey(settings: Settings) -> tuple[Stream, Dataset]:
    """Go over the loaders once, keeping the labels and a digest: the run is named by its data.
    The `Dataset` has no inputs. Its rows are the training, validation and test rows in turn."""
    component = _with_batch_size(settings)
    limit = settings.trainer.get("limit_train_batches")  # a stream may never end
    module, passes = _passes(component, limit if isinstance(limit, int) else None, None)
    sizes = [sum(map(len, one.labels)) for one in passes]
    if not sizes[0]:
        raise UserError(f"The train_dataloader of {component.name} gives no batch.")
    labels = np.concatenate([np.sort(np.concatenate(one.labels)) for one in passes if one.labels])
    if not 0 <= labels.min() <= labels.max() < module.num_classes:
        raise UserError(
            f"{component.name} gives labels from {labels.min()} to {labels.max()}. They must be "
            f"from 0 to num_classes − 1, which is {module.num_classes - 1}."
        )
    # A loader that draws from a generator we cannot seed would give the run a new name each time.
    again = _passes(component, 1, 1)[1]
    steady = [one.digests[:1] == other.digests for one, other in zip(passes, again, strict=True)]
    if not all(steady[1:]):
        raise UserError(
            f"{component.name} gives other held-out rows each time that it is made, so they may "
            "have been trained on. Give its split a fixed seed."
        )
    parts = [
        one.digests if same else len(one.labels) for one, same in zip(passes, steady, strict=True)
    ]

    train, val, test = np.split(np.arange(len(labels)), np.cumsum(sizes[:2]))
    dataset = Dataset(
        component.name, Schema(class_names(module)), np.empty((len(labels), 0)), labels, test
    )
    dataset.val_rows, dataset.content = val, digest_of(repr(parts).encode())
    dataset.notes = [f"Went over {component.name} once: {len(train):,} training rows."]
    if not all(steady):
        dataset.notes.append(
            "Its loaders draw from a random generator that `seed` does not reach. So resume is not "
            "exact, and a change of its files goes unnoticed."
        )
    shape = np.atleast_1d(module.input_shape).tolist()
    return Stream(component, tuple(shape), len(passes[0].labels)), dataset


def class_names(module: Any) -> list[Any]:
    """Its `classes`, if it has them, or else numbers."""
    names: Any = getattr(module, "classes", None)
    is_named = isinstance(names, list | tuple) and len(names) == module.num_classes
    return np.asarray(names if is_named else range(module.num_classes)).tolist()


def _with_batch_size(settings: Settings) -> Component:
    component, size = settings.datamodule, settings.batch_size
    assert component
    if size in (Settings.batch_size, component.arguments.get("batch_size")):
        return component
    if "batch_size" in component.arguments or not takes(component.target, "batch_size"):
        raise UserError(
            f"batch_size={size} cannot be applied to {component.name}, which makes its own "
            "batches. Use data.batch_size, if it has that."
        )
    return replace(component, arguments=component.arguments | {"batch_size": size})


def _passes(component: Component, train: int | None, others: int | None) -> tuple[Any, list[_Pass]]:
    """A new module, and at most that many batches of each of its three loaders."""
    with draws.seeded(0):
        module = _built(component)
        module.trainer = bare_trainer()
        module.prepare_data()
        passes = []
        for part, stage, most in (
            ("train", "fit", train),
            ("val", "", others),
            ("test", "test", others),
        ):
            has_part = is_overridden(f"{part}_dataloader", module)
            if stage and has_part:
                module.setup(stage)
            draws.seed(0)
            loader = getattr(module, f"{part}_dataloader")() if has_part else ()
            what = f"{component.name}.{part}_dataloader"
            passes.append(
                _one_pass(what, islice(loader, most), module if part != "train" else None)
            )
        module.teardown("fit")
    for name in ("input_shape", "num_classes"):
        if getattr(module, name, None) is None:
            raise UserError(f"{component.name} needs the attribute {name}, to build the model by.")
    return module, passes


def _one_pass(what: str, batches: Iterable[Any], hooked: Any) -> _Pass:
    found = _Pass([], [])
    for batch in batches:
        is_pair = isinstance(batch, list | tuple) and len(batch) == 2
        if not (is_pair and all(map(torch.is_tensor, batch)) and batch[1].ndim == 1):
            raise UserError(f"{what} must be one loader of two tensors: inputs, and a label a row.")
        if batch[1].dtype != torch.int64:
            raise UserError(f"{what} gives {batch[1].dtype} labels. They must be torch.int64.")
        found.labels.append(batch[1].cpu().numpy().copy())
        content = batch[0].cpu().contiguous().view(torch.uint8).numpy()
        found.digests.append(digest_of(content) + digest_of(found.labels[-1]))
        if hooked and len(found.labels) == 1:
            check_transfer_hooks(hooked, batch)
    return found
