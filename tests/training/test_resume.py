import errno
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
import torch
from conftest import TABLE, assert_same_run, bird_table, process, snapshot
from hypothesis import given, settings
from hypothesis import strategies as st
from killer import EVERYTHING, interrupt, killed
from lightning.pytorch import Trainer
from torch.utils.data import DataLoader, TensorDataset

import briskfit
from briskfit.lightning import AccuracyPlateau, Classifier, IrisDataModule, Resume
from briskfit.models import MLP
from briskfit.runs.folder import RunFolder
from briskfit.training import plan

SMALL = ("batch_size=16", "epochs=12", "model.dropout=0.2")
OPTIMIZERS = "adadelta adagrad adam adamw adamax asgd lbfgs rmsprop rprop sgd muon".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, tiny_sets):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRISKFIT_DATA", str(tiny_sets))
        return briskfit.train(*EVERYTHING, f"runs_dir={tmp_path_factory.mktemp('unbroken')}")


@pytest.mark.parametrize(("name", "code"), [("SIGKILL", -9), ("SIGTERM", 143)])
@pytest.mark.parametrize(
    ("place", "step"), [("batch", 15), ("batch", 21), ("validation", 22), ("save", 22)]
)
def test_a_killed_process_ends_like_an_unbroken_one(unbroken, name, code, place, step):
    assert unbroken.result["steps_per_epoch"] == 11
    ended, err = killed(name, place, step, "train", *EVERYTHING)
    assert ended == code, err
    (folder,) = Path("runs").iterdir()
    assert briskfit.Run(folder).result["status"] == "interrupted"
    assert (f"briskfit resume {folder}" in err) == (name == "SIGTERM")
    resumed = briskfit.train(*EVERYTHING)
    assert_same_run(resumed, unbroken)
    assert 0 < resumed.result["resumed_from_step"] <= 26
    assert len(list((folder / "checkpoints").iterdir())) == 2


def test_ctrl_c_exits_with_130_and_python_gets_keyboard_interrupt():
    code, err = killed("SIGINT", "batch", 20, "train", *SMALL)
    assert (code, "Traceback" in err) == (130, False)
    with pytest.raises(KeyboardInterrupt, match="briskfit resume"):
        interrupt(*SMALL, step=40, signum=signal.SIGINT)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@settings(max_examples=4)
@given(
    steps=st.lists(st.integers(0, 70), min_size=1, max_size=3),
    place=st.sampled_from(["batch", "validation", "save"]),
    schedule=st.sampled_from(["constant", "one_cycle", "cosine"]),
    more=st.sampled_from(
        [(), ("folds=3",), ("stopping=plateau", "stopping.patience=4", "repeats=2")]
    ),
    burst=st.sampled_from([1, 4]),
)
def test_any_interruptions_end_alike(optimizer, steps, place, schedule, more, burst):
    job = (*SMALL, "model.hidden=[8,8]", f"optimizer={optimizer}", f"schedule={schedule}", *more)
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "LONGEST_BURST", burst)
        whole = briskfit.train(*job, f"out={scratch}/whole")
        for step in steps:
            interrupt(*job, f"out={scratch}/broken", step=step, place=place)
        broken = briskfit.train(*job, f"out={scratch}/broken")
        assert_same_run(whole, broken)
        assert whole.result["members"] == broken.result["members"]


def test_a_moved_run_resumes_from_its_folder_alone(cli, birds, monkeypatch):
    whole = briskfit.train(*TABLE, "out=whole")
    assert interrupt(*TABLE, "out=broken", step=6)
    shutil.move("broken", "../moved")
    monkeypatch.chdir("..")
    assert cli("resume", "moved").code == 0
    assert_same_run(whole, "moved")


def test_changed_data_is_refused_and_moved_data_is_not(cli, birds):
    assert interrupt(*TABLE, "out=run", step=6)
    before = snapshot("run")
    birds.rename("elsewhere.csv")
    assert "data.path=" in cli("resume", "run").err
    bird_table(seed=1).to_csv(birds, index=False)
    refusal = cli("resume", "run")
    assert (refusal.code, "data has changed" in refusal.err) == (2, True)
    assert snapshot("run") == before
    assert cli("resume", "run", "data.path=elsewhere.csv").code == 0


def test_after_an_upgrade_train_names_the_command(cli, monkeypatch):
    assert interrupt(*SMALL, step=20)
    (folder,) = Path("runs").iterdir()
    monkeypatch.setattr("briskfit.runs.code._own_code", lambda: "newer")
    assert f"briskfit resume {folder}" in cli("train", *SMALL).err
    assert cli("resume", folder).code == 0
    assert briskfit.Run(folder).result["resumed_from_step"] == 24


@pytest.mark.parametrize("more", [(), ("folds=2", "optimizer=lbfgs")])
def test_extending_writes_a_new_folder_and_equals_the_longer_run(cli, more):
    job = (*SMALL, "schedule=constant", *more)
    short = briskfit.train(*job)
    before = snapshot(short.path)
    longer = briskfit.resume(short, "epochs=18")
    assert (longer.path.parent, snapshot(short.path)) == (short.path.parent, before)
    assert longer.result["resumed_from_step"] == short.result["steps"]
    assert_same_run(longer, briskfit.train(*job, "epochs=18", "out=whole"))
    assert briskfit.resume(short, "epochs=18").path == longer.path


