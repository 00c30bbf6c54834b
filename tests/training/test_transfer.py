import json
import os
import shutil
from pathlib import Path

import briskfit.conf
import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
from conftest import assert_same_run, shared_folder
from killer import interrupt
from lightning.pytorch import Trainer
from PIL import Image
from tiny_network import NAME, photo, photo_folder, weights

import briskfit
from briskfit.config.compose import compose
from briskfit.config.unpack import unpack
from briskfit.data.pictures import features, reading
from briskfit.errors import UserError
from briskfit.lightning import Classifier, ImagesDataModule, save_model
from briskfit.models.pretrained import DEFAULT, Pretrained
from briskfit.runs.held_out import HeldOut
from briskfit.training import transfer

PHOTOS = ("data=images", "data.path=photos")
TUNING = ("experiment=photos_finetune", "augmentation.shift=2", "batch_size=8", "epochs=3")
# Asked before the sandbox moves the cache.
REAL_WEIGHTS = huggingface_hub.try_to_load_from_cache(f"timm/{DEFAULT}", "model.safetensors")
REAL_PHOTOS = shared_folder("BRISKFIT_PHOTOS")


@pytest.fixture
def tiny():
    photo_folder()
    return (*PHOTOS, *weights())


@pytest.fixture
def computed(monkeypatch):
    """The sizes of the blocks that training has put through the network."""
    counts, original = [], features.features
    monkeypatch.setattr(
        features, "features", lambda net, x, fills: counts.append(len(x)) or original(net, x, fills)
    )
    return counts


@pytest.fixture
def tuning_wins(monkeypatch):
    monkeypatch.setattr(transfer, "_has_gained", lambda *_: True)


def held_out(run):
    return HeldOut.load(run.folder.held_out)


@pytest.mark.parametrize("recipe", [(), TUNING])
def test_the_model_file_alone_predicts_as_the_run_scored(tiny, recipe, tuning_wins):
    run = briskfit.train(*tiny, *recipe)
    assert run.result["test"]["accuracy"] > 0.8
    Path("weights.safetensors").unlink()
    model, kept = briskfit.load(run.folder.model), held_out(run)
    assert (model.ensemble.trunk is None) == bool(recipe)
    files = [f"photos/{name}" for name in kept.origins]
    np.testing.assert_allclose(model.predict_proba(files), kept.chances, atol=1e-5)
    photo(0, 99).save("new.png")
    in_memory = model.predict_proba(np.asarray(Image.open("new.png")))
    np.testing.assert_array_equal(in_memory, model.predict_proba("new.png"))
    assert model.evaluate("photos")["accuracy"] > 0.8
    assert kept.sample_inputs.shape[1:] == (3, 33, 33)
    assert briskfit.report(run).exists()


def test_onnx_agrees_with_predict(tiny):
    runtime = pytest.importorskip("onnxruntime")
    model = briskfit.load(briskfit.train(*tiny))
    model.export("model.onnx")
    picture = photo(0, 99, model.schema.picture_shape[1:])
    picture.save("new.png")
    found = runtime.InferenceSession("model.onnx").run(None, {"pixels": np.asarray(picture)[None]})
    np.testing.assert_allclose(found[0], model.predict_proba("new.png"), atol=1e-4)


def test_each_photo_goes_through_the_network_once(tiny, computed):
    tiny = (*tiny, "precision=float32", "max_steps=2")
    briskfit.train(*tiny)
    assert sum(computed) == 36
    shutil.move("photos", "moved")
    photo_folder("moved", [50])
    briskfit.train(*tiny, "data.path=moved", "seed=1")
    assert sum(computed) == 39


def test_other_weights_in_the_same_file_make_another_run(tiny, computed):
    first = briskfit.train(*tiny, "max_steps=2")
    shutil.copy("weights.safetensors", "same.safetensors")
    assert briskfit.train(*tiny, "max_steps=2", "model.weights=same.safetensors").path == first.path
    weights(seed=1)
    assert briskfit.train(*tiny, "max_steps=2").path != first.path
    assert sum(computed) == 72


