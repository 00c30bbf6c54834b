import json
import logging
import os
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TABLE, assert_same_run, bird_table, snapshot
from lightning.pytorch import LightningModule, Trainer
from safetensors.torch import load_file

import briskfit
from briskfit.config.compose import compose
from briskfit.config.unpack import unpack
from briskfit.data.sources import load_dataset
from briskfit.lightning import (
    AccuracyPlateau,
    Classifier,
    FashionMNISTDataModule,
    IrisDataModule,
    MNISTDataModule,
    Schedule,
)
from briskfit.models import MLP, ConvNet6
from briskfit.training import plan, step
from briskfit.training.devices import choice as device
from briskfit.training.fit import fit, new_member

QUIET = {
    "logger": False,
    "enable_progress_bar": False,
    "enable_checkpointing": False,
    "accelerator": "cpu",
}


def plan_of(*overrides):
    settings = unpack(compose(overrides))
    return plan.make_plan(settings, load_dataset(settings.data))


def test_the_bare_command_trains_iris(cli):
    answer = cli("train")
    (folder,) = Path("runs").iterdir()
    result = json.loads((folder / "result.json").read_text())
    assert answer.code == 0
    assert result["test"]["accuracy"] >= 0.9
    assert (result["status"], result["resumed_from_step"], result["data"]["rows"]) == (
        "finished",
        None,
        150,
    )
    assert str(folder) in answer.out
    assert "95% interval" in answer.out
    assert "\x1b" not in answer.out + answer.err
    assert "lightning" not in answer.err.lower()
    assert list(Path().iterdir()) == [Path("runs")]


def test_iris_bp_over_ten_splits():
    results = [
        briskfit.train("experiment=iris_bp", f"data.split_seed={seed}").result for seed in range(10)
    ]
    assert np.mean([result["test"]["accuracy"] for result in results]) >= 0.92
    for result in results:
        assert (result["stop_reason"], result["test"]["n"], result["steps"] % 100) == (
            "plateau",
            45,
            0,
        )
        assert result["steps"] >= 700


@pytest.mark.parametrize(
    ("name", "least", "steps"), [("mnist_mlp", 0.975, 3000), ("mnist_fast", 0.988, None)]
)
def test_mnist_recipes_on_the_real_pictures(real_data, name, least, steps):
    result = briskfit.train(f"experiment={name}").result
    assert result["test"]["accuracy"] >= least
    assert (result["test"]["n"], result["data"]["notes"]) == (10_000, [])
    assert steps in (None, result["steps"])


def test_the_fast_path_is_the_plain_loop():
    made = plan_of("experiment=iris_bp", "stopping=none", "max_steps=120")
    network, rows = new_member(made, 0).network, made.splits[0].train
    x = torch.from_numpy(made.dataset.inputs[rows])
    targets = torch.eye(3)[made.dataset.labels[rows]]
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(120):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(x), targets).backward()
        optimizer.step()
    (member,) = fit(made, Path("run")).members
    torch.testing.assert_close(member.network.state_dict(), network.state_dict(), atol=1e-3, rtol=0)


def test_bursts_and_the_bare_kernel_do_not_change_the_weights(monkeypatch):
    quick = briskfit.train("batch_size=20", "epochs=30", "model.dropout=0.2")
    monkeypatch.setattr(plan, "LONGEST_BURST", 1)
    monkeypatch.setattr(step, "stepper", lambda optimizer: optimizer.step)
    plain = briskfit.train("batch_size=20", "epochs=30", "model.dropout=0.2", "fresh=true")
    assert (quick.path / "model.safetensors").read_bytes() == (
        plain.path / "model.safetensors"
    ).read_bytes()


@pytest.mark.parametrize(
    "more", [["optimizer=adam"], ["optimizer=sgd", "stopping=plateau", "stopping.patience=3"]]
)
def test_a_stacked_member_ends_where_it_would_alone(monkeypatch, birds, more):
    job = (
        *TABLE,
        "model.dropout=0",
        "model.input_dropout=0",
        "folds=5",
        "repeats=2",
        "batch_size=32",
        *more,
    )
    assert len(plan_of(*job).stacks) == 1
    stacked = briskfit.train(*job)
    monkeypatch.setattr(plan, "_STACKED_MEMBER_WORK", 0)
    in_turn = briskfit.train(*job, "fresh=true")
    assert len(plan_of(*job).stacks) == 10
    weights = [load_file(run.path / "model.safetensors") for run in (stacked, in_turn)]
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)
    stops = [[one["steps"] for one in run.result["members"]] for run in (stacked, in_turn)]
    assert stops[0] == stops[1]
    assert (len(set(stops[0])) > 1) == ("stopping=plateau" in more)
    assert stacked.result["val"]["n"] + stacked.result["test"]["n"] == 120


