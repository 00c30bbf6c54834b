"""briskfit beside the plain PyTorch scripts of baselines.py, in one process.

BRISKFIT_DATA=FOLDER python benchmarks/speed.py [--seeds 5] [PART ...]
"""

import argparse
import contextlib
import io
import os
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any
from unittest import mock

import baselines
import torch
from bench import header, machine, python, row, scratch, spread, timed, unpacked
from sklearn.datasets import load_iris

import briskfit
from briskfit.cli.main import run
from briskfit.models import dense
from briskfit.training import step
from briskfit.training.callbacks.resume import Resume

IRIS = [torch.tensor(part) for part in load_iris(return_X_y=True)]
IRIS[0] = IRIS[0].float()
SMALL_IRIS = ("experiment=iris_bp", "model.hidden=[8,8]", "stopping=none", "max_steps=700")
RECIPE_COLUMNS: tuple[str, ...] = ("experiment", "parameters", "seeds", "test accuracy", "seconds")
RECIPE_COLUMNS += ("baseline", "its seconds", "ratio")
SCRIPT_STEPS = 60
SCALE = 18_000 / SCRIPT_STEPS


def train(*overrides: str) -> tuple[float, dict[str, Any]]:
    """The whole call: reading, training, saving and scoring."""
    seconds, done = timed(
        briskfit.train, "accelerator=cpu", *OPTIONS.set, *overrides, "fresh=true", quiet=True
    )
    return seconds, done.result


def script(name: str) -> float:
    """The seconds of a baseline, on the CPU; for iris, the mean of 100 calls."""
    if name == "iris_script":
        return fmean(timed(baselines.iris_script, *IRIS)[0] for _ in range(100))
    return timed(getattr(baselines, name), Path("data"))[0]


def recipe(baseline: str, *jobs: str, seeds: int = 0, scale: float = 1) -> None:
    """They take turns, so that a machine whose speed drifts favours none."""
    seeds, theirs, turns = seeds or OPTIONS.seeds, [], []
    for seed in range(seeds):
        theirs.append(scale * script(baseline))
        turns.append([train(*f"experiment={job} seed={seed}".split()) for job in jobs])
    for job, runs in zip(jobs, zip(*turns, strict=True), strict=True):
        times, results = zip(*runs, strict=True)
        row(
            f"`{job}`",
            f"{results[0]['parameters']:,}",
            seeds,
            spread([100 * result["test"]["accuracy"] for result in results]) + "%",
            spread(times),
            f"`{baseline}`" + f" × {scale:g}" * (scale != 1),
            spread(theirs, ".1f"),
            f"{fmean(theirs) / fmean(times):.2f}",
        )


def recipes() -> None:
    header(*RECIPE_COLUMNS)
    recipe("mnist_mlp_script", "mnist_mlp")
    recipe("mnist_record", "mnist_fast", "mnist_fast precision=float32")
    recipe("convnet6_script", "fashion_fast", "fashion_fast precision=float32", scale=SCALE)


def best() -> None:
    header(*RECIPE_COLUMNS)
    recipe("mnist_mlp_script", "mnist_best", seeds=1)
    recipe("convnet6_script", "fashion_best", seeds=1, scale=SCALE)


def precisions() -> None:
    """The long recipes, cut short, with bfloat16 and without."""
    header("work", "precision", "test accuracy", "seconds of training")
    for job, seeds in (
        ("fashion_convnet6 epochs=1", 2),
        ("mnist_best max_steps=60", 1),
        ("fashion_best max_steps=60", 1),
    ):
        for precision in ("bfloat16", "float32"):
            words = f"experiment={job} precision={precision}".split()
            results = [train(*words, f"seed={seed}")[1] for seed in range(seeds)]
            accuracy = spread([100 * result["test"]["accuracy"] for result in results])
            seconds = spread([result["train_seconds"] for result in results], ".1f")
            row(f"`{job}`", precision, f"{accuracy}%", seconds)


def compare(what: str, ours: list[float], baseline: str, theirs: list[float]) -> None:
    row(
        what,
        spread(ours, ".3f"),
        baseline,
        spread(theirs, ".3f"),
        f"{fmean(theirs) / fmean(ours):.2f}",
    )


def steps() -> None:
    header("work", "seconds", "baseline", "its seconds", "ratio")
    job = ("experiment=fashion_convnet6", f"max_steps={SCRIPT_STEPS}")
    jobs = {one: (*job, f"precision={one}") for one in ("float32", "bfloat16")}
    turns = [
        (script("convnet6_script"), *(train(*job)[1]["train_seconds"] for job in jobs.values()))
        for _ in range(3)
    ]
    theirs, *times = map(list, zip(*turns, strict=True))
    for precision, ours in zip(jobs, times, strict=True):
        compare(f"60 steps of `fashion_convnet6`, {precision}", ours, "`convnet6_script`", theirs)
    ours = [train(*SMALL_IRIS, "repeats=100")[0] for _ in range(5)]
    compare("100 iris networks", ours, "100 calls of `iris_script`", [100 * script("iris_script")])