def test_overrides_on_resume_are_applied_or_refused(cli):
    run = briskfit.train("epochs=10").path
    assert "cosine schedule is stretched" in cli("resume", run, "epochs=20").err
    for override, message in [
        ("optimizer.lr=1", "optimizer.lr cannot"),
        ("epochs=5", "larger"),
        ("max_steps=50", "both"),
    ]:
        refusal = cli("resume", run, override)
        assert (refusal.code, message in refusal.err) == (2, True)
    assert "plateau" in cli("resume", briskfit.train("experiment=iris_bp").path, "epochs=9000").err


def flip_a_bit(content):
    return content[:3000] + bytes([content[3000] ^ 1]) + content[3001:]


@pytest.mark.parametrize(
    "damage", [lambda content: b"", lambda content: content[:-500], flip_a_bit]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(cli, damage):
    assert interrupt(*SMALL, "out=run", step=20)
    earlier, newest = sorted(Path("run/checkpoints").iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    assert f"Falling back to {earlier.name}" in cli("resume", "run").err
    assert_same_run("run", briskfit.train(*SMALL))


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EACCES])
def test_a_disk_that_fails_is_loud_and_leaves_the_last_good_state(monkeypatch, number):
    def refuse(_):
        raise OSError(number, os.strerror(number))

    with (
        monkeypatch.context() as patch,
        pytest.raises(briskfit.RunFailed, match=os.strerror(number)),
    ):
        interrupt(*SMALL, "out=run", step=20, act=lambda: patch.setattr(os, "fsync", refuse))
    assert not list(Path("run").rglob("*.partial"))
    assert briskfit.resume("run").result["resumed_from_step"] == 18
    assert_same_run("run", briskfit.train(*SMALL))


def test_a_second_writer_is_refused():
    assert interrupt(*SMALL, "out=run", step=20)
    with RunFolder(Path("run")).locked():
        answer = process("-m", "briskfit", "resume", "run")
    assert (answer.code, "in use" in answer.err) == (2, True)


def test_files_from_a_newer_format_are_refused(cli):
    assert interrupt(*SMALL, "out=run", step=20)
    newest = max(Path("run/checkpoints").iterdir())
    torch.save(torch.load(newest, weights_only=True) | {"briskfit_format": 99}, newest)
    refusal = cli("resume", "run")
    assert (refusal.code, "newer briskfit" in refusal.err) == (2, True)

    run = briskfit.train("epochs=1").path
    for name, old, new in [
        ("model.safetensors", b'format\\": 2', b'format\\": 9'),
        ("result.json", b'format": 2', b'format": 9'),
    ]:
        (run / name).write_bytes((run / name).read_bytes().replace(old, new))
    for use in (briskfit.load, briskfit.Run):
        with pytest.raises(briskfit.UserError, match="newer briskfit"):
            use(run)


def own_loaders():
    random = torch.Generator().manual_seed(0)
    rows = TensorDataset(torch.randn(48, 4, generator=random), torch.arange(48) % 3)
    return DataLoader(rows, 8, shuffle=True), DataLoader(rows, 8)


@pytest.mark.parametrize(
    ("data", "step"),
    [(lambda: [IrisDataModule()], 15), (lambda: [IrisDataModule()], 12), (own_loaders, 18)],
)
@pytest.mark.filterwarnings("error:You're resuming")
def test_resume_in_a_stock_trainer(data, step):
    class Signalling(Classifier):
        def on_train_batch_end(self, *_):
            if self.global_step == self.stop_after - 1:
                signal.raise_signal(signal.SIGTERM)

    def fit(folder, stop_after=0):
        torch.manual_seed(0)
        module = Signalling(MLP(4, 3, dropout=0.3), num_classes=3)
        module.stop_after = stop_after
        callbacks = [Resume(folder), AccuracyPlateau(patience=5)]
        trainer = Trainer(
            max_epochs=9,
            callbacks=callbacks,
            logger=False,
            enable_progress_bar=False,
            accelerator="cpu",
        )
        trainer.fit(module, *data())
        return module.state_dict(), callbacks[0].resumed_from_step

    with pytest.raises(SystemExit, match="143"):
        fit("broken", step)
    (whole, _), (broken, resumed_from), (again, _) = fit("whole"), fit("broken"), fit("broken")
    assert resumed_from == step
    torch.testing.assert_close((broken, again), (whole, whole), atol=0, rtol=0)


def test_a_signal_that_arrives_in_a_finalizer_is_not_lost():
    script = """
import signal, time
from briskfit.cli import main

class Brief:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
        time.sleep(1)

main._dispatch = lambda words: (bool(Brief()), time.sleep(5), 0)[2]
main.main()
"""
    answer = process("-c", script)
    assert (answer.code, "Traceback" in answer.err) == (143, False)