def test_no_member_sees_its_validation_rows_or_the_test_rows(birds):
    def first_two_members(spoil):
        made = plan_of(*TABLE, "stopping=none")
        if spoil:
            rows = np.concatenate([made.splits[0].val, made.dataset.test_rows])
            made.dataset.inputs[rows], made.dataset.labels[rows] = 1, 0
        members = fit(made, Path(f"run-{spoil}")).members
        return [torch.cat([t.flatten() for t in m.state_dict().values()]) for m in members[:2]]

    clean, spoilt = first_two_members(False), first_two_members(True)
    assert torch.equal(clean[0], spoilt[0])
    assert not torch.equal(clean[1], spoilt[1])


def test_supplied_test_rows_decide_nothing(birds):
    other = bird_table(40, seed=1)
    other.to_csv("a.csv", index=False)
    other.assign(
        beak=other["beak"] * 100, island="Atlantis", species=["Emperor"] * 39 + ["Adelie"]
    ).to_csv("b.csv", index=False)
    a, b = (
        briskfit.train(*TABLE, "stopping=plateau", f"data.test_path={name}.csv") for name in "ab"
    )
    assert_same_run(a, b)
    assert a.result["test"]["accuracy"] > 0.7
    assert b.result["test"]["accuracy"] <= 1 / 40


def test_the_seed_leaves_the_split_alone():
    first, second, third = (plan_of(line) for line in ("seed=0", "seed=1", "data.split_seed=1"))
    assert np.array_equal(first.splits[0].val, second.splits[0].val)
    assert not np.array_equal(first.dataset.test_rows, third.dataset.test_rows)


def test_fractions_of_zero_and_of_an_epoch():
    result = briskfit.train(
        "data.val_fraction=0", "data.test_fraction=0", "batch_size=15", "epochs=2.5"
    ).result
    assert (result["val"], result["test"], result["steps"]) == (None, None, 25)


def test_a_run_is_named_by_what_it_computes(birds):
    run = briskfit.train(*TABLE)
    before = snapshot(run.path)
    assert (
        briskfit.train(*TABLE, "epochs=15.0", "accelerator=cpu", "data.target=species").path
        == run.path
    )
    again = briskfit.train(*TABLE, "fresh=true")
    assert again.path.name == f"{run.path.name}-2"
    assert_same_run(run, again)
    assert briskfit.train(*TABLE, "seed=1").path != run.path
    bird_table(seed=5).to_csv(birds, index=False)
    assert briskfit.train(*TABLE).path not in (run.path, again.path)
    assert snapshot(run.path) == before


def test_out_refuses_another_run_and_other_files(cli):
    assert cli("train", "out=my run", "epochs=2").code == 0
    refusal = cli("train", "out=my run", "epochs=3")
    assert (refusal.code, "epochs is 2 there and 3 here" in refusal.err) == (2, True)
    Path("thesis").mkdir()
    Path("thesis/config.yaml").write_text("mine")
    assert cli("train", "out=thesis").code == 2
    assert snapshot("thesis") == {Path("thesis/config.yaml"): b"mine"}


def test_a_loss_that_is_not_finite_fails_the_run(cli):
    answer = cli("train", "optimizer=sgd", "optimizer.lr=1e30", "out=run")
    assert (answer.code, "not finite" in answer.err, "Traceback" in answer.err) == (1, True, False)
    assert briskfit.Run("run").result["status"] == "failed"


