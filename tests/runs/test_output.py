import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import TABLE, snapshot
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import briskfit


@pytest.fixture
def run(birds):
    shutil.copy(birds, "new.csv")
    return briskfit.train(*TABLE, "epochs=1", "out=run")


def test_no_command_replaces_a_file_of_another_kind(cli, run):
    Path("scored.csv").write_text("prediction,probability_a,truth\n1,0.5,1\n")
    commands = (["predict", "run", "new.csv"], ["report", "run"], ["export", "run"])
    (checkpoint,) = Path("run/checkpoints").iterdir()
    before = snapshot(".")
    for words in commands:
        for target in ("birds.csv", "scored.csv"):
            answer = cli(*words, "-o", target)
            assert (answer.code, "--force" in answer.err) == (2, True)
        for target in ("run/result.json", "run/model.safetensors", checkpoint):
            assert cli(*words, "-o", target, "--force").code == 2
    assert cli(*commands[0], "-o", "new.csv", "--force").code == 2
    for write in (briskfit.load(run).export, lambda path: briskfit.report(run, path)):
        with pytest.raises(briskfit.UserError, match="force=True"):
            write("birds.csv")
    assert snapshot(".") == before


def test_earlier_output_is_replaced_also_if_it_came_from_elsewhere(cli, run):
    for words, other in (
        (["predict", "run", "new.csv"], ["report", "run"]),
        (["report", "run"], ["predict", "run", "new.csv"]),
    ):
        assert (
            cli(*words, "-o", "birds.csv", "--force").code
            == cli(*words, "-o", "birds.csv").code
            == 0
        )
        shutil.copy("birds.csv", "copy")
        assert (cli(*other, "-o", "copy").code, cli(*words, "-o", "copy").code) == (2, 0)


def test_a_model_with_nan_weights_is_refused(cli, run):
    path = "run/model.safetensors"
    tensors = load_file(path)
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    tensors["members.1.network.variants.sharp.mlp.layers.0.weight"][0, 0] = np.nan
    save_file(tensors, path, metadata)
    answer = cli("predict", "run", "new.csv")
    assert (answer.code, "NaN" in answer.err, answer.out) == (2, True, "")
