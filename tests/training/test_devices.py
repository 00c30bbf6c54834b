"""Several processes."""

import socket

import numpy as np
import pytest
import torch
from conftest import TESTS, assert_same_run, process

import briskfit

# 21 validation and 45 test rows: neither divides by two.
JOB = ("data.test_fraction=0.3", "batch_size=14", "epochs=8", "accelerator=cpu")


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
