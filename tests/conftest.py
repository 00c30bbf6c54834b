import gzip
import os
import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"  # before torch loads; child processes then compute alike

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, settings
from PIL import Image

from briskfit.cli.main import run
from briskfit.data.pictures.idx import FILES
from briskfit.runs import code

TESTS = Path(__file__).parent
ROOT = TESTS.parent
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def shared_folder(variable):
    folder = os.environ.get(variable)
    return Path(folder).absolute() if folder else None


REAL_DATA, REAL_TABLES = shared_folder("BRISKFIT_DATA"), shared_folder("BRISKFIT_TABLES")


def write_idx(path, array):
    content = struct.pack(f">xxBB{array.ndim}I", 8, array.ndim, *array.shape) + array.tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def barred_pictures(count, seed=0, classes=10, side=28):
    """Noise with one bright horizontal bar, whose height is the class."""
    random = np.random.default_rng(seed)
    labels = (np.arange(count) % classes).astype(np.uint8)
    pictures = random.integers(0, 90, (count, side, side), np.uint8)
    for picture, label in zip(pictures, labels.tolist(), strict=True):
        picture[2 + 2 * label : 4 + 2 * label] = 255
    return pictures, labels


@pytest.fixture(scope="session")
def tiny_sets(tmp_path_factory):
    """Stand-ins for MNIST and Fashion-MNIST, of 240 and 60 pictures."""
    root = tmp_path_factory.mktemp("data")
    for seed, name in enumerate(("MNIST", "FashionMNIST")):
        arrays = (*barred_pictures(240, seed), *barred_pictures(60, seed + 10))
        for file, array in zip(FILES, arrays, strict=True):
            write_idx(root / name / "raw" / f"{file}.gz", array)
    return root


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch, tiny_sets):
    """Every test works in an empty folder, and none can start a download."""
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("BRISKFIT_DATA", str(tiny_sets))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(code, "_imported", {})  # or one test's edit would unload another's modules
    torch.manual_seed(0)


@pytest.fixture
def real_data(monkeypatch):
    if REAL_DATA is None:
        pytest.skip("BRISKFIT_DATA is not set")
    monkeypatch.setenv("BRISKFIT_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def real_tables():
    return REAL_TABLES or pytest.skip("BRISKFIT_TABLES is not set")


class Answer(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """The command line, in this process."""

    def call(*words):
        capsys.readouterr()
        return Answer(run([str(word) for word in words]), *capsys.readouterr())

    return call


def process(*words, **variables):
    """Python, in a process of its own."""
    done = subprocess.run(
        [sys.executable, *map(str, words)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return Answer(done.returncode, done.stdout, done.stderr)


def assert_same_run(first, second):
    for name in ("model.safetensors", "history.csv"):
        assert (Path(first) / name).read_bytes() == (Path(second) / name).read_bytes(), name


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def bird_table(rows=120, seed=0):
    """A table with every kind of column. The beak and the island tell the species."""
    random = np.random.default_rng(seed)
    kind = np.arange(rows) % 3
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 1,
            "beak": (30 + 8 * kind + random.normal(0, 2.5, rows)).round(1),
            "mass": random.integers(2500, 6000, rows),
            "island": np.array(["Biscoe", "Dream", "Torgersen"])[
                (kind + (random.random(rows) < 0.2)) % 3
            ],
            "ringed": random.choice(["yes", "no"], rows),
            "seen": (
                pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
            ).strftime("%Y-%m-%d"),
            "species": np.array(["Adelie", "Chinstrap", "Gentoo"])[kind],
        }
    )
    frame.loc[::17, "beak"] = np.nan
    return frame


@pytest.fixture
def birds():
    bird_table().to_csv("birds.csv", index=False)
    return Path("birds.csv")


def picture_folder(root, per_class=14, seed=0):
    random = np.random.default_rng(seed)
    for channel, name in enumerate(("red", "green", "blue")):
        (Path(root) / name).mkdir(parents=True)
        for number in range(per_class):
            pixels = random.integers(0, 90, (16, 16, 3), np.uint8)
            pixels[..., channel] += 150
            Image.fromarray(pixels).save(Path(root) / name / f"{number}.png")
    return Path(root)


TABLE = ("data=table", "data.path=birds.csv", "epochs=15")