def test_a_kill_during_the_pass_loses_one_block(tiny, computed, monkeypatch):
    unbroken = briskfit.train(*tiny, "runs_dir=unbroken")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").absolute()))
    monkeypatch.setattr(features, "_SAVED_EVERY", 7)
    computed.clear()
    counting = features.features

    def dying(trunk, pixels, fills):
        if len(computed) == 3:
            raise KeyboardInterrupt
        return counting(trunk, pixels, fills)

    with monkeypatch.context() as patch:
        patch.setattr(features, "features", dying)
        with pytest.raises(KeyboardInterrupt):
            briskfit.train(*tiny)
    assert_same_run(briskfit.train(*tiny), unbroken)
    assert sum(computed) == 36


@pytest.mark.parametrize("recipe", [("batch_size=8", "epochs=30"), TUNING])
def test_an_interrupted_run_ends_like_an_unbroken_one(tiny, recipe, tuning_wins, monkeypatch):
    unbroken = briskfit.train(*tiny, *recipe, "runs_dir=unbroken")
    monkeypatch.setattr(reading, "_IN_MEMORY_BYTES", 0)  # nor does it matter where the photos lie
    assert interrupt(*tiny, *recipe, step=4, place="save")
    resumed = briskfit.resume(*Path("runs").iterdir())
    assert resumed.result["resumed_from_step"] > 0
    assert_same_run(resumed, unbroken)


def test_fine_tuning_that_harms_leaves_the_frozen_result(tiny):
    spoiled = briskfit.train(*tiny, *TUNING, "optimizer.lr=0.5")
    frozen = briskfit.train(*tiny, "folds=1")
    assert spoiled.folder.model.read_bytes() == frozen.folder.model.read_bytes()
    assert spoiled.result["data"]["notes"][-1] == transfer.STAYS_FROZEN


@pytest.mark.parametrize(
    ("stages", "expected"),
    [(1, {"layer4"}), ("all", {"conv1", "bn1", "layer1", "layer2", "layer3", "layer4"})],
)
def test_only_the_last_stages_change(tiny, stages, expected, tuning_wins):
    run = briskfit.train(*tiny, *TUNING, f"model.stages={stages}")
    before = safetensors.torch.load_file("weights.safetensors")
    after = briskfit.load(run).ensemble.members[0].network.trunk.network.state_dict()
    changed = [name for name in after if not torch.equal(after[name], before[name])]
    assert {name.partition(".")[0] for name in changed} == expected
    assert not any("running" in name for name in changed)


def test_each_job_of_a_sweep_gets_its_own_recipe(cli, tiny):
    photo_folder("grey", mode="L")
    Path("mine/model").mkdir(parents=True)
    packaged = Path(briskfit.conf.__file__).with_name("model") / "pretrained.yaml"
    small = packaged.read_text().replace(DEFAULT, NAME).replace("weights: true", "weights: false")
    Path("mine/model/pretrained.yaml").write_text(small)
    sweep = ("-m", "data=images", "data.path=photos,grey", "max_steps=1", "--config-path", "mine")
    assert cli("train", *sweep).code == 0
    names = sorted(path.name.rpartition("-")[0] for path in Path("runs").iterdir())
    assert names == ["grey-resnet", "photos-pretrained"]


@pytest.mark.filterwarnings("ignore:Found .* in eval mode")  # the frozen stages
def test_it_trains_in_a_trainer_of_ones_own(tiny):
    data = ImagesDataModule(8, path="photos", size=33, normalize=False)
    network = Pretrained(data.input_shape, 3, NAME, "weights.safetensors", size=32, stages=1)
    module = Classifier(network, 3)
    trainer = Trainer(accelerator="cpu", max_epochs=8, logger=False, enable_checkpointing=False)
    trainer.fit(module, data)
    Path("weights.safetensors").unlink()
    model = briskfit.load(save_model(module, data, "own.safetensors"))
    assert model.evaluate("photos")["accuracy"] > 0.8


