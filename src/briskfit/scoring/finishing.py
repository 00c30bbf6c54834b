"""What a model is given once it is trained: its calibration and its decision rule."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from briskfit import progress
from briskfit.data.dataset import Dataset
from briskfit.data.pictures.on_disk import only
from briskfit.data.shuffling import shuffled
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.outputs import probabilities
from briskfit.metrics import rarest, score
from briskfit.scores import independent
from briskfit.scoring import decision
from briskfit.scoring.calibration import fit_calibration, guess_temperature
from briskfit.settings import Settings

_TRAINING_ROWS_TRIED = 5_000
_PHOTOS_TRIED = 200  # each goes through the pretrained network again


def finish_model(
    ensemble: Ensemble,
    outputs: Tensor | None,
    dataset: Dataset,
    rows: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
) -> None:
    """Sets both in the blueprint. `outputs` are the members' on their validation `rows`."""
    trained_on, classes = dataset.labels[dataset.training_part], len(dataset.schema.classes)
    rare, metric, smoothing = rarest(trained_on, classes), settings.metric, settings.label_smoothing
    ensemble.blueprint = replace(ensemble.blueprint, rare=rare)
    if dataset.format == 1:  # a resumed run ends as it would have
        return

    labels, weights = dataset.labels[rows], None
    if outputs is not None:
        chances = probabilities(outputs[0], ensemble.blueprint.loss)
        smoothing, temperature = fit_calibration(
            chances, labels, smoothing, independent(groups[rows])
        )
    elif smoothing and not settings.datamodule:
        temperature = _from_training_rows(ensemble, dataset, smoothing)
    else:
        temperature = 1.0
    ensemble.blueprint = replace(ensemble.blueprint, smoothing=smoothing, temperature=temperature)

    if outputs is not None and metric in decision.METRICS_WITH_A_RULE:
        weights = decision.fit_decision(ensemble.combined(outputs).numpy(), labels, rare, metric)
    elif metric == "balanced_accuracy":
        weights = decision.evening_weights(trained_on, classes)
    elif metric == "f1":
        progress.note("Without validation rows no rule is chosen for F1: the likeliest class wins.")
    ensemble.blueprint = replace(ensemble.blueprint, decision=weights)


def _from_training_rows(ensemble: Ensemble, dataset: Dataset, smoothing: float) -> float:
    part = dataset.training_part
    rows = part[shuffled(len(part), 0)[: _PHOTOS_TRIED if ensemble.trunk else _TRAINING_ROWS_TRIED]]
    chances = probabilities(ensemble.outputs(only(dataset.inputs, rows)), ensemble.blueprint.loss)
    return guess_temperature(chances.mean(0), dataset.labels[rows], smoothing)


def describe_rule(
    ensemble: Ensemble, chances: np.ndarray, labels: np.ndarray, groups: np.ndarray, metric: str
) -> dict[str, Any]:
    """The result's keys on the decision, from the validation rows."""
    weights, rare = ensemble.blueprint.decision, ensemble.blueprint.rare
    assert rare is not None
    found: dict[str, Any] = {"rare": rare, "decision": weights}
    if chances.shape[1] == 2:
        found["threshold"] = weights and weights[1 - rare]
    if chances.shape[1] == 2 and len(labels):
        found["operating_points"] = decision.operating_points(chances[:, rare], labels == rare)
    if weights and len(labels):
        crossed = decision.crossed_predictions(chances, labels, groups, rare, metric)
        own, fair = (
            score(chances, predicted, labels, rare, ranks=False)[metric] or 0.0
            for predicted in (ensemble.decide(chances), crossed)
        )
        found["flattery"] = max(0.0, own - fair)
    return found
