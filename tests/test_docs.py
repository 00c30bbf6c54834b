"""The manual's examples run, the notebooks too, and the package installs."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import nbformat
import pytest
from conftest import ROOT, bird_table, picture_folder, process
from nbclient import NotebookClient

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = {
    "export ": "onnxscript",
    "=joblib": "hydra_plugins.hydra_joblib_launcher",
    "=optuna": "optuna",
    "=ray": "ray",
    "=submitit": "submitit",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(cli, page):
    """`sh` blocks are left out: they install, take long or need a cluster."""
    penguins = bird_table()
    penguins.insert(1, "year", 2024 + penguins["id"] % 2)
    penguins.to_csv("penguins.csv", index=False)
    penguins[:5].drop(columns="species").to_csv("new_penguins.csv", index=False)
    picture_folder("photos", 5)
    for language, block in re.findall(
        r"```(bash|python|yaml)\n(.*?)```", page.read_text(), re.DOTALL
    ):
        if file := re.match(r"# (\S+\.(?:py|yaml))\n", block):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(block)
        elif language == "python":
            exec(block, {})
        else:
            for line in block.splitlines():
                run_example(cli, line)
    for target, anchor in re.findall(r"\]\(([^)#:]+)(?:#([^)]+))?\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in (
                page.parent / target
            ).read_text().lower().replace(",", ""), anchor


def run_example(cli, line):
    for mark, module in EXTRAS.items():
        if mark in line:
            pytest.importorskip(module)
    program, *words = shlex.split(line, comments=True)
    words += ["max_steps=3"] * (words[0] == "train" and "epochs=" not in line)
    if "launcher=" in line:  # only composed: test_sweeps.py runs each launcher, which takes long
        words = [word for word in words if not word.startswith("seed=")] + ["--cfg", "hydra"]
    answer = process("-m", program, *words) if "sweeper=" in line else cli(*words)
    assert (program, answer.code) == ("briskfit", 0), f"{line}\n{answer.err}"


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_the_notebooks_run(path):
    notebook = nbformat.read(path, as_version=4)
    reductions = {
        "REPEATS = 100": "REPEATS = 2",
        "epochs=700": "epochs=3",
        "INTERRUPT = 10": "INTERRUPT = 0.5",
        "PICTURES = 1000": "PICTURES = 60",
    }
    for cell in notebook.cells:
        if "import onnxruntime" in cell.source:
            pytest.importorskip("onnxscript")
        for full, reduced in reductions.items():
            cell.source = cell.source.replace(full, reduced)
    NotebookClient(notebook, timeout=300).execute()
    shown = {
        kind
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        for kind in output.get("data", {})
    }
    assert {"text/html", "image/svg+xml"} <= shown


@pytest.mark.parametrize("how", ["wheel", "git", "editable"])
def test_an_installed_package_trains_outside_the_checkout(tmp_path, how):
    source, environment = tmp_path / "source", tmp_path / "environment"
    for name in ("src", "conf"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("*.egg-info", "__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    venv.create(environment, symlinks=True)
    # It borrows this environment's dependencies, but not the hooks of an editable briskfit.
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def call(*words):
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    pip = (environment / "bin/python", "-m", "pip")
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    if how == "wheel":
        call(sys.executable, *pip[1:], "wheel", *offline, "-w", tmp_path, source)
    elif how == "git":
        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
        for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
            call(*git, *words)
    what = {
        "wheel": list(tmp_path.glob("*.whl")),
        "git": [f"git+{source.as_uri()}"],
        "editable": ["-e", source],
    }
    call(*pip, "install", *offline, "--ignore-installed", *what[how])
    assert str(tmp_path) in call(pip[0], "-c", "import briskfit.conf as c; print(c.__file__)")
    assert "95% interval" in call(environment / "bin/briskfit", "train", "out=run")
    assert list(environment.rglob("run.html")) or how == "editable"
