"""A model file from a module that was trained in a user's own Trainer."""

import copy
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningDataModule, LightningModule

from briskfit import draws
from briskfit.data.module import DataModule
from briskfit.data.schema import Schema
from briskfit.data.streamed import class_names
from briskfit.errors import UserError
from briskfit.inference.blueprint import Blueprint
from briskfit.inference.ensemble import Ensemble, Member
from briskfit.inference.model_file import model_bytes
from briskfit.metrics import rarest
from briskfit.models.build import BUILT_IN
from briskfit.runs.output import Kind, writing
from briskfit.settings import Component


def save_model(
    module: LightningModule,
    data: LightningDataModule,
    path: str | os.PathLike[str],
    force: bool = False,
    **arguments: Any,
) -> Path:
    """Write `module.model` as a file that `predict`, `evaluate` and `export` take.

    For a network class of your own, `arguments` are those of its constructor, apart from
    `input_shape` and `num_classes`.
    """
    network: Any = copy.deepcopy(module.model)
    kind = type(network.cpu().float().eval())
    target = next((name for name, one in BUILT_IN.items() if one is kind), None)
    arguments = json.loads(json.dumps(network.arguments if target else arguments))
    model = Component(target or f"{kind.__module__}.{kind.__qualname__}", arguments)
    blueprint = _blueprint(module, data, model)
    try:
        with draws.seeded(0), torch.no_grad():
            member = Member(blueprint).eval()
            member.network.load_state_dict(network.state_dict())
            rows = torch.randn(2, *member.preprocessing.output_shape)
            torch.testing.assert_close(member.network(rows), network(rows))
    except (UserError, RuntimeError, AssertionError, TypeError) as error:
        raise UserError(
            f"{model.target}(**{arguments}) does not make this network again. Define it as a "
            "class, and give its arguments: save_model(module, data, path, width=16)."
        ) from error
    if isinstance(data, DataModule):
        member.preprocessing.load_state_dict(data.preprocessing.state_dict())
    with writing(Path(path).expanduser(), Kind.MODEL, force) as file:
        file.write(model_bytes(Ensemble(blueprint, [member])))
    return Path(path).expanduser()


def _blueprint(module: Any, data: Any, model: Component) -> Blueprint:
    loss: Any = "mse" if getattr(module, "loss", None) == "mse" else "cross_entropy"
    smoothing = getattr(module, "label_smoothing", 0.0)
    if isinstance(data, DataModule):
        flips = getattr(data.augmentation, "flip_at_test", False)
        schema, labels = data.dataset.schema, data.dataset.labels[data.dataset.training_part]
        about = Blueprint(schema, model, loss, data.normalize, data.bins, flips, None, smoothing)
        return replace(about, rare=rarest(labels, len(schema.classes)))
    shape = tuple(np.atleast_1d(data.input_shape).tolist())
    return Blueprint(Schema(class_names(data)), model, loss, False, 0, False, shape, smoothing)
