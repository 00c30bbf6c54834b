import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from briskfit.metrics import score
from briskfit.reports.paired import corrected_t_test
from briskfit.scores import independent, interval, sign_test


@given(st.integers(2, 5), st.integers(0, 1000), st.sampled_from([1, 6]))
def test_scores_are_scikit_learns(classes, seed, decimals):
    random = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), random.integers(classes, size=60)]
    weights = (
        random.random((len(labels), classes)).round(decimals) + 0.5 * np.eye(classes)[labels] + 0.01
    )
    chances = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    predicted, rare = chances.argmax(1), seed % 2
    found = score(chances, predicted, labels, rare)
    if classes == 2:
        truth, given, f1 = labels == rare, chances[:, rare], {"pos_label": rare}
    else:
        truth, given, f1 = np.eye(classes)[labels], chances, {"average": "macro"}
    expected = {
        "accuracy": reference.accuracy_score(labels, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, predicted),
        "loss": reference.log_loss(labels, chances),
        "f1": reference.f1_score(labels, predicted, **f1),
        "roc_auc": reference.roc_auc_score(truth, given),
        "pr_auc": reference.average_precision_score(truth, given),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_wilsons_interval_is_the_published_one():
    np.testing.assert_allclose(interval(81 / 263, 263), [0.2553, 0.3662], atol=1e-4)


def test_copies_and_groups_add_no_certainty():
    labels, predicted = np.arange(40) % 2, np.arange(40) % 4 // 3
    rows, chances = np.tile(np.arange(40), 5), np.full((200, 2), 0.5)
    copied = score(chances, predicted[rows], labels[rows], 1, groups=rows)
    assert (copied.n, copied.independent) == (200, 40)
    assert copied.interval == score(chances[:40], predicted, labels, 1).interval
    assert independent(np.r_[np.zeros(90), np.arange(1, 11)]) == 1
    hits = predicted == labels, labels == 1
    assert sign_test(hits[0][rows], hits[1][rows], rows) == sign_test(*hits, np.arange(40))


def test_mcnemar_against_the_binomial_table():
    ours = np.r_[np.ones(10), np.zeros(2), np.ones(30)].astype(bool)
    theirs = np.r_[np.zeros(10), np.ones(32)].astype(bool)
    assert sign_test(ours, theirs, np.arange(42)) == pytest.approx(2 * (1 + 12 + 66) / 2**12)


def test_nadeau_and_bengio_by_hand():
    # Mean 0.03 and variance 0.00025 give t = 0.03 / √(0.00025 × (1/5 + 1/4)) = √8, and with four
    # degrees of freedom p = 1 − t (t² + 6) / (t² + 4)^1.5.
    gaps = np.array([0.01, 0.02, 0.03, 0.04, 0.05])
    assert corrected_t_test(gaps, 1 / 4) == pytest.approx(1 - 8**0.5 * 14 / 12**1.5)
