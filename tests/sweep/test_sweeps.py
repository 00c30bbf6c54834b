import csv
import gc
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import TABLE, assert_same_run, process
from killer import killed

import briskfit
from briskfit.data import sources
from briskfit.sweep import job, plugins

SWEEP = ("train", "epochs=20", "optimizer.lr=0.0001,0.03", "-m", "seed=0,1")


def ranking(folder):
    return [(Path(one["path"]).name, one["rank"], one["val"]) for one in briskfit.compare(folder)]


def test_a_sweep_ends_with_a_leaderboard_and_its_jobs_are_ordinary_runs(cli):
    answer = cli(*SWEEP)
    assert (answer.code, "[4/4]" in answer.err) == (0, True)
    assert "Best on validation: optimizer.lr=0.03" in answer.out
    assert len(list(Path("runs").iterdir())) == 4
    alone = briskfit.train("epochs=20", "optimizer.lr=0.03", "seed=1", "runs_dir=alone")
    assert_same_run(alone, Path("runs") / alone.path.name)
    assert cli(*SWEEP).err.count("finished before") == 4


def test_a_failed_job_does_not_end_the_sweep_and_is_retried(cli):
    for _ in range(2):
        answer = cli("train", "-m", "optimizer=sgd", "optimizer.lr=1e30,-1,0.1", "epochs=20")
        assert (answer.code, answer.err.count("FAILED")) == (1, 2)
        assert answer.err.index("not finite") < answer.err.index("[3/3]")
    assert [one["status"] for one in briskfit.compare()] == ["finished", "failed"]


@pytest.mark.parametrize("typo", ["optimizer=adam,sdg", "epoch=1,2", "data=iris,mnsit"])
def test_a_misspelt_sweep_trains_nothing(cli, typo):
    answer = cli("train", "-m", typo)
    assert (answer.code, "Did you mean" in answer.err, list(Path().glob("runs/*"))) == (2, True, [])


def test_a_sweep_whose_every_job_is_refused_is_a_mistake(cli):
    answer = cli("train", "-m", "data=table", "data.path=nope.csv", "seed=0,1")
    assert (answer.code, "nope.csv does not exist" in answer.err) == (2, True)


def test_a_killed_sweep_does_only_what_is_missing(cli):
    sweep = ("train", "-m", "epochs=5,40,6")
    assert killed("SIGKILL", "batch", 30, *sweep)[0] == -9
    assert cli(*sweep).code == cli(*sweep, "runs_dir=whole").code == 0
    resumed = {briskfit.Run(one["path"]).result["resumed_from_step"] for one in briskfit.compare()}
    assert (resumed, ranking("runs")) == ({None, 30}, ranking("whole"))


def test_a_sweep_reads_its_data_once_and_commas_split_paths(cli, birds, monkeypatch):
    Path("my birds (2).csv").write_text(birds.read_text().replace("Gentoo", "Emperor"))
    reads, original = [], sources._read
    monkeypatch.setattr(sources, "_read", lambda *given: reads.append(1) or original(*given))
    assert cli("train", "-m", *TABLE, "data.path=birds.csv,my birds (2).csv", "seed=0,1").code == 0
    assert (len(reads), len(briskfit.compare())) == (2, 4)


def test_a_reference_recipe_holds_rows_out_in_a_sweep(cli):
    answer = cli("train", "-m", "experiment=mnist_mlp", "epochs=1,2")
    assert "held out for validation" in answer.err
    briskfit.train("experiment=mnist_mlp", "epochs=1")
    assert [(one["rank"], one["val"] is None) for one in briskfit.compare()] == [
        (1, False),
        (2, False),
        (None, True),
    ]


def test_compare_pools_seeds_hides_test_scores_and_needs_no_torch(cli):
    cli(*SWEEP)
    script = "import sys; from briskfit.cli.main import run; run(['compare', 'runs', '--json'])"
    script += "; assert 'torch' not in sys.modules"
    answer = process("-c", script)
    assert answer.code == 0, answer.err
    runs = json.loads(answer.out)
    assert [(one["rank"], one["seeds"], one["test"] is None) for one in runs] == [
        (1, 2, False)
    ] * 2 + [(2, 2, True)] * 2
    assert runs[0]["pooled_val"]["n"] == runs[0]["val"]["n"] == 24
    rows = list(csv.DictReader(io.StringIO(cli("compare", "--csv", "--all-tests").out)))
    assert [(row["optimizer.lr"], bool(row["test_accuracy"])) for row in rows[1:3]] == [
        ("0.03", True),
        ("0.0001", True),
    ]


