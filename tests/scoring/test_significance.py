import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from briskfit.metrics import score
from briskfit.scoring.significance import paired_test, row_values, scored_classes, telling_rows

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "pr_auc", "loss")


def made_up(classes, seed, rows=60):
    """With ties among the probabilities."""
    random = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), random.integers(classes, size=rows)]
    weights = random.integers(1, 5, (len(labels), classes)) + 2 * np.eye(classes)[labels]
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32), labels


@given(st.integers(2, 4), st.integers(0, 1000), st.sampled_from(METRICS))
def test_the_rows_values_average_to_the_metric(classes, seed, metric):
    chances, labels = made_up(classes, seed)
    values = row_values(metric, chances, chances.argmax(1), labels, scored_classes(classes, 1))
    expected = score(chances, chances.argmax(1), labels, 1)[metric]
    assert values.mean() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("balanced_accuracy", reference.balanced_accuracy_score),
        ("f1", reference.f1_score),
        ("roc_auc", reference.roc_auc_score),
        ("pr_auc", reference.average_precision_score),
    ],
)
def test_a_rows_value_is_the_rate_at_which_its_weight_moves_the_metric(metric, measure):
    chances, labels = made_up(2, 0, rows=20)
    given = chances[:, 1] if metric.endswith("auc") else chances.argmax(1)
    nudged = [measure(labels, given, sample_weight=1 + 1e-6 * one) for one in np.eye(len(labels))]
    rates = (np.array(nudged) - measure(labels, given)) / 1e-6
    values = row_values(metric, chances, chances.argmax(1), labels, [1])
    np.testing.assert_allclose((values - values.mean()) / len(labels), rates, atol=1e-6)


def share_called_different(skills, rare_rows, copies=1):
    random = np.random.default_rng(0)
    labels, groups = np.arange(300) < rare_rows, np.repeat(np.arange(300), copies)
    found = []
    for _ in range(200):
        values = []
        for skill in skills:
            chances = np.c_[np.zeros(300), random.normal(skill * labels)][groups]
            values.append(row_values("pr_auc", chances, labels, labels[groups] * 1, [1]))
        telling = telling_rows("pr_auc", labels[groups] * 1)
        found.append(paired_test(values[0] - values[1], groups, telling) < 0.05)
    return np.mean(found)


@pytest.mark.parametrize(("rare_rows", "copies"), [(4, 1), (8, 1), (30, 1), (8, 5)])
def test_equal_classifiers_are_seldom_called_different(rare_rows, copies):
    assert share_called_different((2, 2), rare_rows, copies) < 0.09


def test_a_better_classifier_is_found():
    assert share_called_different((3, 1), 30) > 0.9
