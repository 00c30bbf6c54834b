import json
import sys
from pathlib import Path

import pytest
from conftest import TABLE, bird_table
from killer import killed

import briskfit
from briskfit.config.compose import compose
from briskfit.runs.identify import identify

NET = """
from torch import nn
{top}

class Net(nn.Linear):
    def __init__(self, num_classes):
        {inside}
        super().__init__(4, num_classes, bias=WIDTH > 8)
"""
OWN = ("~model", "+model._target_=sized_net.Net", "epochs=1")


@pytest.mark.parametrize(
    ("top", "inside"),
    [
        ("from sizes import WIDTH", ""),
        ("", "from sizes import WIDTH"),
        ("from shapes import WIDTH", ""),
        ("import importlib; WIDTH = importlib.import_module('sizes').WIDTH", ""),
    ],
)
def test_every_file_that_a_model_imports_is_part_of_the_name(top, inside):
    for name in ("sizes", "shapes", "shapes.inner", "sized_net"):
        sys.modules.pop(name, None)
    Path("shapes").mkdir()
    Path("shapes/__init__.py").write_text("from .inner import WIDTH")
    Path("shapes/inner.py").write_text("from sizes import *")
    Path("sized_net.py").write_text(NET.format(top=top, inside=inside))
    runs = []
    for content in ("WIDTH = 8", "WIDTH = 9", "WIDTH  = 9  # wider"):
        Path("sizes.py").write_text(content)
        runs.append(briskfit.train(*OWN))
    assert [run.result["parameters"] for run in runs] == [12, 15, 15]
    assert runs[1].path == runs[2].path


def test_a_key_at_its_default_is_no_part_of_the_name():
    config = compose([])
    older = {key: value for key, value in config.items() if key not in ("metric", "stack")}
    older["model"] = {key: one for key, one in config["model"].items() if key != "input_dropout"}
    names = [
        identify(one, "", "").fingerprint for one in (config, older, config | {"stack": False})
    ]
    assert names[0] == names[1] != names[2]


def test_a_renamed_target_and_another_date_order_are_other_runs(birds):
    first = briskfit.train(*TABLE, "epochs=1")
    bird_table().rename(columns={"species": "kind"}).to_csv(birds, index=False)
    assert briskfit.train(*TABLE, "epochs=1").result["data"]["target"] == "kind"
    paths = {first.path}
    for form, day_first in (("{}/02/2024", "true"), ("02/{}/2024", "false")):
        days = [form.format(row % 12 + 1) for row in range(120)]
        bird_table().assign(seen=days).to_csv(birds, index=False)
        paths.add(briskfit.train(*TABLE, "epochs=1", f"data.day_first={day_first}").path)
    assert len(paths) == 3


@pytest.mark.parametrize("damage", ["", "[]", '{"format": 2}', {"val": 3}, {"status": None}])
@pytest.mark.parametrize("place", [[], ["out=run"]])
def test_a_damaged_result_is_named_and_does_not_block_fresh(cli, damage, place):
    run = briskfit.train("epochs=1", *place)
    content = damage if isinstance(damage, str) else json.dumps(run.result | damage)
    (run.path / "result.json").write_text(content)
    for words in (["train", "epochs=1", *place], ["evaluate", run.path], ["resume", run.path]):
        answer = cli(*words)
        assert (answer.code, "result.json is damaged" in answer.err) == (2, True)
    assert briskfit.train("epochs=1", "fresh=true", *place).path.name == f"{run.path.name}-2"


def test_a_killed_fresh_sweep_trains_no_job_twice(cli):
    sweep = ("train", "-m", "epochs=5,40,6", "fresh=true")
    assert killed("SIGKILL", "batch", 30, *sweep)[0] == -9
    assert (cli(*sweep).err.count("finished before"), len(briskfit.compare())) == (1, 3)
    assert (cli(*sweep).err.count("finished before"), len(briskfit.compare())) == (0, 6)
