import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_sets import as_new, load, save
from PIL import Image

from briskfit.data.pictures.framing import reframed
from briskfit.data.sources import load_dataset
from briskfit.settings import Data

LABELS = np.arange(40) % 2


def squares(sides, shifts=0):
    pictures = np.zeros((40, 20, 20), np.uint8)
    for row, (side, shift) in enumerate(
        zip(np.resize(sides, 40), np.resize(shifts, 40), strict=True)
    ):
        start = 10 - side // 2 + shift
        pictures[row, start : start + side, start : start + side] = 255 - 3 * row
    return pictures


@given(side=st.integers(60, 90), top=st.integers(2, 200), left=st.integers(2, 1_400))
def test_a_drawing_anywhere_on_a_canvas_is_framed(side, top, left):
    canvas = np.full((300, 1_500), 255, np.uint8)
    canvas[top : top + side, left : left + side] = 0
    found = np.asarray(reframed(Image.fromarray(canvas), 0.6, (20, 20)).resize((20, 20)))
    assert (found[5:15, 5:15] < 64).all()
    assert abs(int((found < 128).sum()) - 144) <= 25


def test_new_drawings_are_framed_only_if_size_and_place_tell_nothing():
    drawn = np.zeros((100, 100), np.uint8)
    drawn[10:30, 60:80] = 255
    framed = as_new(drawn, load((squares(12), LABELS)))[0, 0]
    np.testing.assert_array_equal(framed > 128, squares(12)[0] > 0)
    for pictures in (squares([12, 6]), squares(6, [-5, 5])):
        dataset = load((pictures, LABELS))
        assert dataset.schema.look.ground == 0
        assert np.argwhere(as_new(drawn, dataset)[0, 0] > 128).min(0).tolist() == [2, 12]


@pytest.mark.parametrize(("name", "pixels"), [("mnist", 20), ("fashion_mnist", 28)])
def test_official_pictures_that_were_enlarged_keep_their_frame(real_data, name, pixels):
    dataset = load_dataset(Data(name))
    assert dataset.schema.look.fill == pytest.approx(pixels / 28)
    large = [Image.fromarray(one).resize((112, 112)) for one in dataset.inputs[:300, 0]]
    assert sum(reframed(one, pixels / 28, (28, 28)) is one for one in large) >= 294


@pytest.mark.parametrize("as_files", [False, True])
def test_pictures_that_training_resized_are_resized_alike_when_new(as_files):
    wide = squares(12).repeat(2, axis=2)
    for row, picture in enumerate(wide):
        save(f"set/{LABELS[row]}/{row:02}.png", picture)
    dataset = load("set" if as_files else (wide, LABELS), size=20)
    assert dataset.schema.look.ground == 0
    np.testing.assert_array_equal(as_new("set/0/00.png", dataset)[0], dataset.inputs[0])
