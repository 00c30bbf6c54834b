from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import barred_pictures
from hypothesis import given, settings
from hypothesis import strategies as st
from picture_sets import as_new, examples, load, strokes
from PIL import Image

from briskfit import UserError
from briskfit.data.sources import load_dataset
from briskfit.settings import Data

PICTURES, LABELS = strokes(30)


def frame_of(pictures=PICTURES, labels=LABELS, first=True, name="label"):
    frame = pd.DataFrame(pictures.reshape(len(pictures), -1)).add_prefix("pixel")
    frame.insert(0 if first else frame.shape[1], name, labels)
    return frame


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("labels", [LABELS, np.array(["flat", "tall"])[LABELS]])
def test_a_table_of_pixels_is_read_as_pictures(first, header, labels):
    frame = frame_of(labels=labels, first=first)
    frame.to_csv("digits.csv", index=False, header=header)
    dataset = load("digits.csv")
    np.testing.assert_array_equal(dataset.inputs[:, 0], PICTURES)
    assert np.array(dataset.schema.classes)[dataset.labels].tolist() == labels.tolist()
    assert dataset.origins.tolist() == list(range(1, 31))
    assert examples("digits.csv", dataset).labels == labels.tolist()
    for new in (frame, frame[:1], frame.drop(columns="label")):
        new.to_csv("new.csv", index=False, header=header)
        np.testing.assert_array_equal(as_new("new.csv", dataset), dataset.inputs[: len(new)])


@settings(max_examples=8)
@given(st.permutations(range(145)), st.lists(st.integers(0, 29), min_size=1, max_size=5))
def test_a_row_is_the_same_picture_in_any_order_and_company(columns, rows):
    dataset = load(frame_of())
    new = frame_of().iloc[rows, columns].assign(id=rows)
    np.testing.assert_array_equal(as_new(new, dataset), dataset.inputs[rows])


def test_a_test_table_by_its_path_or_beside_the_other():
    Path("set").mkdir()
    frame_of(name="digit").to_csv("set/mnist_train.csv")
    test = frame_of(*strokes(10, seed=1), name="digit")
    test.to_csv("set/mnist_test.csv", index=False)
    for dataset in (load("set"), load("set/mnist_train.csv", test_path="set/mnist_test.csv")):
        assert dataset.test_rows.tolist() == list(range(30, 40))
    test.drop(columns="digit").to_csv("set/mnist_test.csv", index=False)
    assert len(load("set").labels) == 30
    with pytest.raises(UserError, match="no labels: give it to"):
        load("set/mnist_train.csv", test_path="set/mnist_test.csv")


def test_a_model_of_the_official_set_takes_tables_and_flat_arrays():
    dataset = load_dataset(Data("mnist"))
    frame = frame_of(dataset.inputs[:20], dataset.labels[:20])
    frame.to_csv("rows.csv", index=False, header=False)
    flat = dataset.inputs[:20].reshape(20, -1)
    for new in ("rows.csv", frame, frame.to_numpy(), flat, flat / 255, flat.tolist()):
        np.testing.assert_array_equal(as_new(new, dataset), dataset.inputs[:20])
    assert examples("rows.csv", dataset).labels == dataset.labels[:20].tolist()


def test_colours_in_planes_or_in_turn():
    colour = np.stack([PICTURES, PICTURES // 2 + 90, 255 - PICTURES], axis=1)
    for stored in (colour, colour.transpose(0, 2, 3, 1)):
        np.testing.assert_array_equal(load(frame_of(stored)).inputs, colour)


def test_a_table_that_is_no_picture_names_the_cause(birds):
    with pytest.raises(UserError, match="data=table"):
        load(birds)
    frame = frame_of().astype(object)
    frame.loc[4, "pixel7"] = None
    frame.to_csv("gap.csv", index=False)
    with pytest.raises(UserError, match="row 5 has nothing in the column pixel7"):
        load("gap.csv")
    binary = np.random.default_rng(0).permuted(np.tile(LABELS[:, None], 17), axis=0)
    np.savetxt("bits.csv", binary, "%d", ",")
    with pytest.raises(UserError, match=r"data\.target=0 or data\.target=-1"):
        load("bits.csv")
    assert load("bits.csv", target="-1").labels.tolist() == binary[:, -1].tolist()


def test_pixels_that_are_trained_as_a_table_get_the_way_to_pictures(cli):
    pictures, labels = barred_pictures(40, classes=2, side=8)
    pictures[:, -1] = 0
    frame = pd.DataFrame(pictures.reshape(40, 64)).add_prefix("pixel")
    frame.insert(0, "label", labels)
    frame.to_csv("digits.csv", index=False)
    job = ("train", "data=table", "data.path=digits.csv", "max_steps=2", "out=run")
    assert "add data.target=label" in cli(*job).err
    said = cli(*job, "data.target=label").err
    assert ("data=images" in said, said.count("Left out column")) == (True, 1)
    Image.fromarray(pictures[0]).save("one.png")
    assert "is a picture, not a table" in cli("predict", "run", "one.png").err
