import shutil
import struct
import zlib

import numpy as np
import pytest
from conftest import barred_pictures, picture_folder
from picture_sets import load
from PIL import Image

import briskfit
from briskfit import UserError
from briskfit.data.pictures import cache, reading


def test_a_folder_trains_and_predicts_with_the_defaults(cli):
    picture_folder("my photos")
    run = briskfit.train("data=images", "data.path=my photos", "epochs=25")
    model = briskfit.load(run)
    assert (model.classes, run.result["test"]["accuracy"]) == (["blue", "green", "red"], 1)
    Image.new("RGB", (200, 90), (40, 200, 40)).save("new.jpg")
    assert (
        model.predict("new.jpg").tolist()
        == model.predict(np.array(Image.open("new.jpg"))[None]).tolist()
        == ["green"]
    )
    lines = cli("predict", run.path, "my photos/red").out.splitlines()
    assert (len(lines), lines[0].split(",")[:2]) == (15, ["file", "prediction"])
    assert (
        model.evaluate(picture_folder("others", seed=1))["confusion"] == (np.eye(3) * 14).tolist()
    )
    with pytest.raises(UserError, match="from -1 to -1, but the model was trained on"):
        model.predict(-np.ones((2, 16, 16, 3)))


def test_hidden_files_are_passed_over_and_unreadable_ones_named():
    root = picture_folder("photos")
    shutil.copytree(root / "red", root / ".ipynb_checkpoints")
    for name in ("._1.png", "Thumbs.db", "torn.jpg"):
        (root / "red" / name).write_bytes(b"\xff\xd8 not a picture")
    for _ in range(2):  # the second time from the cache
        dataset = load(root)
        assert (len(dataset.labels), len(dataset.schema.classes)) == (42, 3)
        assert "Unreadable pictures left out (1)" in dataset.notes[1]
        assert "torn.jpg" in dataset.notes[1]


def test_one_list_of_classes_serves_every_part():
    for seed, part in enumerate(("train", "Val", "test")):
        picture_folder(f"set/{part}", 5, seed)
    shutil.rmtree("set/test/blue")
    dataset = load("set")
    assert {dataset.schema.classes[label] for label in dataset.labels[dataset.test_rows]} == {
        "green",
        "red",
    }
    assert (len(dataset.val_rows), len(dataset.test_rows)) == (15, 10)


def test_parts_under_other_names_and_in_wrappers():
    picture_folder("set/training_set/training_set", 5)
    picture_folder("set/test_set", 2, seed=1)
    for dataset in (load("set"), load("set/training_set", test_path="set")):
        assert (dataset.schema.classes, len(dataset.test_rows)) == (["blue", "green", "red"], 6)
    shutil.move("set/training_set", "set/val")
    with pytest.raises(UserError, match="no train folder"):
        load("set")


def test_a_class_may_be_called_train():
    root = picture_folder("vehicles")
    (root / "red").rename(root / "train")
    assert load(root).schema.classes == ["blue", "green", "train"]


def test_pictures_are_decoded_once_until_one_changes(monkeypatch):
    root = picture_folder("photos")
    first = load(root).digest()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "decode_as", None)
        patch.setattr(reading, "_IN_MEMORY_BYTES", 0)
        mapped = load(root)
        assert (mapped.digest(), isinstance(mapped.inputs.base, np.memmap)) == (first, True)
    Image.new("RGB", (16, 16)).save(root / "red/0.png")
    assert load(root).digest() != first


def test_a_picture_of_a_billion_pixels_is_refused():
    root = picture_folder("photos")
    content = bytearray((root / "red/0.png").read_bytes())
    content[16:24] = struct.pack(">II", 40_000, 25_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (root / "red/huge.png").write_bytes(content)
    with pytest.raises(UserError, match=r"huge\.png is too large"):
        load(root)


def test_idx_folders_and_arrays(tiny_sets):
    dataset = load(tiny_sets / "MNIST")
    assert (dataset.inputs.shape, len(dataset.test_rows)) == ((300, 1, 28, 28), 60)
    pictures, labels = barred_pictures(60, classes=3, side=12)
    model = briskfit.load(
        briskfit.train("model=mlp", "augmentation=none", "epochs=30", data=(pictures, labels))
    )
    assert (model.predict(pictures) == labels).all()
    assert model.predict(pictures[1]).tolist() == [1]
    assert model.predict(Image.fromarray(pictures[1]).convert("RGB").resize((30, 24))).tolist() == [
        1
    ]
    assert model.evaluate((pictures, np.where(labels == 2, np.nan, labels)))["n"] == 40
