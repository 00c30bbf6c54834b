"""Finish a trained model on its validation rows, then take the one look at its test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import stdev
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric

from briskfit.data.dataset import Dataset
from briskfit.data.shuffling import shuffled
from briskfit.data.splits import Split
from briskfit.errors import RunFailed
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.outputs import probabilities
from briskfit.metrics import own_scores, rarest
from briskfit.runs.held_out import HeldOut
from briskfit.runs.result import Baseline
from briskfit.scores import Score, independent
from briskfit.scoring.baselines import baselines
from briskfit.scoring.calibration import fit_decision, fit_temperature
from briskfit.scoring.outputs import Outputs
from briskfit.settings import Settings

_MISTAKES_KEPT = 24
_SAMPLE_ROWS, _SAMPLE_PICTURES = 1_000, 4


@dataclass
class RunScores:
    val: Score | None
    test: Score | None
    members: list[tuple[Score | None, Score | None]]
    baselines: dict[str, Baseline]
    threshold: float | None
    held_out: HeldOut

    def for_the_result(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("val", "test", "baselines", "threshold")}


def score_run(
    ensemble: Ensemble,
    outputs: Outputs,
    dataset: Dataset,
    splits: Sequence[Split],
    settings: Settings,
    metrics: Mapping[str, Metric],
) -> RunScores:
    """Sets the calibration and the decision rule in the ensemble's blueprint."""
    if not all(one.isfinite().all() for one in (*outputs.val, outputs.test) if one is not None):
        raise RunFailed("The trained model's outputs are not finite. Try a lower optimizer.lr.")
    labels, test = dataset.labels, dataset.test_rows
    groups = np.arange(len(labels)) if dataset.groups is None else dataset.groups
    # Each row as often as it was held out: once in each repeat.
    out_of_fold = np.concatenate([split.val for split in splits])
    on_val = torch.cat(outputs.val)[None] if outputs.val else None
    _finish_model(ensemble, on_val, dataset, out_of_fold, groups, settings)

    def scored(of: torch.Tensor, rows: np.ndarray) -> tuple[Score, np.ndarray]:
        found, chances = ensemble.score(of, labels[rows], groups[rows])
        found.own = own_scores(metrics, chances, labels[rows])
        return found, chances

    def alone(of: torch.Tensor, rows: np.ndarray) -> Score:
        return ensemble.score(of[None], labels[rows], groups[rows], ranks=False)[0]

    none: list[Any] = [None] * len(splits)
    val_score, member_vals, val_chances = None, none, np.empty((0, len(dataset.schema.classes)))
    if on_val is not None:
        val_score, val_chances = scored(on_val, out_of_fold)
        member_vals = [alone(of, split.val) for of, split in zip(outputs.val, splits, strict=True)]
        val_score.n = len(np.unique(out_of_fold))
        val_score.spread = stdev(one.accuracy for one in member_vals) if len(splits) > 1 else None
    test_score, member_tests, test_chances = None, none, val_chances[:0]
    if outputs.test is not None:
        test_score, test_chances = scored(outputs.test, test)
        member_tests = [alone(of, test) for of in outputs.test]

    decision, rare = ensemble.blueprint.decision, ensemble.blueprint.rare
    assert rare is not None
    return RunScores(
        val_score,
        test_score,
        list(zip(member_vals, member_tests, strict=True)),
        baselines(
            dataset,
            splits[: settings.folds],
            groups,
            rare,
            ensemble.decide(test_chances),
            settings.data.source != "iris",
        ),
        decision[1 - rare] if decision and len(decision) == 2 else None,
        _held_out(ensemble, dataset, groups, out_of_fold, val_chances, test_chances),
    )


def _finish_model(
    ensemble: Ensemble,
    outputs: torch.Tensor | None,
    dataset: Dataset,
    rows: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
) -> None:
    about, labels = ensemble.blueprint, dataset.labels[rows]
    if dataset.format == 1:  # a resumed run ends as it would have
        smoothing, outputs = 0.0, None
    else:
        smoothing = settings.label_smoothing
    rare = rarest(dataset.labels[dataset.training_part], len(about.schema.classes))
    ensemble.blueprint = about = replace(about, smoothing=smoothing, rare=rare)
    if outputs is None:
        return
    chances = probabilities(outputs[0], about.loss)
    temperature = fit_temperature(chances, labels, smoothing, independent(groups[rows]))
    ensemble.blueprint = about = replace(about, temperature=temperature)
    if settings.metric in ("balanced_accuracy", "f1"):
        decision = fit_decision(ensemble.combined(outputs).numpy(), labels, rare, settings.metric)
        ensemble.blueprint = replace(about, decision=decision)


def _held_out(
    ensemble: Ensemble,
    dataset: Dataset,
    groups: np.ndarray,
    out_of_fold: np.ndarray,
    val_chances: np.ndarray,
    test_chances: np.ndarray,
) -> HeldOut:
    inputs, labels = dataset.inputs, dataset.labels
    origins = np.arange(1, len(labels) + 1) if dataset.origins is None else dataset.origins
    val, which, turns = np.unique(out_of_fold, return_inverse=True, return_counts=True)
    hits = np.bincount(which, ensemble.decide(val_chances) == labels[out_of_fold]) / turns
    sums = [np.bincount(which, column) for column in val_chances.T]
    val_chances = (np.stack(sums, 1) / turns[:, None]).astype(np.float32)

    rows, chances = (dataset.test_rows, test_chances) if len(test_chances) else (val, val_chances)
    predicted = ensemble.decide(chances)
    confidence = chances[np.arange(len(rows)), predicted]
    wrong = np.flatnonzero(predicted != labels[rows])
    mistakes = wrong[(-confidence[wrong]).argsort(kind="stable")[:_MISTAKES_KEPT]]
    sample = shuffled(len(rows), 0)[: _SAMPLE_ROWS if inputs.ndim == 2 else _SAMPLE_PICTURES]
    return HeldOut(
        *(val, hits.astype(np.float32), rows, labels[rows], predicted, confidence),
        *(mistakes, inputs[rows[mistakes]], sample, inputs[rows[sample]]),
        *(chances, groups[rows], origins[rows]),
        *(val_chances, groups[val], origins[val], labels[val], ensemble.decide(val_chances)),
    )