def test_training_leaves_the_process_as_it_found_it():
    def state():
        return (
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
            torch.is_grad_enabled(),
            torch.backends.cudnn.deterministic,
            [
                (one.level, list(one.handlers))
                for one in map(logging.getLogger, (None, "lightning.pytorch"))
            ],
            [signal.getsignal(signum) for signum in (signal.SIGINT, signal.SIGTERM)],
            Path.cwd(),
            dict(os.environ),
        )

    briskfit.train("epochs=1")  # the first call imports
    with torch.no_grad():
        before = state()
        briskfit.load(briskfit.train("epochs=2")).predict(np.ones((1, 4)))
        assert state() == before


def test_gpu_without_one_fails_at_once(cli, monkeypatch):
    monkeypatch.setattr(device, "available_gpu", lambda: None)
    answer = cli("train", "accelerator=gpu", "data=table", "data.path=missing.csv")
    assert (answer.code, "no GPU" in answer.err) == (2, True)


@pytest.mark.parametrize(("hidden", "expected"), [("[8,8]", "cpu"), ("[1024,1024,1024]", "cuda")])
def test_auto_weighs_the_work(monkeypatch, hidden, expected):
    monkeypatch.setattr(device, "available_gpu", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert plan_of("experiment=iris_bp", f"model.hidden={hidden}").device.type == expected


@pytest.mark.parametrize(
    ("make_data", "make_network", "epochs"),
    [
        (IrisDataModule, lambda: MLP(4, 3), 30),
        (MNISTDataModule, lambda: MLP((1, 28, 28), 10), 10),
        (partial(FashionMNISTDataModule, batch_size=16, flip=0.5), ConvNet6, 2),
    ],
)
def test_the_parts_train_in_a_stock_trainer(make_data, make_network, epochs):
    torch.manual_seed(0)
    data = make_data()
    module = Classifier(make_network(), num_classes=data.num_classes)
    trainer = Trainer(
        max_epochs=epochs, callbacks=[AccuracyPlateau()], gradient_clip_val=5, **QUIET
    )
    trainer.fit(module, data)
    assert trainer.test(module, data, verbose=False)[0]["test_accuracy"] > 0.7


def test_a_schedule_in_a_stock_trainer():
    trainer = Trainer(max_epochs=5, **QUIET)
    trainer.fit(Classifier(MLP(4, 3), 3, schedule=Schedule("one_cycle")), IrisDataModule())
    assert trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(0.001 / 30)


class Scripted(LightningModule):
    """Its one weight is the number of the epoch, and its scores are given."""

    def __init__(self, scores):
        super().__init__()
        self.script, self.weight = scores, torch.nn.Parameter(torch.zeros(()))

    def configure_optimizers(self):
        return torch.optim.SGD([self.weight], lr=1)

    def training_step(self, batch):
        return -self.weight

    def validation_step(self, batch):
        accuracy, loss = self.script[self.current_epoch]
        self.log_dict({"val_accuracy": accuracy, "val_loss": loss}, batch_size=1)


@pytest.mark.parametrize(
    ("rule", "scores", "stop", "best"),
    [
        ({"patience": 2}, [(0.5, 1), (0.8, 1), (0.8, 0.5), (0.7, 0.1), (0.9, 0)], 4, 3),
        ({"patience": 1, "min_gain": 0.1}, [(0.5, 1), (0.75, 1), (0.8, 1), (1, 0)], 3, 3),
        ({"warmup": 2, "interval": 2, "patience": 1}, [(1, 0)] * 3 + [(0.5, 1)] * 6, 6, 4),
        ({"interval": 2}, [(0.1, 1), (0.2, 1), (0.3, 1)], 0, 3),
    ],
)
def test_the_plateau_rule(rule, scores, stop, best):
    plateau, module = AccuracyPlateau(**rule), Scripted(scores)
    Trainer(max_epochs=len(scores), callbacks=[plateau], **QUIET).fit(module, [0], [0])
    assert (plateau.stopped_at, module.weight.item()) == ([stop], best)
    assert plateau.stop_reason == ("plateau" if stop else None)


def test_a_plateau_callback_checks_within_epochs_and_serves_a_second_fit():
    plateau = AccuracyPlateau(patience=1, min_gain=1)
    for _ in range(2):
        trainer = Trainer(max_epochs=9, val_check_interval=4, callbacks=[plateau], **QUIET)
        trainer.fit(Classifier(MLP(4, 3), 3), IrisDataModule())
        assert plateau.stopped_at == [trainer.global_step] == [16]
