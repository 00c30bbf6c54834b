import numpy as np
import pytest
from picture_sets import as_new, load, save, strokes

import briskfit
from briskfit.data.pictures import ground
from briskfit.data.sources import load_dataset
from briskfit.settings import Data

PICTURES, LABELS = strokes(40)


@pytest.mark.parametrize("ours", [PICTURES, 255 - PICTURES])
def test_a_picture_with_the_opposite_ground_is_turned_whatever_comes_with_it(ours):
    dataset = load((ours, LABELS))
    mixed = np.where(LABELS[:, None, None], ours, 255 - ours)
    np.testing.assert_array_equal(as_new(mixed, dataset)[:, 0], ours)
    np.testing.assert_array_equal(as_new(mixed[0], dataset)[0, 0], ours[0])


def test_pencil_on_grey_paper_and_ink_on_nothing():
    dataset = load((PICTURES, LABELS))
    save("paper.png", (160 - 0.35 * PICTURES[0] + np.linspace(-25, 25, 12)).astype(np.uint8))
    for name, ink in (("black.png", 0), ("white.png", 255)):
        save(name, np.dstack([np.full((12, 12, 3), ink, np.uint8), PICTURES[0]]))
    for name in ("paper.png", "black.png", "white.png"):
        assert abs(as_new(name, dataset)[0, 0].astype(int) - PICTURES[0]).mean() < 6, name


def test_red_on_white_becomes_red_on_black():
    mask = PICTURES[..., None] > 0
    colours = np.array([[255, 0, 0], [0, 0, 255]], np.uint8)[LABELS, None, None]
    dataset = load((np.where(mask, colours, 0).astype(np.uint8), LABELS))
    on_white = np.where(mask, colours, 255).astype(np.uint8)
    np.testing.assert_array_equal(as_new(on_white, dataset), dataset.inputs)


def test_a_set_with_both_grounds_or_none_is_left_alone():
    both = PICTURES.copy()
    both[5] = 255 - both[5]
    noise = np.random.default_rng(0).integers(0, 256, PICTURES.shape, np.uint8)
    for pictures in (both, noise):
        assert load((pictures, LABELS), test_fraction=0).schema.look.ground is None


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist"])
def test_no_official_picture_is_turned_and_every_inverted_one_is(real_data, name):
    dataset = load_dataset(Data(name))
    assert dataset.schema.look.ground == 0
    assert not len(ground.opposite_rows(dataset.inputs, dataset.schema.look))
    assert ground.turn(255 - dataset.inputs[:2_000], dataset.schema.look) == 2_000


def test_the_command_says_so_and_onnx_agrees(cli):
    runtime = pytest.importorskip("onnxruntime")
    run = briskfit.train("model=mlp", "augmentation=none", "epochs=10", data=(PICTURES, LABELS))
    model = briskfit.load(run)
    save("drawn.png", 255 - PICTURES[0])
    assert "Inverted for having a light one: 1" in cli("predict", run.path, "drawn.png").err
    model.export("model.onnx")
    mixed = np.concatenate([PICTURES[:4], 255 - PICTURES[:4], 170 - PICTURES[:4] // 3])
    (chances,) = runtime.InferenceSession("model.onnx").run(None, {"pixels": mixed})[:1]
    np.testing.assert_allclose(chances, model.predict_proba(mixed), atol=1e-3)
    np.testing.assert_allclose(chances[:4], chances[4:8], atol=1e-3)
