"""Everything that a user calls, on small and large inputs, beside what usual.py does instead.

    python benchmarks/calls.py [tables] [pictures] [runs] [--keep FOLDER]

A command and a script are timed as whole processes. A call is timed in a process that has made the
same call on a tiny input, and so has paid its imports. Every process starts with empty caches.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow
from bench import header, machine, row, scratch, timed
from PIL import Image
from pyarrow import csv

RANDOM = np.random.default_rng(0)
SMALL_IRIS = "experiment=iris_bp model.hidden=[8,8] stopping=none max_steps=700"
# The peak is read in the child: what the system reports for it includes its parent's.
PEAK = """import atexit
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))"""
START = """import briskfit, shutil, tempfile, time, usual
def read(kind, path):
    from briskfit.data.sources import load_dataset
    from briskfit.settings import Data
    load_dataset(Data(kind, path=path))"""


def run(code: str) -> tuple[float, float]:
    """The seconds of a process, and the last number that it prints."""
    with tempfile.TemporaryDirectory() as cache:
        paths = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        variables = os.environ | {"XDG_CACHE_HOME": cache, "PYTHONPATH": paths}
        variables["MPLCONFIGDIR"] = str(Path("fonts").absolute())
        command = [sys.executable, "-c", code]
        seconds, done = timed(subprocess.run, command, capture_output=True, env=variables)
    assert not done.returncode, done.stderr.decode()
    return seconds, float(done.stdout.split()[-1])


def as_process(code: str) -> tuple[float, float]:
    """Seconds and peak GiB; the median of three if it is short."""
    tries = [run(f"{PEAK}\n{code}")]
    tries += [run(f"{PEAK}\n{code}") for _ in range(2 * (tries[0][0] < 2.5))]
    return median(seconds for seconds, _ in tries), tries[0][1] / 2**20


def as_call(call: str, given: str, tiny: str) -> float:
    """What stands before `;;` is not timed."""
    before, _, work = call.format(given).rpartition(";;")
    lines = [START, call.format(tiny).replace(";;", ";"), before, "start = time.perf_counter()"]
    return run("\n".join([*lines, work.strip(), "print(time.perf_counter() - start)"]))[1]


def command(line: str) -> str:
    return f"import sys; sys.argv[1:] = {line.split()}; from briskfit.cli.main import main; main()"


def measure(what: str, given: str, tiny: str, line: str, call: str, other: str = "") -> None:
    """`line` is the command and `call` the same in Python. In each, {0} is the input."""
    cells = [""] * 7
    if line:
        ours, peak = as_process(command(line.format(given)))
        cells[0], cells[6] = f"{ours:.2f}", f"{peak:.2f}"
        if other:
            theirs = as_process(f"import usual; {other.format(given)}")[0]
            cells[1:3] = f"{theirs:.2f}", f"{theirs / ours:.1f}"
    if call:
        cells[3] = f"{(ours := as_call(call, given, tiny)):.3f}"
        if other:
            cells[4:6] = f"{(theirs := as_call(other, given, tiny)):.3f}", f"{theirs / ours:.1f}"
    row(what, *cells)


def train(line: str) -> None:
    run(f"{PEAK}\n{command(f'train {line}')}")


def write_table(rows: int) -> str:
    if not Path(path := f"{rows}.csv").exists():
        x = RANDOM.normal(size=(45, rows)).round(4)
        words = np.array(["north", "south", "east", "west"])
        columns = {f"x{at}": values for at, values in enumerate(x)}
        columns |= {f"c{at}": RANDOM.choice(words, rows) for at in range(5)}
        columns["y"] = np.where(x[0] * x[1] + x[2] > 0, "yes", "no")
        csv.write_csv(pyarrow.table(columns), path)
    return path


def tables() -> None:
    tiny = write_table(100)
    for path in (tiny, *map(write_table, (1_000, 1_000_000))):
        size, data = f"{int(path[:-4]):,} rows", "data=table data.path={0}"
        train(f"{data} out={{0}}.run".format(path))
        train(f"{data} max_steps=10 out={{0}}.begun".format(path))
        run(f"{PEAK}\nimport usual; usual.train({path!r})")
        if path == tiny:
            continue
        measure(f"read {size}", path, tiny, "", "read('table', '{0}')", "usual.read('{0}')")
        measure(
            *(f"`train`, {size}", path, tiny, f"train {data} fresh=true"),
            *("briskfit.train('fresh=true', data='{0}')", "usual.train('{0}')"),
        )
        copy = "run = shutil.copytree('{0}.begun', tempfile.mkdtemp(dir='.') + '/run')"
        measure(
            *(f"`resume` for 10 more steps, {size}", path, tiny, "resume {0}.begun max_steps=20"),
            f"{copy};; briskfit.resume(run, 'max_steps=20')",
        )
        measure(
            *(f"`predict`, {size}", path, tiny, "predict {0}.run {0} -o out.csv", ""),
            "usual.save(usual.chances('{0}.pickle', '{0}'))",
        )
        measure(
            *(f"`predict_proba`, {size}", path, tiny, ""),
            *(
                "briskfit.load('{0}.run').predict_proba('{0}')",
                "usual.chances('{0}.pickle', '{0}')",
            ),
        )
        measure(
            *(f"`evaluate`, {size}", path, tiny, "evaluate {0}.run {0}"),
            *("briskfit.load('{0}.run').evaluate('{0}')", "usual.evaluate('{0}.pickle', '{0}')"),
        )
        measure(f"`report`, {size}", path, tiny, "report {0}.run", "briskfit.report('{0}.run')")
        measure(
            *(f"`BriskClassifier.fit`, {size}", path, tiny, ""),
            "x = usual.read('{0}'); y = x.pop('y');; briskfit.BriskClassifier().fit(x, y)",
            "x = usual.read('{0}');; usual.fit(x)",
        )
    one = write_table(1)
    measure(
        *("`predict`, 1 row", one, one, "predict 1000.csv.run {0}"),
        "briskfit.load('1000.csv.run').predict('{0}')",
        "usual.chances('1000.csv.pickle', '{0}')",
    )
    row("`import torch`", f"{as_process('import torch')[0]:.2f}", *[""] * 6)
    export("a table's five members", "1000.csv", tiny, "table")


def export(what: str, given: str, tiny: str, kind: str) -> None:
    measure(
        *(f"`export`, {what}", given, tiny, "export {0}.run -o out.onnx"),
        *("briskfit.load('{0}.run').export('out.onnx')", f"usual.export('{kind}')"),
    )


def write_pictures(count: int) -> str:
    for number in range(0 if Path(str(count)).exists() else count):
        path = Path(f"{count}/{number % 10}/{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = RANDOM.integers(0, 128, (32, 32, 3), np.uint8)
        pixels[:, : 3 * (number % 10)] += 100
        Image.fromarray(pixels).save(path)
    return str(count)


def pictures() -> None:
    tiny = write_pictures(100)
    train(f"data=images data.path={tiny} epochs=1 out=100.run")
    for path in map(write_pictures, (1_000, 50_000)):
        size = f"{int(path):,} pictures"
        measure(
            *(f"read {size}", path, tiny, ""),
            *("read('images', '{0}')", "usual.read_pictures('{0}')"),
        )
        measure(
            f"`train` for an epoch, {size}",
            *(path, tiny, "train data=images data.path={0} epochs=1 fresh=true"),
            "briskfit.train('epochs=1', 'fresh=true', data='{0}')" * (path == "1000"),
            "usual.train_on_pictures('{0}')",
        )
        measure(
            *(f"`predict`, {size}", path, tiny, "predict 100.run {0} -o out.csv"),
            "briskfit.load('100.run').predict_proba('{0}')",
            "usual.picture_chances('{0}')",
        )
        measure(
            *(f"`evaluate`, {size}", path, tiny, "evaluate 100.run {0}"),
            *("briskfit.load('100.run').evaluate('{0}')", "usual.picture_chances('{0}')"),
        )
    export("a network for pictures", tiny, tiny, "pictures")


def runs() -> None:
    train("folds=5 out=first")
    result = json.loads(Path("first/result.json").read_text())
    for count in (2, 10, 1_000):
        for number in range(count):
            skipped = shutil.ignore_patterns("*.ckpt")
            copy = shutil.copytree(
                "first", f"{count}.runs/{number}", ignore=skipped, dirs_exist_ok=True
            )
            result["identity"]["settings"]["optimizer.lr"] = number
            Path(copy, "result.json").write_text(json.dumps(result))
    for count in (10, 1_000):
        given = (f"{count}.runs", "2.runs")
        measure(
            *(f"`compare`, {count:,} runs", *given, "compare {0}"),
            *("briskfit.compare('{0}')", "usual.compare('{0}')"),
        )
        measure(f"`report`, {count:,} runs", *given, "report {0}", "briskfit.report('{0}')")
    measure(
        *("a sweep of 100 iris jobs", "100", "1"),
        f"train -m {SMALL_IRIS} seed=range({{0}}) fresh=true",
        *("", "usual.sweep({0})"),
    )


HERE = Path(__file__).absolute().parent
PARTS = {part.__name__: part for part in (tables, pictures, runs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--keep", help="work in this folder, and leave the inputs there")
    options = parser.parse_args()
    print(machine())
    with contextlib.chdir(options.keep) if options.keep else scratch():
        header("work", "command", "script", "ratio", "call", "usual call", "ratio", "peak GiB")
        for name in options.parts or PARTS:
            PARTS[name]()
