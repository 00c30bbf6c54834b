"""briskfit's recipe for tables, as a scikit-learn classifier."""

import tempfile
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from briskfit import api, progress
from briskfit.errors import UserError

_KEYS = {
    "epochs": "epochs",
    "hidden": "model.hidden",
    "learning_rate": "optimizer.lr",
    "batch_size": "batch_size",
    "folds": "folds",
    "metric": "metric",
}


class InputError(UserError, ValueError):
    """What scikit-learn expects of bad input, and briskfit too."""


def _may_count(column: pd.Series) -> bool:
    return (
        column.dtype.kind in "iuf" and bool((column.dropna() % 1 == 0).all()) and column.is_unique
    )


class BriskClassifier(ClassifierMixin, BaseEstimator):
    """Takes a DataFrame as it is, with categories, dates and gaps, or an array of numbers.

    A parameter left at None keeps the recipe's value. `overrides` are any further settings of
    `briskfit train`, such as `["model.dropout=0.1"]`. No rows are set aside for a test, and the
    run's folder is deleted once the model is in memory.

    After `fit`: `classes_`, `feature_importances_`, the model as `model_`, whose classes are
    positions in `classes_`, and the run's result.json as `result_`.
    """

    def __init__(
        self,
        *,
        epochs: float | None = None,
        hidden: Sequence[int] | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        folds: int | None = None,
        metric: str | None = None,
        overrides: Sequence[str] = (),
        random_state: Any = 0,
    ) -> None:
        self.epochs = epochs
        self.hidden = hidden
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.folds = folds
        self.metric = metric
        self.overrides = overrides
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> "BriskClassifier":
        table, y = self._table(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(table, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}; two are needed.")
        target = pd.Series(labels, name="the class to predict")  # unlike any column's name
        with tempfile.TemporaryDirectory() as folder:
            settings = (*self._settings(table), f"runs_dir={folder}", "out=null")
            try:
                run = api.train(*settings, data=(table, target), quiet=True)
            except UserError as error:
                raise InputError(str(error)) from error
            self.model_ = api.load(run, trust=True)  # any class that it names is the caller's own
        self.classes_, self.result_ = classes, run.result
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """rows × classes, in the order of `classes_`."""
        chances = np.zeros((len(found := self._chances(X)), len(self.classes_)))
        chances[:, np.array(self.model_.classes)] = found
        return chances / chances.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, unless `metric` gave the model a decision rule."""
        chances = self._chances(X)
        return self.classes_[self.model_.labels(chances)]

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each column of `X`, how far shuffling it lowers the true class's probability."""
        check_is_fitted(self)
        names = self.model_.schema.layout[: self.n_features_in_]
        return np.array([self.result_["importance"].get(name, 0.0) for name in names])

    def _settings(self, table: pd.DataFrame) -> list[str]:
        given = {key: getattr(self, name) for name, key in _KEYS.items()}
        if not isinstance(seed := self.random_state, Integral):
            seed = check_random_state(seed).randint(2**31)
        overrides = [self.overrides] if isinstance(self.overrides, str) else self.overrides
        # An array's columns were all chosen as features: none is taken for a row counter.
        is_named = hasattr(self, "feature_names_in_")
        kept = [] if is_named else [name for name in table if _may_count(table[name])]
        return [
            *("data.test_fraction=0", f"seed={seed}", f"data.keep=[{','.join(kept)}]"),
            *(f"{key}={np.asarray(one).tolist()}" for key, one in given.items() if one is not None),
            *overrides,
        ]

    def _chances(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        try:
            with progress.muted():
                return self.model_.predict_proba(self._table(X, reset=False))
        except UserError as error:
            raise InputError(str(error)) from error

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """With the columns under the names that they had in `fit`."""
        checks: dict[str, Any] = {"skip_check_array": True}
        if not isinstance(X, pd.DataFrame):
            has_text = np.asarray(X).dtype.kind in "OU" and any(
                isinstance(cell, str) for cell in np.asarray(X, object).flat
            )
            checks = {"accept_sparse": True, "ensure_all_finite": "allow-nan"}
            checks["dtype"] = object if has_text else np.float64
        X = validate_data(self, X, reset=reset, **checks)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])
        table = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
        return table.set_axis(list(names), axis=1).reset_index(drop=True)
