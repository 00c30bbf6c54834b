import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import TABLE, barred_pictures, bird_table

import briskfit
from briskfit.data.tables.table import Hints


@pytest.fixture
def run(birds):
    return briskfit.train(*TABLE, "out=run")


def test_csv_output_holds_no_formula(cli):
    frame = bird_table().replace(
        {"Adelie": "=cmd|' /C calc'!A0", "Chinstrap": "-1", "Gentoo": "+1"}
    )
    frame.to_csv("birds.csv", index=False)
    run = briskfit.train(*TABLE)
    assert cli("predict", run.path, "birds.csv", "-o", "out.csv").code == 0
    assert cli("predict", run.path, "birds.csv").out == Path("out.csv").read_text()
    header, *rows = csv.reader(io.StringIO(Path("out.csv").read_text()))
    assert (header[:2], len(rows)) == (["prediction", "probability_-1"], 120)
    assert {row[0] for row in rows} == {"'=cmd|' /C calc'!A0", "-1", "+1"}


def test_predict_loses_no_file(cli, run, birds):
    before = birds.read_bytes()
    assert cli("predict", "run", birds, "-o", birds).code == 2
    Path("bad.csv").write_text("a,b\n1,2\n")
    assert cli("predict", "run", "bad.csv", "-o", birds).code == 2
    assert birds.read_bytes() == before


def test_evaluate_agrees_with_the_run(cli, birds):
    bird_table(45, seed=2).to_csv("new.csv", index=False)
    run = briskfit.train(*TABLE, "data.test_path=new.csv")
    stored, anew = (
        json.loads(cli("evaluate", run.path, *data, "--json").out) for data in ([], ["new.csv"])
    )
    assert stored == anew
    assert np.trace(stored["confusion"]) / 45 == run.result["test"]["accuracy"]
    assert "Balanced accuracy" in cli("evaluate", run.path).out
    assert run.evaluate(bird_table(45, seed=2))["accuracy"] == stored["accuracy"]


def test_scoring_is_in_float32_and_in_evaluation_mode():
    run = briskfit.train("data=mnist", "precision=bfloat16", "batch_size=32", "epochs=2")
    pictures, labels = barred_pictures(60, seed=10)
    chances = briskfit.load(run).predict_proba(pictures)
    assert -np.log(chances[range(60), labels]).mean() == pytest.approx(
        run.result["test"]["loss"], abs=1e-5
    )


def test_a_file_that_is_no_model_is_refused(cli, birds):
    answer = cli("predict", birds, birds)
    assert (answer.code, "not a whole briskfit model" in answer.err) == (2, True)


def test_a_submission_numbers_its_rows_across_chunks(cli, run, birds, monkeypatch):
    monkeypatch.setattr(Hints, "chunk_rows", lambda *_: 50)
    words = ("--number", "ImageId", "--name", "Label", "--no-probabilities")
    header, *rows = csv.reader(io.StringIO(cli("predict", "run", birds, *words).out))
    assert header == ["ImageId", "Label"]
    labels = briskfit.load(run).predict(birds)
    assert rows == [[str(at), label] for at, label in enumerate(labels, 1)]
