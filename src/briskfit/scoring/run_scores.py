"""Finish a trained model on its validation rows, then take the one look at its test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from briskfit.metrics import own_scores
from briskfit.runs.held_out import HeldOut
from briskfit.runs.result import Baseline
from briskfit.scores import Score
from briskfit.scoring.baselines import Rival, baselines
from briskfit.scoring.finishing import describe_rule, finish_model
from briskfit.scoring.importance import Trial, importance
from briskfit.scoring.outputs import Outputs
from briskfit.settings import Settings

_MISTAKES_KEPT = 24
_MEMBERS_TRIED, _LEAST_BUDGET = 5, 10_000
_SAMPLE_ROWS, _SAMPLE_PICTURES = 1_000, 4


@dataclass
class RunScores:
    val: Score | None
    test: Score | None
    members: list[tuple[Score | None, Score | None]]
    baselines: dict[str, Baseline]
    importance: dict[str, float] | None
    rule: dict[str, Any]  # the result's keys on the decision
    held_out: HeldOut

    def for_the_result(self) -> dict[str, Any]:
        names = ("val", "test", "baselines", "importance")
        return {name: getattr(self, name) for name in names} | self.rule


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
    finish_model(ensemble, on_val, dataset, out_of_fold, groups, settings)
    rare = ensemble.blueprint.rare
    assert rare is not None

    def scored(of: torch.Tensor, rows: np.ndarray) -> tuple[Score, np.ndarray]:
        found, chances = ensemble.score(of, labels[rows], groups[rows])
        found.own = own_scores(metrics, chances, labels[rows])
        return found, chances

    def alone(of: torch.Tensor, rows: np.ndarray) -> Score:
        ranks = settings.metric.endswith("auc")
        return ensemble.score(of[None], labels[rows], groups[rows], ranks)[0]

    none: list[Any] = [None] * len(splits)
    val_score, member_vals, val_chances = None, none, np.empty((0, len(dataset.schema.classes)))
    if on_val is not None:
        val_score, val_chances = scored(on_val, out_of_fold)
        member_vals = [alone(of, split.val) for of, split in zip(outputs.val, splits, strict=True)]
        val_score.n = len(np.unique(out_of_fold))
        if val_score.rare:
            val_score.rare.n = int((labels[np.unique(out_of_fold)] == rare).sum())
        val_score.spread = stdev(one.accuracy for one in member_vals) if len(splits) > 1 else None
    test_score, member_tests, test_chances = None, none, val_chances[:0]
    if outputs.test is not None:
        test_score, test_chances = scored(outputs.test, test)
        member_tests = [alone(of, test) for of in outputs.test]

    shown = test_score or val_score
    measure = shown.yardstick(settings.metric) if shown else "accuracy"
    if measure == "loss" and ensemble.blueprint.loss == "mse":  # the baselines' is another loss
        measure = "accuracy"
    network = Rival(test_chances, ensemble.decide(test_chances), measure)
    folds, fits_models = splits[: int(settings.folds)], settings.data.source != "iris"
    return RunScores(
        val_score,
        test_score,
        list(zip(member_vals, member_tests, strict=True)),
        baselines(dataset, folds, groups, rare, network, settings.metric, fits_models),
        _importance(ensemble, dataset, splits) if dataset.schema.columns else None,
        describe_rule(
            ensemble, val_chances, labels[out_of_fold], groups[out_of_fold], settings.metric
        ),
        _held_out(ensemble, dataset, groups, out_of_fold, val_chances, test_chances),
    )


def _importance(ensemble: Ensemble, dataset: Dataset, splits: Sequence[Split]) -> dict[str, float]:
    """On each member's validation rows, or without any its training rows, at about a third of the
    cost of one epoch."""

    def trial(member: Any, split: Split) -> Trial:
        return Trial(
            lambda inputs: ensemble.combined(member.outputs(inputs)[None]).numpy(),
            *(dataset.inputs, dataset.labels, split.val if len(split.val) else split.train),
        )

    trials = list(map(trial, ensemble.members, splits[:_MEMBERS_TRIED]))
    budget = max(_LEAST_BUDGET, len(splits[0].train) * len(trials))
    return importance(trials, [column.name for column in dataset.schema.columns], budget)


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
