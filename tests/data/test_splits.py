import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from briskfit.data.copies import joined
from briskfit.data.stratify import deal, hold_out

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 40)), min_size=10, max_size=120)
SEEDS = st.integers(0, 1000)


@given(ROWS, st.floats(0.05, 0.6), SEEDS)
def test_holding_out_is_stratified_and_leaves_every_class(rows, fraction, seed):
    labels = np.array(rows)[:, 0]
    held = hold_out(labels, None, fraction, seed)
    assert set(labels[~held]) == set(labels)
    assert abs(held.sum() - fraction * len(labels)) <= 1
    for label in set(labels):
        assert abs(held[labels == label].sum() - fraction * (labels == label).sum()) <= 2


@given(ROWS, st.integers(2, 6), SEEDS)
def test_no_split_parts_a_group(rows, folds, seed):
    labels, groups = np.array(rows).T
    for side in (hold_out(labels, groups, 0.3, seed), deal(labels, groups, folds, seed)):
        assert all(len(set(side[groups == group])) == 1 for group in groups)


@given(ROWS, st.integers(2, 6), SEEDS)
def test_folds_are_even_overall_and_in_each_class(rows, folds, seed):
    labels = np.array(rows)[:, 0]
    fold_of = deal(labels, None, folds, seed)
    for part in (fold_of, *(fold_of[labels == label] for label in set(labels))):
        assert np.ptp(np.bincount(part, minlength=folds)) <= 1


def test_groups_of_two_kinds_are_joined():
    assert joined(np.array([0, 0, 1, 2, 3]), np.array([5, 6, 6, 7, 8])).tolist() == [0, 0, 0, 1, 2]


@given(SEEDS, st.integers(2, 400))
def test_a_large_group_does_not_bend_the_parts(seed, large):
    groups = np.r_[np.zeros(large, int), np.arange(1, 601)]
    labels = np.r_[np.zeros(large, int), np.arange(600) % 10 == 0]
    held = hold_out(labels, groups, 0.2, seed)
    assert np.abs(np.bincount(labels[held]) - 0.2 * np.bincount(labels)).max() <= 1


@given(SEEDS)
def test_groups_of_mixed_classes_keep_the_shares(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(60), random.integers(5, 40, 60))
    labels = (random.random(len(groups)) < random.beta(0.5, 3, 60)[groups]).astype(int)
    share = np.bincount(labels) / 5
    held = hold_out(labels, groups, 0.2, seed)
    assert np.abs(np.bincount(labels[held]) - share).max() <= 4
    fold_of = deal(labels, groups, 5, seed)
    for fold in range(5):
        assert np.abs(np.bincount(labels[fold_of == fold]) - share).max() <= 25
