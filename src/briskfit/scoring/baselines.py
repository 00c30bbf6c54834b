"""Simple classifiers on the network's own rows, to say what its score is worth."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from briskfit.data.dataset import Dataset
from briskfit.data.splits import Split
from briskfit.data.tables.features import Columns
from briskfit.metrics import score
from briskfit.runs.result import Baseline
from briskfit.scores import RARE_PR_AUC, sign_test
from briskfit.scoring.decision import METRICS_WITH_A_RULE, fit_decision
from briskfit.scoring.significance import paired_test, row_values, scored_classes, telling_rows

_MOST_BOOSTED_CELLS = 2_000_000  # times the trees of a round: about a second or two
_MOST_LEVELS = 255  # that boosting takes as a category


class Rival(NamedTuple):
    """The network, on the test rows."""

    chances: np.ndarray
    predicted: np.ndarray
    measure: str  # in which it is compared


def baselines(
    dataset: Dataset,
    folds: Sequence[Split],
    groups: np.ndarray,
    rare: int,
    network: Rival,
    metric: str,
    fits_models: bool,
) -> dict[str, Baseline]:
    """Each is fitted for every fold, averaged like the members, and given a decision rule if the
    `metric` gives the network one."""
    labels, test = dataset.labels, dataset.test_rows
    kinds = {"majority": (_majority, folds)}
    if dataset.schema.columns and fits_models:
        kinds["logistic_regression"] = _logistic_regression, folds
        if len(test) and _boosting_is_cheap(dataset):  # once, and so on every row that it can have
            whole = Split(dataset.training_part, test[:0])
            kinds["gradient_boosting"] = (
                _boosting,
                folds[:1] if metric in METRICS_WITH_A_RULE else [whole],
            )
    found = {}
    for name, (fit, own_folds) in kinds.items():
        val = np.concatenate([fold.val for fold in own_folds])
        chances = [fit(dataset, fold.train, np.concatenate([fold.val, test])) for fold in own_folds]
        on_val = np.concatenate([one[: len(one) - len(test)] for one in chances])
        on_test = np.mean([one[len(one) - len(test) :] for one in chances], axis=0)
        weights = [1.0]
        if name != "majority" and metric in METRICS_WITH_A_RULE and len(val):
            weights = fit_decision(on_val, labels[val], rare, metric)
        ranks = name != "majority" or network.measure.endswith("auc")
        val_score, test_score = (
            score(of, (of * weights).argmax(1), labels[rows], rare, groups[rows], ranks)
            if len(rows)
            else None
            for of, rows in ((on_val, val), (on_test, test))
        )
        ours = network._replace(chances=on_test, predicted=(on_test * weights).argmax(1))
        p_value = _p_value(network, ours, labels[test], groups[test], rare) if len(test) else None
        found[name] = Baseline(val_score, test_score, p_value, network.measure)
    return found


def _p_value(
    first: Rival, second: Rival, labels: np.ndarray, groups: np.ndarray, rare: int
) -> float:
    if first.measure == "accuracy":
        return sign_test(first.predicted == labels, second.predicted == labels, groups)
    metric, classes = first.measure, scored_classes(first.chances.shape[1], rare)
    telling = telling_rows(metric, labels)
    if metric == RARE_PR_AUC:
        metric, classes, telling = "pr_auc", [rare], labels == rare
    ours, theirs = (
        row_values(metric, one.chances, one.predicted, labels, classes) for one in (first, second)
    )
    p_value = paired_test(ours - theirs, groups, telling)
    return 1.0 if p_value is None else p_value


def _majority(dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = np.bincount(dataset.labels[train], minlength=len(dataset.schema.classes))
    return np.broadcast_to(counts / len(train), (len(rows), len(counts)))


@cache
def _thread_pools() -> ThreadpoolController:
    import sklearn.ensemble  # noqa: F401 (it finds only the pools that are loaded)

    return ThreadpoolController()


def _logistic_regression(dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    if len(np.unique(dataset.labels[train])) < 2 or not len(rows):
        return _majority(dataset, train, rows)
    preprocessing = Columns(dataset.schema, normalize=True, bins=0)
    preprocessing.fit(dataset.inputs, train)

    def features(of: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(of), *preprocessing.output_shape), np.float32)
        for start in range(0, len(of), 4096):
            block = torch.from_numpy(dataset.inputs[of[start : start + 4096]])
            matrix[start : start + 4096] = preprocessing(block).numpy()
        return matrix

    # NumPy and SciPy each bring a pool of threads, and taking turns they starve each other.
    with warnings.catch_warnings(), _thread_pools().limit(limits=1, user_api="blas"):
        warnings.simplefilter("ignore")  # about convergence, and about classes with few rows
        model = LogisticRegression(max_iter=200).fit(features(train), dataset.labels[train])
    return _chances(model, features(rows), dataset)


def _boosting_is_cheap(dataset: Dataset) -> bool:
    classes = len(dataset.schema.classes)
    cells = max(len(dataset.labels), 2_000) * max(len(dataset.schema.columns), 20)
    return cells * (classes if classes > 2 else 1) <= _MOST_BOOSTED_CELLS


def _boosting(dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingClassifier

    inputs, labels = dataset.inputs, dataset.labels[train]
    used = np.flatnonzero(~np.isnan(inputs[train]).all(0))
    if len(np.unique(labels)) < 2 or not len(used):
        return _majority(dataset, train, rows)
    model = HistGradientBoostingClassifier(
        categorical_features=[
            0 < len(dataset.schema.columns[at].levels) <= _MOST_LEVELS for at in used
        ],
        early_stopping=False,  # its own split refuses a class of one row
        random_state=0,
    )
    with _thread_pools().limit(
        limits=1, user_api="openmp"
    ):  # beside torch's threads, more is slower
        return _chances(model.fit(inputs[train][:, used], labels), inputs[rows][:, used], dataset)


def _chances(model: Any, inputs: np.ndarray, dataset: Dataset) -> np.ndarray:
    chances = np.zeros((len(inputs), len(dataset.schema.classes)))
    chances[:, model.classes_] = model.predict_proba(inputs)
    return chances
