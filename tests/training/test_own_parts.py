from pathlib import Path

import numpy as np
import own_parts
import pandas as pd
import pytest
import torch
from conftest import TABLE, assert_same_run, bird_table
from lightning.pytorch import Trainer
from safetensors.torch import load_file

import briskfit
from briskfit import lightning
from briskfit.errors import Interrupted
from briskfit.models import MLP

CALLBACKS, SCHEDULERS = "lightning.pytorch.callbacks", "torch.optim.lr_scheduler"
SMALL = ("batch_size=16", "epochs=8", "model.dropout=0.2")  # six steps an epoch
PICTURES = ("data=mnist", "batch_size=40", "epochs=2")
WATCHER = "+callbacks.watcher._target_=own_parts.Watcher"
SIGNALS = ("data._target_=own_parts.Signals", "+data.path=signals.npy", "epochs=8")
F1 = ("+metrics.macro._target_=torchmetrics.F1Score", "+metrics.macro.task=multiclass")
CSV = "logger._target_=lightning.pytorch.loggers.CSVLogger"


def weights(run):
    return load_file(run.path / "model.safetensors")


@pytest.mark.parametrize(
    ("job", "data"),
    [
        (SMALL, lightning.IrisDataModule),
        (
            ("experiment=iris_bp", "stopping.warmup=20", "stopping.interval=10"),
            lightning.IrisDataModule,
        ),
        ((*TABLE, "batch_size=32", "epochs=2.5"), lightning.TableDataModule),
        ((*PICTURES, "augmentation=shift", "optimizer=muon"), lightning.MNISTDataModule),
        (("optimizer=lbfgs", "epochs=3"), lightning.IrisDataModule),
    ],
)
def test_a_watcher_sees_every_step_of_the_public_parts_and_changes_no_weight(birds, job, data):
    own_parts.SEEN.clear()
    plain, watched = briskfit.train(*job), briskfit.train(*job, WATCHER)
    torch.testing.assert_close(weights(watched), weights(plain), atol=0, rtol=0)
    assert (plain.result["stepping"], watched.result["stepping"]) == ("bursts", "single")
    steps = own_parts.SEEN["steps"]
    assert own_parts.SEEN["batches", lightning.Classifier, data, True] >= watched.result["steps"]
    assert steps >= watched.result["steps"] == plain.result["steps"]
    assert min(own_parts.SEEN["epochs"], own_parts.SEEN["tests"]) > 0


PARTS = {
    "focal loss": ("loss._target_=own_parts.Focal", *F1),
    "StepLR": (f"schedule._target_={SCHEDULERS}.StepLR", "+schedule.step_size=2"),
    "OneCycleLR": (
        f"schedule._target_={SCHEDULERS}.OneCycleLR",
        "+schedule.max_lr=0.1",
        "+schedule.interval=step",
    ),
    "ReduceLROnPlateau": (
        *(f"schedule._target_={SCHEDULERS}.ReduceLROnPlateau", "+schedule.patience=1"),
        *("+schedule.threshold=0.9", "+schedule.factor=0.5"),
    ),
    "a callback that draws": ("+callbacks.jitter._target_=own_parts.Jitter",),
    "averaging": (
        f"+callbacks.mean._target_={CALLBACKS}.EMAWeightAveraging",
        "+callbacks.mean.decay=0.9",
    ),
    "SWA": (
        *(f"+callbacks.swa._target_={CALLBACKS}.StochasticWeightAveraging",),
        *("+callbacks.swa.swa_lrs=0.02", "+callbacks.swa.swa_epoch_start=3"),
    ),
    "EarlyStopping": (
        *(
            f"+callbacks.early._target_={CALLBACKS}.EarlyStopping",
            "+callbacks.early.monitor=val_loss",
        ),
        *("+callbacks.early.min_delta=9", "+callbacks.early.patience=4"),
    ),
    "clipping and accumulation": (
        "+trainer.gradient_clip_val=0.01",
        "+trainer.accumulate_grad_batches=4",
        "epochs=16.5",
    ),
    "checks that span epochs": (
        "+trainer.val_check_interval=4",
        "+trainer.check_val_every_n_epoch=null",
        "+callbacks.jitter._target_=own_parts.Jitter",
    ),
    "class weights": ("loss._target_=torch.nn.CrossEntropyLoss", "+loss.weight=[1,2,3]"),
    "SequentialLR": (
        *(f"schedule._target_={SCHEDULERS}.SequentialLR", "+schedule.milestones=[2]"),
        f"+schedule.schedulers=[{{_target_:{SCHEDULERS}.LinearLR}},"
        f"{{_target_:{SCHEDULERS}.ExponentialLR,gamma:0.5}}]",
    ),
    "a module": ("module._target_=own_parts.Mixup", "+module.share=0.9"),
    "a module with hooks": ("module._target_=own_parts.Saving",),
    "RandAugment": (
        *PICTURES,
        "epochs=5",
        "augmentation._target_=torchvision.transforms.v2.RandAugment",
    ),
    **{
        f"{kind} signals": (*SIGNALS, f"+data.kind={kind}")
        for kind in ("shuffled", "generator", "flowing")
    },
}


