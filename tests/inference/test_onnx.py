import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import barred_pictures, bird_table, picture_folder
from lightning.pytorch import LightningDataModule

import briskfit
from briskfit import lightning
from briskfit.models import MLP
from briskfit.runs.output import Kind


def session(path):
    return pytest.importorskip("onnxruntime").InferenceSession(path)


def test_onnx_takes_one_input_a_column(cli):
    pytest.importorskip("onnxscript")
    frame = bird_table().rename(columns={"mass": "mul"})  # the name of a node in the graph
    run = briskfit.train("epochs=15", "folds=2", data=frame)
    assert cli("export", run.path, "-o", "birds.onnx").code == 0
    frame.loc[0, "island"] = "Atlantis"
    feed = {name: frame[name].to_numpy(np.float32) for name in ("beak", "mul")}
    feed |= {name: frame[name].to_numpy(object) for name in ("island", "ringed")}
    feed["seen"] = (pd.to_datetime(frame["seen"]) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    np.testing.assert_allclose(
        session("birds.onnx").run(None, feed)[0], briskfit.load(run).predict_proba(frame), atol=1e-4
    )


@pytest.mark.parametrize(
    ("job", "shape"),
    [
        (["experiment=fashion_convnet6"], (5, 28, 28)),
        (["data=images", "data.path=photos", "augmentation.flip_at_test=true"], (5, 16, 16, 3)),
    ],
)
def test_onnx_takes_raw_pixels(cli, job, shape):
    pytest.importorskip("onnxscript")
    picture_folder("photos")
    run = briskfit.train(*job, "max_steps=1")
    assert cli("export", run.path, "-o", "net.onnx").code == 0
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    np.testing.assert_allclose(
        session("net.onnx").run(None, {"pixels": pixels})[0],
        briskfit.load(run).predict_proba(pixels),
        atol=1e-4,
    )


def test_onnx_reads_categories_as_predict_does():
    pytest.importorskip("onnxscript")
    random = np.random.default_rng(0)
    jobs = [" Self-emp", " HS-grad", " New  York", "NA", "Ünï", "7", "?", ""]
    frame = pd.DataFrame(
        {"job": random.choice(jobs, 200), "pet": random.choice(["Yes", "No"], 200)}
    )
    frame["at"] = [f"{row % 24}:30" for row in range(200)]
    model = briskfit.load(
        briskfit.train("epochs=5", "folds=2", data=(frame, frame["job"].to_numpy() > "A"))
    )
    model.export("jobs.onnx")
    typed = [
        *jobs,
        *("self-emp", "SELF-EMP   ", "hs-grad", "new york", " NEW   YORK ", "New York\t", "ÜNÏ"),
        *("7.0", "null", "  ", "New York City", "NewYork", "unseen", "Self-emp."),
        *("U\u0308ni\u0308", "u\u0308ni\u0308"),
        *("\uff17", "\uff33elf-emp".translate({code: code + 0xFEE0 for code in range(33, 127)})),
    ]
    rows = pd.DataFrame({"job": typed, "pet": [" YES", "false "] * 13, "at": "1:30"})
    feed = {name: rows[name].to_numpy(object) for name in ("job", "pet")}
    feed["at"] = np.full(len(rows), 5400, np.float32)
    expected = model.predict_proba(rows)
    np.testing.assert_allclose(session("jobs.onnx").run(None, feed)[0], expected, atol=1e-5)
    np.testing.assert_allclose(expected[[8, 12, 14]], expected[[0, 2, 4]], atol=1e-6)


class Arrays(LightningDataModule):
    input_shape, num_classes = (2, 5), 3


def test_onnx_takes_the_arrays_of_a_model_from_ones_own_trainer():
    pytest.importorskip("onnxscript")
    module = lightning.Classifier(MLP(Arrays.input_shape, 3, hidden=[4]), 3)
    briskfit.load(lightning.save_model(module, Arrays(), "own.safetensors")).export("own.onnx")
    inputs = torch.linspace(-3, 3, 40).view(4, 2, 5)
    (chances,) = session("own.onnx").run(None, {"inputs": inputs.numpy()})
    np.testing.assert_allclose(chances, module.model(inputs).softmax(1).detach(), atol=1e-5)
    assert re.match(Kind.ONNX.value, Path("own.onnx").read_bytes())


def test_onnx_says_how_deep_pictures_become_bytes():
    pytest.importorskip("onnxscript")
    pictures, labels = barred_pictures(60)
    deep = pictures.astype(np.float32) * 8 - 1000
    model = briskfit.load(briskfit.train("max_steps=3", data=(deep, labels)))
    model.export("deep.onnx")
    about = session("deep.onnx").get_modelmeta().custom_metadata_map
    black, white = float(about["black"]), float(about["white"])
    pixels = ((deep - black) / (white - black) * 255).round().clip(0, 255).astype(np.uint8)
    (chances,) = session("deep.onnx").run(None, {"pixels": pixels})
    np.testing.assert_allclose(chances, model.predict_proba(deep), atol=1e-3)
