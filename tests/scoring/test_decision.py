import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from briskfit.metrics import score
from briskfit.scoring.decision import crossed_predictions, fit_decision, operating_points

MEASURES = {"f1": reference.f1_score, "balanced_accuracy": reference.balanced_accuracy_score}


def made_up(seed, rows=40, skill=1.5):
    random = np.random.default_rng(seed)
    labels = (np.arange(rows) < rows // 8).astype(int)
    rare = 1 / (1 + np.exp(2 - random.normal(skill * labels).round(1)))
    return np.c_[1 - rare, rare].astype(np.float32), labels


@pytest.mark.parametrize("metric", MEASURES)
@pytest.mark.parametrize("seed", range(3))
def test_no_threshold_beats_the_chosen_one(metric, seed):
    chances, labels = made_up(seed)
    predicted = (chances * fit_decision(chances, labels, 1, metric)).argmax(1)
    best = max(MEASURES[metric](labels, chances[:, 1] >= cut) for cut in np.unique(chances[:, 1]))
    assert MEASURES[metric](labels, predicted) == pytest.approx(best)


@given(st.integers(0, 1000))
def test_each_operating_point_is_what_its_threshold_gives(seed):
    chances, labels = made_up(seed)
    for point in operating_points(chances[:, 1], labels == 1):
        said = chances[:, 1] >= point.threshold
        assert (labels[said].mean(), said[labels == 1].mean()) == (point.precision, point.recall)


def test_a_rule_that_fits_noise_gains_nothing_on_other_rows():
    own, fair = [], []
    for seed in range(20):
        chances, labels = made_up(seed, 80, skill=0)
        weights = fit_decision(chances, labels, 1, "balanced_accuracy")
        crossed = crossed_predictions(chances, labels, np.arange(80), 1, "balanced_accuracy")
        own.append(MEASURES["balanced_accuracy"](labels, (chances * weights).argmax(1)))
        fair.append(MEASURES["balanced_accuracy"](labels, crossed))
    assert np.mean(own) > 0.57 > 0.53 > np.mean(fair)


@pytest.mark.parametrize(
    ("counts", "is_rare"),
    [
        ([80, 20], True),
        ([70, 30], False),
        ([49, 49, 2], True),
        ([50, 30, 20], False),
        ([30] * 15 + [2], False),
        ([400] + [2] * 15, True),
    ],
)
def test_what_counts_as_a_rare_class(counts, is_rare):
    labels = np.repeat(range(len(counts)), counts)
    chances = np.eye(len(counts), dtype=np.float32)[labels]
    assert bool(score(chances, labels, labels, len(counts) - 1).rare) == is_rare
