import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny_network import photo, photo_folder
from torchvision.transforms import v2

from briskfit.data.pictures import cache, reading
from briskfit.data.pictures.decode import Form, decode
from briskfit.data.pictures.look import Framed, Look
from briskfit.data.pictures.on_disk import OnDisk
from briskfit.data.sources import load_dataset
from briskfit.settings import Data

FRAMED = Framed("images", "photos", size=72)


@pytest.fixture
def opened(monkeypatch):
    paths, original = [], cache.decode_as
    monkeypatch.setattr(
        cache, "decode_as", lambda path, forms: paths.append(path) or original(path, forms)
    )
    return paths


@pytest.mark.parametrize("size", [(200, 100), (100, 300), (40, 40)])
def test_a_photo_is_cut_as_torchvision_cuts_it(size):
    photo(0, 0, size).save("one.png")
    ours = decode("one.png", Form((50, 50), look=Look(cuts=True, resampling="bicubic")))
    resized = v2.Resize(50, v2.InterpolationMode.BICUBIC)(Image.open("one.png"))
    theirs = np.asarray(v2.CenterCrop(50)(resized)).transpose(2, 0, 1)
    assert np.abs(ours.astype(int) - theirs).max() <= 1


def test_only_new_photos_are_decoded_and_each_once(opened):
    photo_folder()
    load_dataset(FRAMED)
    assert len(opened) == 36
    photo_folder(numbers=[10, 20])  # one saved anew, one new
    grown = load_dataset(FRAMED)
    assert len(opened) == 42
    shutil.copytree("photos", "elsewhere")
    assert load_dataset(Framed("images", "elsewhere", size=72)).digest() == grown.digest()


def test_a_kill_while_decoding_loses_little(opened, monkeypatch):
    photo_folder()
    counting = cache.decode_as

    def dying(path, forms):
        if "red" in path:
            raise KeyboardInterrupt
        return counting(path, forms)

    with monkeypatch.context() as patch:
        patch.setattr(cache, "_SAVED_EVERY", 0)
        patch.setattr(cache, "decode_as", dying)
        with pytest.raises(KeyboardInterrupt):
            load_dataset(FRAMED)
    resumed = load_dataset(FRAMED)
    assert len(opened) == 36
    shutil.copytree("photos", "elsewhere")
    assert load_dataset(Framed("images", "elsewhere", size=72)).digest() == resumed.digest()


def test_photos_on_disk_are_the_same_data_with_the_same_split(monkeypatch):
    photo_folder("photos/train")
    photo_folder("photos/test", range(20, 24))
    photo(0, 20).resize((90, 90)).save("photos/train/red/leak.jpg")
    Path("photos/train/red/broken.jpg").write_text("no picture")
    in_memory, small = load_dataset(FRAMED), load_dataset(Data("images", "photos"))
    monkeypatch.setattr(reading, "_IN_MEMORY_BYTES", 0)
    on_disk = load_dataset(FRAMED)
    assert isinstance(on_disk.inputs, OnDisk)
    assert on_disk.inputs.shape == (48, 3, 72, 72)
    assert on_disk.digest() == in_memory.digest()
    np.testing.assert_array_equal(on_disk.inputs[np.array([40, 3])], in_memory.inputs[[40, 3]])
    np.testing.assert_array_equal(on_disk.origins, small.origins)