def overheads() -> None:
    header("overhead", "seconds", "measured against", "share")
    saves, save = [], Resume._save
    Resume._save = lambda *given: saves.append(timed(save, *given)[0])
    whole = sum(train("experiment=mnist_mlp")[0] for _ in range(3))
    Resume._save = save
    row(
        "saving checkpoints",
        f"{sum(saves) / 3:.3f}",
        "the whole `mnist_mlp` call",
        f"{sum(saves) / whole:.1%}",
    )

    jobs = 50
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        seconds, _ = timed(
            run, ["train", "-m", *SMALL_IRIS, f"seed=range({jobs})", "runs_dir=sweep"]
        )
    training = sum(
        briskfit.Run(one["path"]).result["train_seconds"] for one in briskfit.compare("sweep")
    )
    added = (seconds - training) / jobs
    row(
        "a sweep's work for each job, beyond its training",
        f"{added:.3f}",
        "one `iris_script` call",
        f"{added / script('iris_script'):.0%}",
    )


def startup() -> None:
    header("process", "seconds", "measured against", "its seconds", "share")
    source = Path(baselines.__file__).read_text().replace("from torchvision import", "#")
    source = (
        source.partition("if __name__")[0]
        + f"iris_script(*map(torch.tensor, {[part.tolist() for part in IRIS]}))"
    )
    Path("iris_script.py").write_text(source)
    floor = ("-c", "import gc; gc.disable(); import lightning; gc.freeze()")
    of_torch, of_script = (
        ("`import torch`", ("-c", "import torch")),
        ("a script that calls `iris_script`", ("iris_script.py",)),
    )

    @cache
    def seconds(words: tuple[str, ...]) -> float:
        return median(timed(python, *words, check=False)[0] for _ in range(5))

    for line, (name, other) in (
        ("train --help", of_torch),
        ("train epoch=3", of_torch),
        ("train fresh=true", of_script),
        ("", of_script),
    ):
        ours = seconds(("-m", "briskfit", *line.split()) if line else floor)
        row(
            f"`briskfit {line}`" if line else "importing Lightning alone",
            f"{ours:.2f}",
            name,
            f"{seconds(other):.2f}",
            f"{ours / seconds(other):.0%}",
        )


def bare() -> None:
    header("work", "seconds", "baseline", "its seconds", "ratio")
    Path("watching.py").write_text("import lightning\nclass Watcher(lightning.Callback): ...")
    for what, more, baseline in (
        ("`mnist_mlp`", (), "mnist_mlp_tuned"),
        (
            "`mnist_mlp` with a callback",
            ("+callbacks.a._target_=watching.Watcher",),
            "mnist_mlp_script",
        ),
    ):
        turns = [(train("experiment=mnist_mlp", *more)[0], script(baseline)) for _ in range(3)]
        ours, theirs = map(list, zip(*turns, strict=True))
        compare(what, ours, f"`{baseline}`", theirs)


def private_names() -> None:
    """What each of torch's private names earns."""
    header("with", "seconds", "without", "its seconds", "ratio")
    for what, job, owner, name, plain in (
        (
            "the bare Adam kernel, on iris",
            SMALL_IRIS,
            step,
            "stepper",
            lambda optimizer: optimizer.step,
        ),
        (
            "oneDNN products, on `mnist_mlp`",
            ("experiment=mnist_mlp",),
            dense,
            "_is_amd",
            lambda: False,
        ),
    ):
        ours, theirs = [], []
        for _ in range(3):
            ours.append(train(*job)[0])
            with mock.patch.object(owner, name, plain):
                theirs.append(train(*job)[0])
        compare(what, ours, "torch's public call", theirs)


PARTS = {
    part.__name__: part
    for part in (recipes, steps, bare, overheads, startup, private_names, precisions, best)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"{', '.join(PARTS)}; by default all but the last two"
    )
    parser.add_argument("--set", nargs="+", default=[], help="overrides, such as precision=float32")
    parser.add_argument("--seeds", type=int, default=5)
    OPTIONS = parser.parse_args()
    source = Path(os.environ["BRISKFIT_DATA"]).absolute()
    print(machine())
    with scratch() as folder:
        os.environ["BRISKFIT_DATA"] = str(unpacked(source, folder / "data"))
        train("data=mnist", "max_steps=1")  # pays the imports
        train("max_steps=1")
        for name in OPTIONS.parts or list(PARTS)[:-2]:
            PARTS[name]()
