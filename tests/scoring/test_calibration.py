import numpy as np
import pytest
import torch
from conftest import TESTS

import briskfit
from briskfit.inference.outputs import calibrated
from briskfit.scoring.calibration import fit_calibration, fit_temperature, guess_temperature


def drawn(rows, temperature=1.0, seed=0):
    """Probabilities that need this temperature to be true, and labels from the true ones."""
    random = np.random.default_rng(seed)
    logits = random.normal(0, 2.5, (rows, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(1)
    return torch.tensor(logits * temperature).softmax(1).float(), labels


def loss(chances, labels):
    return -chances[range(len(labels)), labels].log().mean().item()


@pytest.mark.parametrize("temperature", [0.4, 1, 3])
def test_the_temperature_is_found(temperature):
    chances, labels = drawn(5000, temperature)
    assert fit_temperature(chances, labels, 0, 5000) == pytest.approx(temperature, rel=0.06)


@pytest.mark.parametrize("rows", [3, 10, 30])
def test_few_rows_do_little_harm_to_true_probabilities(rows):
    chances, labels = drawn(5000)
    fitted = [fit_temperature(*drawn(rows, seed=seed), 0, rows) for seed in range(1, 30)]
    losses = [loss(calibrated(chances, 0, one), labels) for one in fitted]
    assert np.mean(losses) < 1.015 * loss(chances, labels)


def test_smoothing_is_undone_without_any_rows():
    chances, _ = drawn(200)
    np.testing.assert_allclose(calibrated(0.9 * chances + 0.025, 0.1, 1), chances, atol=0.006)


def test_smoothing_is_undone_only_where_the_rows_bear_it_out():
    def undone(rows, wrong_labels=0):
        chances, labels = drawn(rows)
        labels[:wrong_labels] = np.arange(wrong_labels) % 4
        return fit_calibration(0.9 * chances + 0.025, labels, 0.1, rows)[0]

    assert undone(5000) > 0.09
    assert undone(20) < 0.02
    assert (
        undone(5000, wrong_labels=500) == 0
    )  # which make the smoothed probabilities the true ones


def test_training_rows_that_are_known_by_heart_sharpen_nothing():
    chances, labels = drawn(2000, 0.5)
    assert guess_temperature(chances, chances.argmax(1).numpy(), 0) == 1
    assert 0.55 < guess_temperature(chances, labels, 0) < 0.7


@pytest.mark.parametrize("validation", [[], ["data.val_fraction=0"]])
def test_mnists_model_is_as_sure_as_it_is_right(real_data, validation):
    run = briskfit.train("data=mnist", *validation)
    confidence = np.load(run.path / "held_out.npz")["confidence"].mean()
    assert confidence == pytest.approx(run.result["test"]["accuracy"], abs=0.01)


def test_a_model_of_format_1_is_left_as_it_was():
    about = briskfit.load(TESTS / "stored/format-1/finished").ensemble.blueprint
    assert (about.smoothing, about.temperature, about.decision) == (0, 1, None)
