import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TABLE, bird_table

import briskfit
from briskfit import UserError
from briskfit.data.tables.table import Hints


@pytest.fixture
def run(birds):
    return briskfit.train(*TABLE, "out=run")


def test_the_model_file_alone_predicts_from_any_form_of_the_rows(run, birds, monkeypatch):
    frame = bird_table()
    shutil.move("run/model.safetensors", "alone.safetensors")
    model = briskfit.load("alone.safetensors")
    expected = model.predict_proba(birds)
    assert (expected.dtype, expected.shape) == (np.float32, (120, 3))
    np.testing.assert_allclose(expected.sum(1), 1, atol=1e-5)
    assert (model.predict(frame) == frame["species"]).mean() > 0.8

    shuffled = (
        frame.drop(columns=["species", "id"])
        .iloc[:, ::-1]
        .assign(extra=1)
        .rename(columns=str.upper)
    )
    shuffled.to_csv("european.csv", sep=";", decimal=",", index=False)
    frame.drop(columns="species").to_csv("bare.csv", header=False, index=False)
    monkeypatch.setattr(Hints, "chunk_rows", lambda *_: 50)
    for form in (frame, shuffled, "european.csv", "bare.csv", frame.to_numpy()):
        np.testing.assert_allclose(model.predict_proba(form), expected, atol=1e-5)
    frame[1:2].to_csv("one.csv", index=False)
    for form in ("one.csv", frame.iloc[1], frame.iloc[1].to_dict()):
        np.testing.assert_allclose(model.predict_proba(form), expected[1:2], atol=1e-5)
    assert model.predict(frame[:0]).shape == (0,)


def test_a_missing_column_is_named_and_an_unseen_category_reported(run, capsys):
    model, frame = briskfit.load(run), bird_table(5)
    with pytest.raises(UserError, match="needs: beak"):
        model.predict(frame.drop(columns="beak"))
    with pytest.raises(UserError, match="'heavy'"):
        model.predict(frame.assign(mass="heavy"))
    unseen = model.predict_proba(frame.assign(island="Atlantis"))
    assert "5 rows have a category unseen in training (Atlantis)" in capsys.readouterr().err
    np.testing.assert_array_equal(unseen, model.predict_proba(frame.assign(island=None)))
    assert np.isfinite(model.predict_proba(frame.assign(mass=1e300, beak=-np.inf))).all()


def test_labels_in_memory_keep_their_type():
    x = np.random.default_rng(0).normal(size=(60, 3))
    for labels in (np.where(x[:, 0] > 0, 10, -2), x[:, 0] > 0):
        predicted = briskfit.load(briskfit.train("epochs=20", data=(x, labels))).predict(x)
        assert (predicted.dtype, (predicted == labels).mean() > 0.9) == (labels.dtype, True)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("1,,3,0\n", [[1, None, 3]]),
        ("1,,\n4,5,6\n7,8,9\n", [[1, None, None], [4, 5, 6], [7, 8, 9]]),
        ("a,b,c\n1,2,3\n,,\n\nNA,NA,NA\n,,\n", [[1, 2, 3], [None] * 3, [None] * 3]),
    ],
)
def test_gaps_shift_no_column_and_lose_no_row(content, rows):
    frame = pd.DataFrame(np.random.default_rng(0).normal(4, 3, (40, 3)), columns=list("abc"))
    model = briskfit.load(briskfit.train("epochs=3", data=frame.assign(kind=frame["c"] > 4)))
    Path("new.csv").write_text(content)
    np.testing.assert_allclose(model.predict_proba("new.csv"), model.predict_proba(rows), atol=1e-6)


def test_a_file_of_one_column():
    doses = pd.DataFrame({"dose": np.linspace(0.5, 9.5, 40)})
    model = briskfit.load(briskfit.train("epochs=3", data=(doses, doses["dose"].to_numpy() > 4)))
    Path("new.csv").write_text("dose\n1,5\n8,25\n")
    np.testing.assert_array_equal(
        model.predict_proba("new.csv"), model.predict_proba([[1.5], [8.25]])
    )
