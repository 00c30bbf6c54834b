import shutil

import numpy as np
import pytest
from picture_sets import examples, load, save
from PIL import Image

from briskfit import UserError
from briskfit.data.pictures.copies import copy_groups
from briskfit.data.sources import load_dataset
from briskfit.settings import Data


def scene(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize((96, 96), Image.Resampling.BICUBIC)


@pytest.mark.parametrize("size", [None, 4])
def test_resized_and_resaved_copies_share_a_group(size):
    for seed in range(16):
        name = f"set/{seed % 2}/{seed:02}"
        save(f"{name}.png", scene(seed))
        save(f"{name} rough.jpg", scene(seed), quality=30)
        save(f"{name} small.jpg", scene(seed).resize((48, 48)))
        save(f"{name} wide.webp", scene(seed).resize((200, 150)))
    dataset = load("set", size=size)
    assert dataset.groups.tolist() == np.arange(16).repeat(4).tolist()
    assert not np.isin(
        dataset.groups[dataset.test_rows], dataset.groups[dataset.training_part]
    ).any()
    assert len(set(examples("set", load("set")).groups)) == 16


def test_frames_that_look_alike_are_no_copies():
    random = np.random.default_rng(0)
    scenes = np.stack([np.asarray(scene(seed).resize((48, 48))) for seed in range(8)]).repeat(5, 0)
    moved = scenes.copy()
    for at, frame in enumerate(moved):
        frame[20:26, 8 * (at % 5) :][:, :6] ^= 128
    grainy = (scenes + random.normal(0, 8, scenes.shape)).clip(0, 255).astype(np.uint8)
    for frames in (moved, grainy):
        assert len(set(copy_groups(frames.transpose(0, 3, 1, 2)))) == 40


def test_digits_are_no_copies(real_data):
    assert len(set(copy_groups(load_dataset(Data("mnist")).inputs[:10_000]))) == 10_000


def test_the_users_test_part_stays_whole_and_its_copies_do_not_train():
    for seed in range(24):
        save(f"set/{'train' if seed < 20 else 'test'}/{seed % 2}/{seed}.png", scene(seed))
    save("set/train/0/leak.jpg", scene(20))
    save("set/test/1/again.jpg", scene(21))
    dataset = load("set")
    assert (len(dataset.training_part), len(dataset.test_rows)) == (20, 5)
    assert len(set(dataset.groups[dataset.test_rows])) == 4
    assert any("train/0/leak.jpg" in note for note in dataset.notes)
    shutil.rmtree("set/test")
    with pytest.raises(UserError, match="Nearly all training pictures"):
        load("set", test_path="set")
