import pytest
from conftest import process
from tiny_network import photo_folder

from briskfit.config.compose import compose


def recipe(*overrides):
    model = compose(["data=images", "data.path=photos", *overrides])["model"]
    if "stages" not in model:
        return model["_target_"].rpartition(".")[2]
    return "photos_finetune" if model["stages"] else "photos"


@pytest.mark.parametrize(
    ("size", "mode", "expected"),
    [((128, 100), "RGB", "photos"), ((64, 64), "RGB", "ResNet"), ((128, 100), "L", "ResNet")],
)
def test_only_large_colour_pictures_get_a_pretrained_network(size, mode, expected):
    photo_folder(size=size, mode=mode)
    assert recipe() == expected
    assert recipe("model=pretrained") == recipe("model.name=resnet18") == "photos"


def test_what_the_user_says_of_the_model_wins():
    photo_folder(numbers=range(4))
    for override in ("experiment=images", "model=resnet", "model.width=8", "data.size=32"):
        assert recipe(override) == "ResNet", override
    for override in ("experiment=photos_finetune", "augmentation=flip", "model.stages=all"):
        assert recipe(override) == "photos_finetune", override
    assert recipe("augmentation=none") == recipe("data.size=160") == "photos"
    own = compose(["data=images", "data.path=photos", "model._target_=my.Net", "+model.size=3"])
    assert "stages" not in own["model"]
    usual = compose(["data=images", "data.path=photos"])
    assert compose(["data=images", "data.path=photos", "model=pretrained"]) == usual
    assert compose(["model=pretrained", "data.path=photos"]) == usual
    assert compose(["experiment=photos", "data.path=photos"]) == usual


def test_test_pictures_have_no_say():
    photo_folder("photos/train", range(2), (20, 20))
    photo_folder("photos/test", range(2, 9))
    assert recipe() == "ResNet"


@pytest.mark.parametrize("choice", ["data=images", "experiment=photos"])
def test_the_users_own_validation_part_is_not_folded(choice):
    for part in ("train", "val"):
        photo_folder(f"photos/{part}", range(2))
    assert compose([choice, "data.path=photos"])["folds"] == 5
    assert compose([choice, "data.path=photos", "data.test_fraction=0"])["folds"] == 1
    photo_folder("photos/test", range(2))
    assert compose([choice, "data.path=photos"])["folds"] == 1


def test_choosing_does_not_import_torch():
    photo_folder(numbers=range(2))
    code = (
        "import sys; from briskfit.config.compose import compose;"
        "print(compose(['data=images', 'data.path=photos'])['folds'], 'torch' in sys.modules)"
    )
    assert process("-c", code).out.split() == ["5", "False"]
