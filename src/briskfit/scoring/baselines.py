"""Simple classifiers on the network's own rows, to say what its score is worth."""

import warnings
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from briskfit.data.dataset import Dataset
from briskfit.data.splits import Split
from briskfit.data.tables.features import Columns
from briskfit.metrics import score
from briskfit.runs.result import Baseline
from briskfit.scores import sign_test


def baselines(
    dataset: Dataset,
    folds: Sequence[Split],
    groups: np.ndarray,
    rare: int,
    predicted: np.ndarray,
    fits_models: bool,
) -> dict[str, Baseline]:
    """Each is fitted for every fold, and averaged like the members. `predicted` is what the
    network made of the test rows."""
    kinds = {"majority": _majority}
    if dataset.schema.columns and fits_models:
        kinds["logistic_regression"] = _logistic_regression
    labels, test = dataset.labels, dataset.test_rows
    val = np.concatenate([fold.val for fold in folds])
    found = {}
    for name, fit in kinds.items():
        chances = [fit(dataset, fold.train, np.concatenate([fold.val, test])) for fold in folds]
        on_val = np.concatenate([one[: len(one) - len(test)] for one in chances])
        on_test = np.mean([one[len(one) - len(test) :] for one in chances], axis=0)
        scores = [
            score(of, of.argmax(1), labels[rows], rare, groups[rows], name != "majority")
            if len(rows)
            else None
            for of, rows in ((on_val, val), (on_test, test))
        ]
        hits = (predicted == labels[test], on_test.argmax(1) == labels[test])
        found[name] = Baseline(
            scores[0], scores[1], sign_test(*hits, groups[test]) if len(test) else None
        )
    return found


def _majority(dataset: Dataset, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = np.bincount(dataset.labels[train], minlength=len(dataset.schema.classes))
    return np.broadcast_to(counts / len(train), (len(rows), len(counts)))


@cache
def _thread_pools() -> ThreadpoolController:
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
    chances = np.zeros((len(rows), len(dataset.schema.classes)))
    chances[:, model.classes_] = model.predict_proba(features(rows))
    return chances