@pytest.mark.parametrize("name", PARTS)
def test_a_part_takes_effect_and_resumes_exactly(name, monkeypatch):
    own_parts.write_signals("signals.npy")
    base = PICTURES if name == "RandAugment" else () if "signals" in name else SMALL
    job = (
        *base,
        *PARTS[name],
        "+callbacks.stop._target_=own_parts.Stop",
        "callbacks.resume.least_seconds=0",
    )
    whole = briskfit.train(*job, "out=whole")
    if base == SMALL:
        assert not torch.equal(
            *(
                one["members.0.network.layers.0.weight"]
                for one in map(weights, (whole, briskfit.train(*SMALL)))
            )
        )
    for step in (8, 11, 20, whole.result["steps"] - 1):  # within epochs, at an end, and the last
        monkeypatch.setenv("STOP_AT", str(step))
        with pytest.raises(Interrupted):
            briskfit.train(*job, "out=broken")
    resumed = briskfit.resume("broken")
    assert_same_run(whole, resumed)
    assert resumed.result["resumed_from_step"] == whole.result["steps"]
    assert (whole.result["stop_reason"] == "callback") == (name == "EarlyStopping")


@pytest.mark.parametrize("job", [TABLE, (*SMALL, "optimizer=muon")])
def test_the_parameters_of_a_loss_do_not_decay(birds, job):
    assert briskfit.train(*job, "loss._target_=own_parts.Idle").result["steps"] > 10


