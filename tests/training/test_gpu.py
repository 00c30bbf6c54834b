"""These need a GPU. benchmarks/gpu.py runs them."""

import numpy as np
import pytest
import torch
from conftest import assert_same_run, barred_pictures
from killer import EVERYTHING, interrupt

import briskfit
from briskfit.data import module
from briskfit.training.devices.choice import available_gpu
from briskfit.training.step import Step

needs_gpu = pytest.mark.skipif(available_gpu() is None, reason="no GPU")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
ON_GPU = (*EVERYTHING, "accelerator=gpu")


@needs_gpu
@pytest.mark.parametrize(
    "job", [("data=iris", "folds=3"), ("data=mnist", "epochs=10"), ("experiment=fashion_best",)]
)
def test_recipes_train_on_a_gpu(job):
    result = briskfit.train(*job, "batch_size=32", "accelerator=gpu").result
    assert (result["device"], result["test"]["accuracy"] > 0.8) == (available_gpu(), True)


@needs_gpu
def test_a_run_moves_between_gpu_and_cpu():
    for start, end in (("gpu", "cpu"), ("cpu", "gpu")):
        assert interrupt(*EVERYTHING, f"accelerator={start}", f"out={start}", step=15)
        run = briskfit.resume(start, f"accelerator={end}")
        assert (run.result["status"], run.result["resumed_from_step"] > 0) == ("finished", True)
        assert len(briskfit.load(run).predict(barred_pictures(3)[0])) == 3


@needs_cuda
@pytest.mark.parametrize(
    "more", [(), ("cuda_graphs=true",), ("cuda_graphs=true", "precision=bfloat16")]
)
def test_resume_is_exact_on_cuda(more):
    assert interrupt(*ON_GPU, *more, "out=broken", step=15)
    assert_same_run(briskfit.resume("broken"), briskfit.train(*ON_GPU, *more))


@needs_cuda
def test_a_run_that_began_as_a_graph_ends_on_the_cpu():
    assert interrupt(*ON_GPU, "cuda_graphs=true", "optimizer=rmsprop", "out=run", step=15)
    assert briskfit.resume("run", "accelerator=cpu", "cuda_graphs=false").result["device"] == "cpu"


@needs_cuda
def test_a_step_does_not_wait_for_the_gpu(monkeypatch):
    original, steps = Step.__call__, []

    def watched(*given):
        steps.append(torch.cuda.set_sync_debug_mode("error" if len(steps) > 2 else "default"))
        try:
            return original(*given)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Step, "__call__", watched)
    briskfit.train(*ON_GPU, "epochs=1")
    assert len(steps) == 11


@needs_cuda
@pytest.mark.parametrize(
    "job",
    [
        ("folds=3",),
        ("data=mnist", "batch_size=32", "epochs=4", "augmentation=shift_rotation"),
        *(
            ("batch_size=20", "epochs=5", "model.hidden=[8,8]", f"optimizer={name}")
            for name in ("adadelta", "adam", "adamax", "asgd", "rmsprop", "rprop", "sgd", "muon")
        ),
    ],
)
def test_cuda_graphs_train_the_same_model(job):
    plain, graphed = (
        briskfit.train(*job, "accelerator=gpu", f"cuda_graphs={graphs}", f"out={graphs}")
        for graphs in ("false", "true")
    )
    assert graphed.result["stepping"] == "graph"
    np.testing.assert_allclose(graphed.history, plain.history, atol=0.02)


@needs_cuda
def test_data_on_the_host_trains_the_same_model(monkeypatch):
    on_the_card = briskfit.train(*ON_GPU)
    monkeypatch.setattr(module, "_SHARE_OF_A_GPU", 0)
    assert_same_run(on_the_card, briskfit.train(*ON_GPU, "fresh=true"))


@needs_cuda
def test_float16_with_clipping_trains():
    job = ("data=mnist", "batch_size=32", "epochs=10", "+trainer.gradient_clip_val=1")
    assert (
        briskfit.train(*job, "accelerator=gpu", "precision=16-mixed").result["test"]["accuracy"]
        > 0.8
    )
