"""Laptops and clusters, with stand-ins for what this machine lacks."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import assert_same_run, process
from filelock import FileLock
from killer import interrupt

import briskfit
from briskfit.data.batches import Resident, rows_at_once
from briskfit.runs.folder import RunFolder
from briskfit.training.devices import choice


@pytest.mark.parametrize(
    ("card", "built", "usable"),
    [
        ((6, 1), ["sm_75", "sm_80", "compute_120"], False),
        ((12, 0), ["sm_80", "sm_90"], False),
        ((12, 0), ["sm_80", "compute_90"], True),
        ((8, 9), ["sm_80", "sm_86", "sm_90a"], True),
    ],
)
def test_a_card_that_the_wheel_has_no_code_for_is_not_used(cli, monkeypatch, card, built, usable):
    for name, value in {
        "is_available": True,
        "get_device_capability": card,
        "get_arch_list": built,
        "get_device_name": "Card",
    }.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    assert (choice.available_gpu() == "cuda") == usable
    if not usable:
        assert "no code for the Card" in cli("train", "accelerator=gpu").err
        assert "on cpu (this PyTorch has no code for the Card" in cli("train", "epochs=1").err


@pytest.mark.parametrize("model", ["convnet", "convnet6", "resnet"])
def test_an_old_mps_gets_no_channels_last(monkeypatch, model):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.13.1"))
    assert not choice.Device("mps", 1, "float32").takes_channels_last
    monkeypatch.setattr(choice.Device, "takes_channels_last", False)
    layouts, forward = set(), torch.nn.BatchNorm2d.forward

    def watched(norm, x):
        layouts.update([x.is_contiguous()] if norm.training else [])
        return forward(norm, x)

    monkeypatch.setattr(torch.nn.BatchNorm2d, "forward", watched)
    briskfit.train("data=mnist", f"model={model}", "max_steps=1", "batch_size=4")
    assert layouts == {True}


def test_a_gpu_scores_in_large_batches_and_is_fed_from_pinned_memory(monkeypatch):
    pictures = np.empty((1, 1, 28, 28))
    assert (
        rows_at_once(pictures, torch.device("cuda"))
        > 4000
        > 300
        > rows_at_once(pictures, torch.device("cpu"))
    )
    pinned = []
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: pinned.append(tensor) or tensor)
    host = Resident(
        torch.arange(9.0)[:, None], torch.arange(9), torch.nn.Identity(), torch.device("cuda")
    )
    monkeypatch.setattr(
        torch.Tensor, "to", lambda tensor, device, non_blocking: (device.type, non_blocking)
    )
    assert (*host.take(torch.tensor([4, 2])), pinned[1].tolist()) == (
        ("cuda", True),
        ("cuda", True),
        [4, 2],
    )


def test_windows_gets_its_own_quotes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        command = RunFolder(Path(r"my runs\iris")).resume_command
    assert command == r'briskfit resume "my runs\iris"'


def test_a_history_that_is_open_in_a_spreadsheet_fails_nothing(monkeypatch):
    replace = Path.replace

    def locked(path, target):
        if Path(target).name == "history.csv":
            raise PermissionError(13, "It is in use")
        return replace(path, target)

    whole = briskfit.train("epochs=40", "out=whole")
    assert interrupt("epochs=40", "out=run", step=3)
    monkeypatch.setattr(Path, "replace", locked)
    assert interrupt("epochs=40", "out=run", step=20)
    assert briskfit.resume("run").history.equals(whole.history)


def test_sigterm_saves_and_goes_on_where_the_launcher_ignores_it():
    """As submitit does, since Slurm's SIGUSR2 follows and requeues the job."""
    saved = []
    earlier = signal.signal(signal.SIGTERM, lambda *_: saved.extend(Path().glob("run/*/*.ckpt")))
    try:
        assert not interrupt("epochs=40", "out=run", step=3)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    assert saved
    assert_same_run("run", briskfit.train("epochs=40"))


def test_a_later_slurm_task_logs_and_two_processes_meet_in_any_folder():
    Path("my temp").mkdir()
    job = (
        "-m",
        "briskfit",
        "train",
        "epochs=2",
        "accelerator=cpu",
        "+logger._target_=lightning.pytorch.loggers.CSVLogger",
    )
    code = "import sys; from briskfit.cli.main import run; words = sys.argv[3:]"
    code += "; sys.exit(run([*words, 'out=one']) or run([*words, 'out=two', 'devices=2']))"
    answer = process("-c", code, *job, SLURM_PROCID="3", TMPDIR=str(Path("my temp").absolute()))
    assert (answer.code, "find_unused" in answer.err) == (0, False), answer.err
    assert all("val_loss" in Path(f"{run}/logs/metrics.csv").read_text() for run in ("one", "two"))


def test_optuna_without_a_completed_trial_ends_with_a_message():
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ("hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "epochs=choice(-1,-2)")
    answer = process("-m", "briskfit", "train", "-m", *search)
    assert (answer.code, "Traceback" in answer.err, "no best one" in answer.err) == (2, False, True)


def test_joblibs_workers_end_with_a_killed_sweep():
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    job = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "epochs=1000000", "out=run")
    sweep = subprocess.Popen([sys.executable, "-m", "briskfit", "train", "-m", *job])
    deadline = time.monotonic() + 120
    while not Path("run/result.json").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    sweep.kill()
    sweep.wait()
    with FileLock("run/.lock", timeout=20):
        assert briskfit.Run("run").result["status"] == "interrupted"