def test_schedulers_set_the_rates_that_they_say():
    stepped = briskfit.train(*SMALL, *PARTS["StepLR"]).history["lr"]
    np.testing.assert_allclose(stepped, 0.01 * 0.1 ** (np.arange(8) // 2))
    reduced = briskfit.train(*SMALL, *PARTS["ReduceLROnPlateau"]).history["lr"]
    np.testing.assert_allclose(reduced[:6], 0.01 * np.array([1, 1, 1, 0.5, 0.5, 0.25]))
    assert set(briskfit.train(*SMALL, *PARTS["a module"]).history["lr"]) == {0.125}


def test_a_run_that_ended_within_an_epoch_is_extended_exactly():
    job = (*SMALL, "schedule=constant", WATCHER)
    longer = briskfit.resume(briskfit.train(*job, "epochs=2.5"), "epochs=4")
    torch.testing.assert_close(
        weights(longer), weights(briskfit.train(*job, "epochs=4")), atol=0, rtol=0
    )


def test_a_metric_joins_the_history_and_the_scores_of_a_stack(birds):
    plain, run = briskfit.train(*TABLE), briskfit.train(*TABLE, *F1)
    torch.testing.assert_close(weights(run), weights(plain), atol=0, rtol=0)
    # Averaged over rows, as it is by default, F1 is accuracy.
    np.testing.assert_allclose(run.history["val_macro"], run.history["val_accuracy"], atol=1e-6)
    for part in ("val", "test"):
        assert run.result[part]["macro"] == pytest.approx(run.result[part]["accuracy"])


def test_a_logger_gets_the_settings_the_rates_and_the_test_scores():
    run = briskfit.train(*SMALL, CSV, f"+callbacks.rate._target_={CALLBACKS}.LearningRateMonitor")
    logged = pd.read_csv(run.path / "logs/metrics.csv")
    assert "optimizer.lr: 0.01" in (run.path / "logs/hparams.yaml").read_text()
    assert logged["lr-AdamW"].dropna().is_monotonic_decreasing
    assert logged["test_roc_auc"].dropna().tolist() == pytest.approx(
        [run.result["test"]["roc_auc"]]
    )


def test_the_log_of_a_resumed_run_is_that_of_an_unbroken_one(monkeypatch):
    job = (*SMALL, CSV, "+callbacks.own._target_=own_parts.Logging")
    job += ("+callbacks.stop._target_=own_parts.Stop", "callbacks.resume.least_seconds=0")
    whole = pd.read_csv(briskfit.train(*job, "out=whole").path / "logs/metrics.csv")
    for step in (8, 12, 20):
        monkeypatch.setenv("STOP_AT", str(step))
        with pytest.raises(Interrupted):
            briskfit.train(*job, "out=broken")
    broken = pd.read_csv(briskfit.resume("broken").path / "logs/metrics.csv")
    assert whole["test_loss"].count() == 1
    assert whole["by_epoch"].count() == whole["by_step"].count() == 8
    pd.testing.assert_frame_equal(broken, whole)


def test_signals_from_disk_are_scored_predicted_and_part_of_the_name(cli):
    own_parts.write_signals("signals.npy")
    run = briskfit.train(*SIGNALS)
    assert (run.result["test"]["accuracy"], run.result["test"]["n"], run.result["steps"]) == (
        1,
        34,
        48,
    )
    assert briskfit.load(run).predict(np.load("signals.npy")[:2]).tolist() == ["calm", "loud"]
    assert len(cli("predict", run.path, "signals.npy").out.splitlines()) == 161
    assert cli("report", run.path).code == cli("evaluate", run.path).code == 0
    assert briskfit.train(*SIGNALS).path == run.path
    own_parts.write_signals("signals.npy", seed=1)
    assert briskfit.train(*SIGNALS).path != run.path


def test_a_datamodule_takes_the_batch_size_that_its_config_passes_on():
    own_parts.write_signals("signals.npy")
    run = briskfit.train(*SIGNALS, "batch_size=48", "+data.batch_size=${batch_size}")
    assert run.result["steps_per_epoch"] == 2


def test_a_random_split_never_tests_on_training_rows():
    run = briskfit.train("data._target_=own_parts.Noise", "epochs=60", "optimizer.lr=0.01")
    assert run.history["train_accuracy"].iloc[-1] == 1
    assert run.result["test"]["accuracy"] < 0.6


def test_lightnings_objections_are_mistakes_and_one_batch_is_not_all(cli):
    early = (f"+callbacks.a._target_={CALLBACKS}.EarlyStopping", "+callbacks.a.monitor=val/acc")
    answer = cli("train", *early)
    assert (answer.code, "val_accuracy" in answer.err, "Traceback" in answer.err) == (
        2,
        True,
        False,
    )
    runs = [briskfit.train(*SMALL, f"+trainer.limit_train_batches={n}") for n in ("1", "1.0")]
    assert [run.result["steps"] for run in runs] == [8, 48]


def test_a_run_that_goes_on_with_edited_code_is_no_run_of_either(capsys):
    source = "import torch\nclass Loss(torch.nn.CrossEntropyLoss): version = {}"
    Path("edited.py").write_text(source.format(1))
    job = ("loss._target_=edited.Loss", "schedule=constant")
    first = briskfit.train(*job, "epochs=2")
    Path("edited.py").write_text(source.format(22))
    mixed, clean = briskfit.resume(first, "epochs=3"), briskfit.train(*job, "epochs=3")
    longer = briskfit.resume(mixed, "epochs=4")
    assert capsys.readouterr().err.count("taken with the old code") == 1
    codes = [run.result["identity"]["code"][:6] for run in (first, clean, mixed, longer)]
    assert (len(set(codes[:3])), codes[3]) == (3, codes[2])


def test_own_groups_work_in_a_sweep_and_leave_the_built_in_choices_alone(cli):
    for name, content in {
        "loss/focal": "_target_: own_parts.Focal\ngamma: 2",
        "schedule/step": f"_target_: {SCHEDULERS}.StepLR\nstep_size: 2\ninterval: epoch",
        "callbacks/watched": "watcher:\n  _target_: own_parts.Watcher",
    }.items():
        Path(f"mine/{name}").parent.mkdir(parents=True)
        Path(f"mine/{name}.yaml").write_text(content)
    sweep = ("loss=mse,focal", "schedule=cosine,step", "callbacks=none,watched", "epochs=2")
    answer = cli("train", "-m", "--config-dir", "mine", *sweep)
    assert (answer.code, "loss=focal" in answer.out) == (0, True), answer.err
    assert len({str(one["settings"]) for one in briskfit.compare()}) == 8


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("+trainer.max_epochs=3", "Use epochs"),
        ("+trainer.precision=bf16", "Use precision"),
        ("+trainer.gradient_clip=1", "Did you mean gradient_clip_val?"),
        ("trainer.profiler=simple", "takes a plus"),
        ("+trainer.profiler=quick", "profiler"),
        ("precision=16-mixed accelerator=cpu", "use precision=bfloat16"),
        ("+callbacks.mine._target_=torch.nn.ReLU", "must make a lightning Callback"),
        (f"+callbacks.early._target_={CALLBACKS}.EarlyStopping", "monitor"),
        ("callbacks.recorder=null", "Leave it in"),
        ("loss._target_=torch.nn.MSELoss", "must take logits and labels"),
        ("loss._target_=own_parts.Focal label_smoothing=0.1", "label_smoothing=0"),
        (
            f"schedule._target_={SCHEDULERS}.StepLR +schedule.step_size=1 +schedule.interval=x",
            "epoch or step",
        ),
        (
            f"schedule._target_={SCHEDULERS}.ReduceLROnPlateau data.val_fraction=0",
            "needs validation",
        ),
        (
            "data=mnist augmentation._target_=torchvision.transforms.Resize +augmentation.size=9",
            "1 × 28 × 28",
        ),
        (
            "+metrics.all._target_=torchmetrics.ConfusionMatrix +metrics.all.task=multiclass",
            "one number",
        ),
        ("+metrics.loss._target_=torchmetrics.MeanMetric", "Choose another"),
        ("module._target_=torch.nn.Identity", "subclass of briskfit.lightning.Classifier"),
        ("module._target_=own_parts.Forgetful", "**kwargs"),
        ("module._target_=own_parts.Keeping", "**kwargs"),
        ("module._target_=own_parts.Wrapping", "replaces self.model"),
        ("data._target_=own_parts.Noise +data.fault=unseeded", "fixed seed"),
        ("data._target_=own_parts.Noise +data.fault=scaled", "batch transfer hook"),
        ("+callbacks.resume.folder=shared", "run's own folder"),
        ("trainer.max_epochs=3", "Use epochs"),
        ("module._target_=own_parts.Sharper", "model of your own"),
        ("~model +model._target_=own_parts.AsModel", "module._target_"),
        (f"{' '.join(SIGNALS)} folds=3", "folds=1"),
        ("class_weight=balanced", "metric=balanced_accuracy"),
        ("model.hidden=[40000,40000]", "past the limit"),
    ],
)
@pytest.mark.filterwarnings("ignore:Using a target size")  # from the wrong loss
def test_what_cannot_be_honoured_is_refused_with_the_fix(cli, overrides, message):
    answer = cli("train", *overrides.split())
    assert (answer.code, list(Path().iterdir())) == (2, [])
    assert message in answer.err


def test_a_model_from_ones_own_trainer_predicts_from_raw_rows(cli, birds):
    data = lightning.TableDataModule(path="birds.csv", target="species", bins=4)
    module = lightning.Classifier(MLP(data.input_shape, 3, hidden=[9], activations="tanh"), 3)
    trainer = Trainer(max_epochs=3, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(module, data)
    lightning.save_model(module, data, "birds.safetensors")
    (outputs,) = trainer.predict(module, data)
    rows = bird_table().iloc[data.dataset.test_rows]
    chances = briskfit.load("birds.safetensors").predict_proba(rows)
    np.testing.assert_allclose(chances, outputs.softmax(1), atol=1e-5)
    module.model = torch.nn.Sequential(module.model)
    with pytest.raises(briskfit.UserError, match="does not make this network again"):
        lightning.save_model(module, data, "birds.safetensors")
