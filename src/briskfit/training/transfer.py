"""Runs that start from a pretrained network: heads on its frozen features, then fine-tuning."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from briskfit import progress
from briskfit.data.pictures.features import cached_features
from briskfit.inference.ensemble import Ensemble
from briskfit.scoring.outputs import Outputs, resident_outputs
from briskfit.settings import Component, Schedule, Settings
from briskfit.training.devices.choice import choose_device, computing_on
from briskfit.training.fit import fit
from briskfit.training.plan import Plan, make_plan

# Fine-tuning starts where experiment=photos ends, so these are that recipe's.
_HEAD_OPTIMIZER = Component("torch.optim.AdamW", {"lr": 0.01, "weight_decay": 2.0})
_HEAD_SCHEDULE = Schedule("one_cycle", 0.15)
_KEPT = ("data", "accelerator", "precision", "seed", "normalize", "folds", "repeats")
STAYS_FROZEN = "Fine-tuning did no better on validation, so the model keeps the frozen network."


def started(plan: Plan, folder: Path) -> Plan:
    """`plan` with the features that it trains on or, for fine-tuning, with its first heads."""
    if plan.trunk is None:
        return plan
    if plan.blueprint.trunk:
        return replace(plan, features=_features(plan))
    heads = started(make_plan(_for_heads(plan), plan.dataset, trunk=plan.trunk), folder)
    frozen = Ensemble(heads.blueprint, fit(heads, folder).members)
    return replace(plan, features=heads.features, frozen=frozen)


def _features(plan: Plan) -> np.ndarray:
    """Test rows are computed in float32, as `predict` and an exported model compute them."""
    assert plan.trunk
    dataset, device = plan.dataset, choose_device(plan.settings, math.inf, math.inf)
    found = np.empty((len(dataset.labels), plan.trunk.width), np.float32)
    with computing_on(device):
        for label, rows, bfloat16 in (
            ("Training photos", dataset.training_part, device.precision == "bfloat16"),
            ("Test photos", dataset.test_rows, False),
        ):
            found[rows] = cached_features(
                plan.trunk, dataset.inputs, rows, device.type, bfloat16, label
            )
    return found


def _for_heads(plan: Plan) -> Settings:
    settings = plan.settings
    model = replace(settings.model, arguments=settings.model.arguments | {"stages": 0})
    same = {name: getattr(settings, name) for name in (*_KEPT, "label_smoothing")}
    loss = plan.blueprint.loss
    return Settings(model, _HEAD_OPTIMIZER, schedule=_HEAD_SCHEDULE, loss=loss, **same)


def finished(plan: Plan, trained: Ensemble) -> tuple[Ensemble, Outputs]:
    """The run's model and its outputs: the fine-tuned one only if validation prefers it."""
    outputs = resident_outputs(trained, plan.served, plan.splits)
    if plan.frozen:
        assert plan.features is not None
        on_features = replace(plan.dataset, inputs=plan.features)
        before = resident_outputs(plan.frozen, on_features, plan.splits)
        if not outputs.val or _has_gained(plan, trained, outputs, before):
            return trained, outputs
        progress.note(STAYS_FROZEN)
        trained, outputs = plan.frozen, before
    trained.trunk = plan.trunk
    return trained, outputs


def _has_gained(plan: Plan, trained: Ensemble, after: Outputs, before: Outputs) -> bool:
    rows, metric = np.concatenate([split.val for split in plan.splits]), plan.settings.metric
    on_val = [torch.cat(outputs.val)[None] for outputs in (before, after)]
    if not on_val[1].isfinite().all():
        return False
    old, new = (trained.score(one, plan.dataset.labels[rows])[0][metric] or 0.0 for one in on_val)
    progress.status(f"Validation {metric}: {old:.3f} frozen, {new:.3f} fine-tuned.")
    return new < old if metric == "loss" else new > old
