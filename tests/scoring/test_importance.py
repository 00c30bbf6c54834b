import numpy as np
import pytest

from briskfit.scoring.importance import Trial, importance


@pytest.mark.parametrize("columns", [5, 600])
def test_the_column_that_finds_a_rare_class_leads_within_the_budget(columns):
    inputs = np.random.default_rng(0).normal(size=(500, columns)).astype(np.float32)
    predicted = []

    def probabilities(rows):
        predicted.append(len(rows))
        return np.c_[rows[:, -2] <= 2, rows[:, -2] > 2].astype(np.float32)

    trial = Trial(probabilities, inputs, (inputs[:, -2] > 2).astype(int), np.arange(500))
    found = importance([trial], [str(at) for at in range(columns)], 10_000)
    (first, fall), *others = found.items()
    assert (first, fall) == (str(columns - 2), pytest.approx(0.5, abs=0.05))
    assert [fall for _, fall in others] == [0] * (columns - 1)
    assert sum(predicted) <= 10_000
