"""Runs that earlier releases wrote. They must open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TESTS

import briskfit

INPUTS = {"table": "birds.csv", "pictures": "bars", "photos": "blotches"}


def test_the_stored_runs_of_format_1_still_open(cli):
    shutil.copytree(TESTS / "stored/format-1", "stored")
    flowers = [[5.1, 3.5, 1.4, 0.2], [6.0, 2.7, 4.2, 1.3], [7.7, 3.0, 6.1, 2.3]]
    expected = np.loadtxt("stored/probabilities.txt")
    np.testing.assert_allclose(
        briskfit.load("stored/finished").predict_proba(flowers), expected, atol=1e-5
    )
    resumed = briskfit.resume("stored/interrupted")
    assert resumed.result["resumed_from_step"] == 24
    np.testing.assert_allclose(briskfit.load(resumed).predict_proba(flowers), expected, atol=1e-3)
    assert briskfit.resume("stored/finished", "epochs=13").result["steps"] == 78
    for words in (
        ["evaluate", "stored/finished"],
        ["report", "stored/finished"],
        ["compare", "stored"],
    ):
        assert cli(*words).code == 0


@pytest.fixture
def format_2():
    shutil.copytree(TESTS / "stored/format-2", ".", dirs_exist_ok=True)


def assert_predicts_as_stored(cli, run, name, tolerance):
    assert cli("predict", run, INPUTS[name], "-o", "now.csv").code == 0
    now, then = pd.read_csv("now.csv"), pd.read_csv(f"{name}/predictions.csv")
    pd.testing.assert_frame_equal(now, then, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", INPUTS)
def test_a_finished_run_of_format_2_opens_whole(cli, format_2, name):
    run = f"{name}/finished"
    assert_predicts_as_stored(cli, run, name, 1e-4)
    assert_predicts_as_stored(cli, f"{run}/model.safetensors", name, 1e-4)
    stored = json.loads(Path(run, "result.json").read_text())
    assert briskfit.Run(run).result.items() >= stored.items()
    assert briskfit.Run(run).evaluate()["accuracy"] == stored["test"]["accuracy"]
    for words in (["evaluate", run, "-o", "rows.csv"], ["report", run], ["compare", name]):
        assert cli(*words).code == 0


@pytest.mark.parametrize("name", ["table", "pictures"])
def test_a_run_of_format_2_goes_on(cli, format_2, name):
    resumed = briskfit.resume(f"{name}/interrupted")
    assert 0 < resumed.result["resumed_from_step"] < resumed.result["steps"]
    assert_predicts_as_stored(cli, resumed.path, name, 5e-3)
    assert (
        briskfit.resume(f"{name}/finished", "epochs=8").result["steps"]
        == 2 * resumed.result["steps"]
    )
