"""Everything that needs a GPU, in under eight minutes: the tests, then the benchmarks.

    BRISKFIT_DATA=FOLDER python benchmarks/gpu.py [--device cpu] [PART ...]

Each part is a process of its own with a share of the time, so that a failure or a hang costs only
that part. `--device cpu` goes through the same steps with much less work, to try the command.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import bare_graph
import baselines
import torch
from bench import machine, row, scratch, timed, unpacked

import briskfit
from briskfit.data.augmentation import augment
from briskfit.models.build import build_network
from briskfit.settings import Augmentation, Component

# The best recipes at a size for a GPU, each with the accuracy that it aims at.
BEST = {
    "fashion_best": ("96%", "epochs=150 model.width=128 model.depth=2 augmentation.shift=2"),
    "mnist_best": ("99.75%", "epochs=40 model.width=64 model.depth=2 repeats=3"),
}
SECONDS = {
    "tests": 100,
    "scripts": 75,
    "steps": 45,
    "iris": 30,
    "fashion_best": 140,
    "mnist_best": 75,
}


def train(*overrides: str, graphs: bool = True) -> tuple[float, dict[str, Any]]:
    where = [f"accelerator={'gpu' if ON_GPU else 'cpu'}", f"cuda_graphs={graphs and ON_GPU}"]
    seconds, run = timed(briskfit.train, *where, *overrides, "fresh=true", quiet=True)
    return seconds, run.result


def scripts() -> None:
    """The scripts, moved to the same device as their users would move them."""
    fit, accuracy, resident = baselines._fit, baselines._accuracy, baselines._resident

    def moved(batches: Any) -> Any:
        return ((x.to(DEVICE), y.to(DEVICE)) for x, y in batches)

    baselines._fit = lambda net, how, batches, *more: fit(
        net.to(DEVICE), how, moved(batches), *more
    )
    baselines._accuracy = lambda net, batches: accuracy(net, moved(batches))
    baselines._resident = lambda *given, **named: [
        one.to(DEVICE) for one in resident(*given, **named)
    ]
    steps = 600 if ON_GPU else 5
    row("work", "eager seconds", "graph seconds", "accuracy", "script's seconds", "ratio", "target")
    for job, script, more, target in (
        (f"experiment=fashion_convnet6 max_steps={steps}", "convnet6_script", [steps], 5),
        ("experiment=mnist_mlp", "mnist_mlp_script", [], 20),
        ("experiment=mnist_fast precision=bfloat16", "mnist_record", [], 3),
    ):
        if ON_GPU:  # the first use of each kernel loads it
            train(*job.split(), "max_steps=5")
        eager = f"{train(*job.split(), graphs=False)[0]:.2f}" if ON_GPU else "–"
        ours, result = train(*job.split())
        theirs = timed(getattr(baselines, script), Path("data"), *more)[0]
        score = f"{result['test']['accuracy']:.2%}"
        row(job, eager, f"{ours:.2f}", score, f"{theirs:.2f}", f"{theirs / ours:.1f}", target)


def steps() -> None:
    """The time of a step is the difference between a short run and a longer one."""
    row("recipe", "ms a step", "the bare graph loop's", "ratio", "target")
    short, long = (200, 1200) if ON_GPU else (2, 12)
    for name in ("mnist_mlp", "mnist_fast", "fashion_convnet6"):
        job = (f"experiment={name}", "data.val_fraction=0", "epochs=99", "precision=float32")
        runs = [train(*job, f"max_steps={count}")[1] for count in (short, short, long)][1:]
        ours = runs[1]["train_seconds"] - runs[0]["train_seconds"]

        settings = runs[0]["identity"]["settings"]
        model, changes = (
            {key.partition(".")[2]: one for key, one in settings.items() if key.startswith(group)}
            for group in ("model.", "augmentation.")
        )
        loop = bare_graph.Step(
            build_network(Component(model.pop("_target_"), model), (1, 28, 28), 10),
            torch.randint(256, (60_000, 1, 28, 28), dtype=torch.uint8, device=DEVICE),
            torch.randint(10, (60_000,), device=DEVICE),
            torch.full((2 * short + long,), 1e-3),
            settings["batch_size"],
            lambda x, changes=changes: augment(x, Augmentation(**changes)),
        )
        capture = bare_graph.CudaGraph if ON_GPU else None
        times = [timed(loop.run, loop.done + count, capture)[0] for count in (short, short, long)]
        each = [1000 * seconds / (long - short) for seconds in (ours, times[2] - times[1])]
        row(name, *(f"{one:.3f}" for one in each), f"{each[0] / each[1]:.2f}", "at most 1.2")


def iris() -> None:
    """Where the GPU starts to win is the threshold of accelerator=auto."""
    row("hidden widths", "multiplications a step", "CPU seconds", "GPU seconds", "with graphs")
    for hidden in ([8, 8], [64] * 3, [256] * 3, [512] * 3, [1024] * 3):
        job = ("experiment=iris_bp", "stopping=none", "max_steps=700", f"model.hidden={hidden}")
        runs = [train(*job, "accelerator=cpu", graphs=False)[1]]
        runs += [train(*job, graphs=graphs)[1] for graphs in (False, True) if ON_GPU]
        work = runs[0]["parameters"] * runs[0]["data"]["train_rows"]
        row(hidden, f"{work:.1e}", *(f"{run['train_seconds']:.2f}" for run in runs))


def best(name: str) -> None:
    target, larger = BEST[name]
    less = () if ON_GPU else ("model.width=8", "max_steps=2", "repeats=1")
    seconds, result = train(f"experiment={name}", "precision=bfloat16", *larger.split(), *less)
    scores = (f"{part} {result[part]['accuracy']:.2%}" for part in ("val", "test"))
    row(f"{name} {larger}", *scores, f"{seconds:.0f} s", f"target {target} in 300 s")


def run_apart(part: str, device: str) -> bool:
    tests = str(Path(__file__).parents[1] / "tests/training/test_gpu.py")
    words = (
        ["-m", "pytest", "-v", tests]
        if part == "tests"
        else [__file__, "--here", "--device", device, part]
    )
    print(f"\n## {part}", flush=True)
    try:
        code = subprocess.run([sys.executable, "-u", *words], timeout=SECONDS[part]).returncode
    except subprocess.TimeoutExpired:
        code = -1
    if code:
        print(
            f"{part} FAILED" + f": it was stopped after {SECONDS[part]} s" * (code == -1),
            flush=True,
        )
    return not code


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all: {', '.join(SECONDS)}")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--here", action="store_true", help="in this process, with no time limit")
    options = parser.parse_args()
    DEVICE, ON_GPU = options.device, options.device == "cuda"
    if not options.here:
        print(machine())
        start = time.monotonic()
        passed = [run_apart(part, DEVICE) for part in options.parts or SECONDS]
        print(f"\n{sum(passed)} of {len(passed)} parts ran, in {time.monotonic() - start:.0f} s.")
        sys.exit(not all(passed))
    source = Path(os.environ["BRISKFIT_DATA"]).absolute()
    with scratch() as folder:
        os.environ["BRISKFIT_DATA"] = str(unpacked(source, folder / "data"))
        train("max_steps=3")  # pays the imports
        for part in options.parts:
            best(part) if part in BEST else {"scripts": scripts, "steps": steps, "iris": iris}[
                part
            ]()