@pytest.mark.parametrize(
    ("rates", "verdict"), [("0.01,0.012", "cannot be told apart"), ("0.01,1e-7", "is ahead")]
)
def test_compare_says_whether_the_leaders_differ(cli, rates, verdict):
    assert verdict in cli("train", "-m", "folds=5", f"optimizer.lr={rates}").out


@pytest.mark.parametrize(
    ("plugin", "options"),
    [
        ("joblib", ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]),
        ("ray", ["hydra/launcher=ray", "+hydra.launcher.ray.init.num_cpus=2"]),
        ("submitit", ["hydra/launcher=submitit_local"]),
    ],
)
def test_launchers_give_the_same_leaderboard(cli, plugin, options):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    answer = process("-m", "briskfit", *SWEEP, *options, "runs_dir=launched")
    assert answer.code == 0, answer.err
    assert answer.out == cli(*SWEEP).out
    assert ranking("launched") == ranking("runs")


def test_a_requeued_submitit_job_continues():
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    overrides = ("hydra/launcher=submitit_local", "epochs=40000", "model.dropout=0.1")
    sweep = subprocess.Popen([sys.executable, "-m", "briskfit", "train", "-m", *overrides])
    deadline = time.monotonic() + 120
    while not list(Path().glob("runs/*/checkpoints/*.ckpt")) and time.monotonic() < deadline:
        time.sleep(0.05)
    (log,) = Path("runs/.sweeps").glob("*/.submitit/*/*_log.out")
    controller = log.name.partition("_")[0]
    task = subprocess.check_output(["pgrep", "-P", controller])
    os.kill(int(task), signal.SIGUSR2)  # the warning that Slurm gives
    assert sweep.wait(200) == 0
    (run,) = briskfit.compare()
    assert briskfit.Run(run["path"]).result["resumed_from_step"] > 0


def test_optuna_maximises_validation_accuracy_and_outlives_a_failure():
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    search = ("hydra/sweeper=optuna", "hydra.sweeper.n_trials=8", "hydra.sweep.dir=search")
    answer = process(
        "-m", "briskfit", "train", "-m", *search, "epochs=20", "optimizer.lr=choice(-1,1e-6,0.03)"
    )
    assert (answer.code, "[8/8]" in answer.err, "FAILED" in answer.err) == (1, True, True), (
        answer.err
    )
    assert "optimizer.lr: 0.03" in Path("search/optimization_results.yaml").read_text()


def test_workers_get_a_gpu_each(monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    dealt = []
    for _ in range(3):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
        job._claim_gpu.__wrapped__(Path())
        dealt.append(os.environ["CUDA_VISIBLE_DEVICES"])
    assert dealt == ["4", "7", "4"]


def test_a_local_ray_keeps_to_this_machine(monkeypatch):
    seen = {}

    def init(**options):
        seen.update(options, **os.environ)
        seen["skips_metadata"] = (Path.home() / "ray_bootstrap_config.yaml").exists()

    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(init=init, shutdown=lambda: None))
    with plugins._local_ray({"address": None}):
        assert seen["runtime_env"]["env_vars"]["HOME"] == str(Path.home())
    assert (seen["skips_metadata"], seen["include_dashboard"], seen["address"]) == (
        True,
        False,
        "local",
    )
    assert seen["RAY_USAGE_STATS_ENABLED"] == seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"


def test_a_sweep_keeps_nothing_of_its_finished_jobs(cli):
    def trainers():
        gc.collect()
        return sum(type(thing).__name__ in ("Trainer", "Member") for thing in gc.get_objects())

    cli("train", "-m", "epochs=1", "seed=0,1")
    before = trainers()
    cli("train", "-m", "epochs=2", "seed=range(8)")
    assert trainers() <= before
