"""Several processes, and GPUs."""

import socket

import numpy as np
import pytest
import torch
from conftest import TESTS, assert_same_run, barred_pictures, process
from killer import EVERYTHING, interrupt

import briskfit
from briskfit.data.batches import TrainBatches
from briskfit.training.devices.choice import available_gpu

# 21 validation and 45 test rows: neither divides by two.
JOB = ("data.test_fraction=0.3", "batch_size=14", "epochs=8", "accelerator=cpu")
needs_gpu = pytest.mark.skipif(available_gpu() is None, reason="no GPU")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
ON_GPU = (*EVERYTHING, "accelerator=gpu")


def test_two_processes_train_what_one_does_and_count_each_row_once():
    one, two = briskfit.train(*JOB), briskfit.train(*JOB, "devices=2")
    assert (two.result["val"]["n"], two.result["test"]["n"]) == (21, 45)
    np.testing.assert_allclose(two.history, one.history, atol=1e-5)
    assert not torch.distributed.is_initialized()


@pytest.mark.parametrize(("name", "code"), [("SIGKILL", -9), ("SIGTERM", 143)])
def test_a_killed_run_of_two_processes_resumes(name, code):
    job = (
        "data=mnist",
        "augmentation=shift",
        "batch_size=20",
        "epochs=3",
        "devices=2",
        "accelerator=cpu",
    )
    # The output is read to its end, so a helper that lived on would make this time out.
    answer = process(TESTS / "killer.py", name, "batch", 25, "train", *job, "out=broken")
    assert answer.code == code, answer.err
    resumed = briskfit.resume("broken")
    assert resumed.result["resumed_from_step"] > 0
    assert_same_run(resumed, briskfit.train(*job))


def test_under_torchrun(monkeypatch):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = (
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    )
    answer = process(
        *launch, "-m", "briskfit", "train", *JOB, "devices=2", "out=run", GLOO_SOCKET_IFNAME="lo"
    )
    assert answer.code == 0, answer.err
    assert answer.out.count("Folder") == 1
    np.testing.assert_allclose(briskfit.Run("run").history, briskfit.train(*JOB).history, atol=1e-5)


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
def test_resume_is_exact_on_cuda():
    assert interrupt(*ON_GPU, "out=broken", step=15)
    assert_same_run(briskfit.resume("broken"), briskfit.train(*ON_GPU))


@needs_cuda
def test_a_step_does_not_wait_for_the_gpu(monkeypatch):
    original, watched = TrainBatches.batch, []

    def batch(self, step):
        torch.cuda.set_sync_debug_mode("error" if 3 <= step < 8 else "default")
        watched.append(step)
        return original(self, step)

    monkeypatch.setattr(TrainBatches, "batch", batch)
    try:
        briskfit.train(*ON_GPU, "epochs=1")
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert watched == list(range(11))


@needs_cuda
@pytest.mark.parametrize("job", [("folds=3",), ("data=mnist", "batch_size=32", "epochs=2")])
def test_cuda_graphs_train_the_same_model(job):
    plain, graphed = (
        briskfit.train(*job, "accelerator=gpu", f"cuda_graphs={graphs}", f"out={graphs}")
        for graphs in ("false", "true")
    )
    np.testing.assert_allclose(graphed.history, plain.history, atol=0.02)
