import pickle
import tempfile

import numpy as np
import pytest
from conftest import bird_table
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from briskfit import BriskClassifier

QUICK = {"epochs": 20, "hidden": (16,), "folds": 2}
SKIPPED = {"check_array_api_input": "scikit-learn runs it only where SCIPY_ARRAY_API is set"}


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks_pass():
    results = check_estimator(BriskClassifier(**QUICK))
    assert len(results) > 50
    assert {one["check_name"] for one in results if one["status"] != "passed"} <= set(SKIPPED)


def test_it_takes_a_raw_table_and_leaves_nothing_behind(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "work"))
    x = bird_table().sample(frac=1, random_state=0).rename(columns={"ringed": "label"})
    y = x.pop("species")
    fitted = BriskClassifier().fit(x, y)
    assert ([path.name for path in tmp_path.rglob("*")], *capsys.readouterr()) == (["work"], "", "")
    assert fitted.score(x, y) > 0.9
    assert (pickle.loads(pickle.dumps(fitted)).predict_proba(x) == fitted.predict_proba(x)).all()
    shuffled = permutation_importance(fitted, x, y, n_repeats=2, random_state=0).importances_mean
    assert x.columns[shuffled.argmax()] == x.columns[fitted.feature_importances_.argmax()] == "beak"


def test_it_works_in_a_pipeline_and_a_search():
    x, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), BriskClassifier(**QUICK))
    assert cross_val_score(pipeline, x, y, cv=2, scoring="roc_auc_ovr").min() > 0.9
    grid = {"briskclassifier__learning_rate": np.array([1e-7, 0.02])}
    assert GridSearchCV(pipeline, grid, cv=2).fit(x, y).best_index_ == 1


def test_classes_are_in_scikit_learns_order_and_every_column_is_used():
    x = np.arange(120)[:, None]  # in a file, it would count the rows
    y = np.array(["10", "9", "True"])[x[:, 0] // 40]
    fitted = BriskClassifier(folds=2, hidden=[16]).fit(x, y)
    assert fitted.classes_[fitted.predict_proba([[5], [60], [115]]).argmax(1)].tolist() == [
        *y[::40]
    ]


def test_a_wrong_setting_is_a_value_error():
    with pytest.raises(ValueError, match="metric"):
        clone(BriskClassifier(metric="recal")).fit(*load_wine(return_X_y=True))
