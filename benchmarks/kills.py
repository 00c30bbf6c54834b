"""Kill runs of every kind at random times, and compare them with unbroken ones.

    BRISKFIT_DATA=FOLDER python benchmarks/kills.py [KILLS [JOB ...]]

A kill counts only if it ends a process that has begun to train. The runs are short and save often.
Their processes are forked from one that has imported briskfit, so that no time goes into imports.
"""

import multiprocessing
import os
import random
import shutil
import signal
import struct
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from bench import header, machine, row, scratch
from PIL import Image

import briskfit
from briskfit.cli.main import run
from briskfit.data.pictures.idx import FILES, read_idx

TABLE = "data=table data.path=table.csv"
PHOTOS = "data.path=photos model.name=test_resnet model.weights=false"
JOBS = {
    "iris_bp": "experiment=iris_bp stopping.warmup=2000",
    "mnist_mlp": "experiment=mnist_mlp epochs=25",
    "mnist_fast": "experiment=mnist_fast epochs=40 batch_size=64 data.val_fraction=0.1",
    "fashion_convnet6": "experiment=fashion_convnet6 batch_size=10 max_steps=20",
    "table": f"{TABLE} epochs=60",
    "folds_in_turn": f"{TABLE} folds=3 stack=false epochs=25 stopping=plateau",
    "sweep": "-m seed=0,1,2 epochs=600 model.dropout=0.1",
    "own_parts": "batch_size=16 epochs=100 model.dropout=0.1 "
    "loss._target_=torch.nn.MultiMarginLoss "
    "schedule._target_=torch.optim.lr_scheduler.ReduceLROnPlateau +schedule.threshold=0.2 "
    "+schedule.factor=0.7 +callbacks.mean._target_=lightning.pytorch.callbacks.EMAWeightAveraging",
    "photos": f"experiment=photos {PHOTOS}",
    "photos_finetune": f"experiment=photos_finetune {PHOTOS}",
}
OFTEN = "callbacks.resume.least_seconds=0.1 callbacks.resume.most_seconds=0.15"
PICTURES = 1_200, 100
PROCESSES = multiprocessing.get_context("forkserver")


def write_data(source: Path, target: Path) -> Path:
    for folder in ("MNIST/raw", "FashionMNIST/raw"):
        (target / folder).mkdir(parents=True)
        for at, name in enumerate(FILES):
            array = read_idx(min((source / folder).glob(f"{name}*")))[: PICTURES[at // 2]]
            start = struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape)
            (target / folder / name).write_bytes(start + array.tobytes())
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.normal(size=(400, 6))).add_prefix("x")
    table.assign(y=table["x0"] * table["x1"] > 0).to_csv("table.csv", index=False)
    for number in range(40):
        Path(f"photos/{number % 2}").mkdir(parents=True, exist_ok=True)
        pixels = draw.integers(0, 150 + 100 * (number % 2), (20, 20, 3), np.uint8)
        Image.fromarray(pixels).resize((200, 200)).save(f"photos/{number % 2}/{number}.jpg")
    return target


def train(words: list[str], cache: str) -> None:
    os.environ["XDG_CACHE_HOME"] = cache  # so that kills fall in the filling of caches too
    with Path(os.devnull).open("w") as sys.stdout:
        sys.stderr = sys.stdout
        sys.exit(run(["train", "accelerator=cpu", *words]))


def attempt(
    words: list[str], runs: Path, seconds: float | None, signum: int = 0
) -> tuple[int | None, float]:
    """The exit code, and how long the process lived once it had begun."""

    def written() -> set[int]:
        return {path.stat().st_mtime_ns for path in runs.glob("*/result.json")}

    before = written()
    process = PROCESSES.Process(
        target=train, args=([*words, f"runs_dir={runs}"], f"{runs.absolute()}-cache")
    )
    process.start()
    while process.is_alive() and written() == before:
        time.sleep(0.005)
    began = time.monotonic()
    process.join(seconds)
    if process.is_alive():
        with suppress(ProcessLookupError):  # it has just ended
            os.kill(process.pid, signum)
    process.join()
    return process.exitcode, time.monotonic() - began


def contents(runs: Path) -> dict[Path, bytes]:
    paths = (*runs.glob("*/model.safetensors"), *runs.glob("*/history.csv"))
    return {path.relative_to(runs): path.read_bytes() for path in paths}


def stress(name: str, kills: int, draw: random.Random) -> Counter[str]:
    words, tally = [*JOBS[name].split(), *OFTEN.split()], Counter[str]()
    code, seconds = attempt(words, Path(name), None)
    whole = contents(Path(name))
    assert whole and not code, f"{name} fails unbroken"
    while tally["kills"] < kills:
        runs, code = Path(f"{name}-{tally['runs']}"), -1
        while code in (-1, -signal.SIGKILL, -signal.SIGTERM, 143):
            signum = draw.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
            wait = draw.uniform(0, 0.5 * seconds) if tally["kills"] < kills else None
            code = attempt(words, runs, wait, signum)[0]
            tally["kills"] += code != 0
            tally["by SIGKILL"] += code == -signal.SIGKILL
        tally["runs"] += 1
        tally["lost"] += bool(code)
        if not code:
            tally["different"] += contents(runs) != whole
            results = (briskfit.Run(path.parent).result for path in runs.glob("*/result.json"))
            tally["resumed from a checkpoint"] += any(one["resumed_from_step"] for one in results)
        shutil.rmtree(runs)
    return tally


if __name__ == "__main__":
    total, names = int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or list(JOBS)
    data = Path(os.environ["BRISKFIT_DATA"]).absolute()
    heavy = (
        "briskfit.lightning",
        "briskfit.training.run",
        "briskfit.cli.training",
        "torch._dynamo",
    )
    readers = ("briskfit.data.tables.assemble", "sklearn.ensemble", "sklearn.linear_model", "timm")
    PROCESSES.set_forkserver_preload([*heavy, *readers])
    columns = ("kills", "by SIGKILL", "runs", "resumed from a checkpoint", "lost", "different")
    print(machine())
    header("job", *columns)
    with scratch() as here:
        os.environ["BRISKFIT_DATA"] = str(write_data(data, here / "data"))
        for at, job in enumerate(names):
            counts = stress(job, len(range(at, total, len(names))), random.Random(job))
            row(f"`{job}`", *(counts[column] for column in columns))