def test_without_network_or_weights_it_fails_before_decoding(cli, monkeypatch):
    photo_folder()

    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    answer = cli("train", *PHOTOS)
    assert answer.code == 2
    assert "experiment=images" in answer.err
    assert "model.weights=FILE" in answer.err
    assert not Path("runs").exists()
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.pixels"))


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        (["model.name=resnet81"], "Did you mean"),
        (["model.name=hf-hub:timm/resnet18"], "no such network"),
        (["model.name=resnet18"], "does not hold weights of resnet18"),
        (["model.weights=photos/red/0.jpg"], "does not hold weights"),
        (["model.weights=absent.pt"], "absent.pt"),
        (["model.stages=-1"], "whole number from 0, or all"),
        (["model.name=convnext_atto", "model.weights=false", "model.size=16"], "size 16"),
        (["data.level=top"], "whole number"),
        (["model.crop=2"], "from 0.25 to 1"),
        (["+model.stage=1"], "stages"),
        (["experiment=photos", "augmentation=flip"], "experiment=photos_finetune"),
    ],
)
def test_what_cannot_work_is_refused(tiny, overrides, said):
    with pytest.raises(UserError, match=said):
        briskfit.train(*tiny, *overrides)
    assert not Path("runs").exists()


def test_a_file_that_lacks_some_layers_is_refused(tiny):
    state = safetensors.torch.load_file("weights.safetensors")
    torch.save({"state_dict": state}, "whole.pth")
    briskfit.train(*tiny, "model.weights=whole.pth", "max_steps=2")
    torch.save({key: one for key, one in state.items() if "layer4" not in key}, "short.pth")
    with pytest.raises(UserError, match="does not hold weights"):
        briskfit.train(*tiny, "model.weights=short.pth")


def test_a_model_file_cannot_make_loading_fetch_anything(tiny, tuning_wins, monkeypatch):
    path = briskfit.train(*tiny, *TUNING).folder.model
    tensors = safetensors.torch.load_file(path)
    with safetensors.safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["briskfit"])
    monkeypatch.setattr("briskfit.models.weights.weights_file", None)

    def load(**arguments):
        about["model"]["arguments"] |= arguments
        safetensors.torch.save_file(tensors, "edited.safetensors", {"briskfit": json.dumps(about)})
        return briskfit.load("edited.safetensors")

    assert load(weights=True).classes == ["blue", "green", "red"]
    with pytest.raises(UserError, match="no such network"):
        load(name="local-dir:photos")
    with pytest.raises(UserError, match="trust"):
        load(name={"_target_": "briskfit.models.Pretrained", "input_shape": [], "num_classes": 2})


@pytest.mark.parametrize("name", ["test_vit.r160_in1k", "test_convnext.r160_in1k"])
def test_other_kinds_of_network_take_small_grey_pictures(name):
    run = briskfit.train("data=mnist", "model=pretrained", *weights(name=name), "max_steps=2")
    assert briskfit.load(run).predict_proba(np.zeros((28, 28), np.uint8)).shape == (1, 10)


@pytest.mark.skipif(not (REAL_WEIGHTS and REAL_PHOTOS), reason="needs real weights and photos")
def test_real_weights_tell_citrus_fruits_apart(cli):
    for name in ("Lemon", "Lime", "Orange", "Red-Grapefruit"):
        shutil.copytree(REAL_PHOTOS / "train" / name, Path("photos") / name)
    answer = cli("train", *PHOTOS, "out=run")
    assert "178 MB, licence apache-2.0" in answer.err
    assert briskfit.Run("run").result["val"]["accuracy"] > 0.85


def test_fine_tuning_trains_its_first_heads_as_the_photos_recipe_does():
    recipe = unpack(compose(["experiment=photos", "data.path=anywhere"]))
    assert transfer._HEAD_OPTIMIZER.target == recipe.optimizer.target
    assert transfer._HEAD_OPTIMIZER.arguments.items() <= recipe.optimizer.arguments.items()
    assert recipe.schedule == transfer._HEAD_SCHEDULE
