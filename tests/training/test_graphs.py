"""Steps replayed by a graph's rules, on the CPU."""

from dataclasses import replace
from itertools import count
from unittest.mock import patch

import numpy as np
import pytest
import torch
from conftest import ROOT, TABLE
from killer import interrupt
from recorded import Recorded
from safetensors.torch import load_file

import briskfit
from briskfit.data import augmentation
from briskfit.training import graphs, plan

# Each has a short last batch.
IRIS = ("batch_size=20", "epochs=4", "model.hidden=[8,8]", "model.dropout=0.2")
PICTURES = ("data=mnist", "data.val_fraction=0.8", "batch_size=14", "epochs=4", "precision=float32")
CAPTURED = ("adadelta", "adam", "adamw", "adamax", "asgd", "rmsprop", "rprop", "sgd", "muon")
AUGMENTATIONS = sorted(path.stem for path in (ROOT / "conf/augmentation").iterdir())


@pytest.fixture(autouse=True)
def graphs_on_the_cpu(monkeypatch):
    choose = plan.choose_device
    monkeypatch.setattr(
        plan, "choose_device", lambda given, *work: choose(replace(given, cuda_graphs=False), *work)
    )
    monkeypatch.setattr(graphs, "CudaGraph", Recorded)
    for name in ("adadelta", "adam", "adamax", "asgd", "rmsprop", "rprop"):
        module = __import__(f"torch.optim.{name}", fromlist=["*"])
        monkeypatch.setattr(module, "_get_capturable_supported_devices", lambda **_: ["cpu"])
    # On the CPU alone, the optimizers count their steps by adding this.
    tensor = torch.tensor
    monkeypatch.setattr(
        torch,
        "tensor",
        lambda *given, **how: (
            torch.ones(())
            if how == {"device": "cpu"} and given == (1.0,)
            else tensor(*given, **how)
        ),
    )


def weights(run):
    return load_file(run.path / "model.safetensors")


@pytest.mark.parametrize(
    "job",
    [
        *((*IRIS, f"optimizer={name}") for name in CAPTURED),
        *((*IRIS, f"schedule={name}", "schedule.warmup=0.2") for name in ("constant", "one_cycle")),
        *((*PICTURES, f"augmentation={name}") for name in AUGMENTATIONS),
        (*PICTURES, "model=convnet6"),
        (*PICTURES, "model=resnet", "model.width=4", "optimizer=muon"),
        (*PICTURES, "precision=bfloat16"),
        (*TABLE, "batch_size=20", "epochs=4"),
        ("experiment=iris_bp", "repeats=3", "max_steps=40", "stopping=none"),
    ],
    ids=lambda job: " ".join(job[-2:]),
)
def test_replayed_steps_end_with_the_eager_weights_across_a_resume(birds, job):
    job = (*job, "accelerator=cpu")
    eager = briskfit.train(*job, "out=eager")
    with patch.object(Recorded, "replay", autospec=True, side_effect=Recorded.replay) as replay:
        assert interrupt(*job, "cuda_graphs=true", "out=graph", step=1)
        graphed = briskfit.resume("graph")
    assert (graphed.result["stepping"], replay.call_count > 5) == ("graph", True)
    # These compute their step sizes in another order once they are capturable.
    rounds = any(f"optimizer={name}" in job for name in ("adamax", "asgd", "rmsprop", "adadelta"))
    torch.testing.assert_close(weights(graphed), weights(eager), atol=1e-5 * rounds, rtol=0)
    np.testing.assert_allclose(graphed.history, eager.history, atol=1e-5)


def test_a_stale_python_number_is_caught(monkeypatch):
    drawn = augmentation._drawn
    runs = []
    for graphed in ("false", "true"):
        calls = count()
        monkeypatch.setattr(
            augmentation, "_drawn", lambda x, _, calls=calls: drawn(x, next(calls) / 16)
        )
        runs.append(
            briskfit.train(
                *PICTURES, "augmentation=flip", f"cuda_graphs={graphed}", f"out={graphed}"
            )
        )
    assert (runs[0].path / "model.safetensors").read_bytes() != (
        runs[1].path / "model.safetensors"
    ).read_bytes()


def test_a_run_goes_on_without_its_graph():
    assert interrupt(*IRIS, "optimizer=rmsprop", "cuda_graphs=true", "out=run", step=6)
    resumed = briskfit.resume("run", "cuda_graphs=false")
    torch.testing.assert_close(
        weights(resumed), weights(briskfit.train(*IRIS, "optimizer=rmsprop"))
    )


@pytest.mark.parametrize(
    ("override", "reason"),
    [("optimizer=lbfgs", "LBFGS cannot"), ("loss._target_=own_parts.Focal", "a part of your own")],
)
def test_what_cannot_be_captured_runs_eagerly_and_says_so(cli, override, reason):
    answer = cli("train", "epochs=3", "cuda_graphs=true", override)
    assert (answer.code, f"not as a CUDA graph: {reason}" in answer.err) == (0, True)
