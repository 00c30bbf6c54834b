import itertools
import sys
from pathlib import Path

import pytest
from conftest import ROOT, bird_table, picture_folder, process
from hypothesis import given, settings
from hypothesis import strategies as st

import briskfit
from briskfit.config.compose import compose


def choices(group):
    return sorted(path.stem for path in (ROOT / "conf" / group).glob("*.yaml"))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("epoch=3", "Did you mean epochs?"),
        ("optimiser=sgd", "Did you mean optimizer?"),
        ("lr=0.1", "Did you mean optimizer.lr?"),
        ("model.hiden=[3]", "Did you mean model.hidden?"),
        ("optimizer=addam", "Did you mean adam?"),
        ("experiment=mnist", "no such experiment"),
        ("data=birds.csv", "data=table data.path=birds.csv"),
        ("data.path=x.csv", "add data=table"),
        ("data=table", "needs a path"),
        ("loss=crossentropy", "Did you mean cross_entropy?"),
        ("epochs=-1", "epochs=-1: it must be a number above 0"),
        ("batch_size=0", "batch_size=0: it must be a whole number from 1"),
        ("seed=x", "seed=x"),
        ("data.test_fraction=1", "data.test_fraction=1"),
        ("optimizer.lr=fast", "optimizer.lr=fast"),
        ("model.hidden=8", "model.hidden=[64,64]"),
        ("model.dropout=2", "model.dropout=2"),
        ("+colour=red", "colour: there is no such setting"),
        ("+model.depth=3", "MLP takes no such setting"),
        ("model=convnet6", "model=convnet6 takes pictures"),
        ("augmentation=flip", "this is a table"),
        ("seed=1,2", "add -m"),
        ("folds=3 data.val_fraction=0.1", "Give one of them"),
        ("experiment=mnist_mlp stopping=plateau", "needs validation rows"),
        ("optimizer=lbfgs devices=2", "lbfgs"),
        ("cuda_graphs=true", "needs one CUDA GPU"),
        ("mnist", "key=value"),
        ("epochs=[", "epochs=["),
        ("--multrun", "Did you mean --multirun?"),
        ("--epochs 3", "epochs=VALUE"),
    ],
)
def test_mistakes_are_refused_before_training(cli, overrides, message):
    answer = cli("train", *overrides.split())
    assert answer.code == 2
    assert message in answer.err
    assert len(answer.err.splitlines()) <= 4
    assert not list(Path().iterdir())


def test_choosing_from_a_group_drops_what_the_recipe_set():
    assert compose(["data=mnist"]) == compose(["experiment=mnist_fast"])
    assert (
        compose(["data=mnist", "optimizer=sgd"])["optimizer"]
        == compose(["optimizer=sgd"])["optimizer"]
    )
    assert compose(["data=mnist", "optimizer=sgd"])["optimizer"]["lr"] == 0.05
    mlp = compose(["data=mnist", "model=mlp"])
    assert (mlp["epochs"], mlp["model"]["hidden"], "channels" in mlp["model"]) == (
        "auto",
        [256],
        False,
    )
    assert compose(["data=mnist", "model=mlp", "epochs=2"])["epochs"] == 2
    assert compose(["experiment=iris_bp", "stopping=none"])["stopping"] == {"kind": "none"}
    assert compose(["data=table", "data.val_fraction=0.1"])["folds"] == 1


@pytest.mark.parametrize("data", ["mnist", "fashion_mnist"])
def test_another_model_does_not_get_the_rates_of_the_fast_recipes(data):
    config = compose([f"data={data}", "model=mlp", "model.hidden=[]"])
    assert config["data"]["source"] == data
    assert (config["optimizer"]["_target_"], config["optimizer"]["lr"]) == (
        "torch.optim.AdamW",
        0.01,
    )


def test_calls_that_share_a_composition_keep_their_own_values():
    first, second = (compose([f"seed={n}", f"model.hidden=[{n}]"]) for n in (1, 2))
    assert [(one["seed"], one["model"]["hidden"]) for one in (first, second)] == [
        (1, [1]),
        (2, [2]),
    ]
    with pytest.raises(briskfit.UserError, match="seed"):
        compose(["seed=[", "model.hidden=[3]"])


TYPED = st.text(
    st.characters(exclude_categories=("Cs", "Cc")) | st.sampled_from("\\'\"${}[],= "), min_size=1
)


@settings(max_examples=25)
@given(
    TYPED.filter(
        lambda text: text not in ("null", "[]", "???") and not text[0] == text[-1] in "'\""
    )
)
def test_paths_and_columns_are_taken_as_typed(text):
    data = compose(["data=table", f"data.path={text}", f"data.target={text}"])["data"]
    assert (data["path"], data["target"]) == (text, text)


def test_every_shipped_config_and_combination_trains():
    """test_transfer.py trains the pretrained ones."""
    bird_table().to_csv("birds.csv", index=False)
    picture_folder("photos")
    sources = [["data=iris"], ["data=table", "data.path=birds.csv"]]
    sources += [["data=mnist"], ["data=fashion_mnist"], ["data=images", "data.path=photos"]]
    jobs = [
        [f"experiment={name}"]
        for name in choices("experiment")
        if not name.startswith(("table", "images", "photos"))
    ]
    jobs += [[*data, "model=mlp"] for data in sources] + sources
    jobs += [
        [*data, f"model={name}"]
        for data in sources[3:]
        for name in choices("model")
        if name != "pretrained"
    ]
    for data, group in itertools.product(sources[1:3], ("optimizer", "schedule", "stopping")):
        jobs += [[*data, f"{group}={name}"] for name in choices(group)]
    jobs += [["data=mnist", f"augmentation={name}"] for name in choices("augmentation")]
    for job in jobs:
        result = briskfit.train(*job, "max_steps=2", "batch_size=16", "accelerator=cpu").result
        assert (result["status"], result["steps"]) == ("finished", 2), job


def test_tensorboard_without_its_extra_is_a_mistake(cli, monkeypatch):
    monkeypatch.setattr("briskfit.config.checks.find_spec", lambda name: None)
    answer = cli("train", "logger=tensorboard")
    assert (answer.code, ".[tensorboard]" in answer.err, list(Path().iterdir())) == (2, True, [])


def test_tensorboard_gets_the_history():
    accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = briskfit.train("logger=tensorboard", "epochs=3")
    events = accumulator.EventAccumulator(str(run.path / "logs")).Reload().Scalars("val_loss")
    assert [event.value for event in events] == pytest.approx(run.history["val_loss"].tolist())


NET = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, input_shape, num_classes, width):
        super().__init__(nn.Linear(input_shape[0], width), nn.{}(), nn.Linear(width, num_classes))
"""


def test_a_model_of_ones_own_is_fingerprinted_and_needs_trust(cli):
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/net.yaml").write_text("_target_: own_net.Net\nwidth: 8\n")
    for activation in ("ReLU", "Sigmoid", "Sigmoid"):
        Path("mine/own_net.py").write_text(NET.format(activation))
        sys.modules.pop("own_net", None)
        assert cli("train", "model=net", "--config-dir", "mine", "epochs=2").code == 0
    first, _ = Path("runs").iterdir()

    del sys.modules["own_net"]
    iris = ROOT / "src/briskfit/data/iris.arff"
    refusal = cli("predict", first, iris)
    assert (refusal.code, "--trust" in refusal.err) == (2, True)
    assert cli("report", first).code == cli("evaluate", first).code == cli("compare").code == 0
    assert "own_net" not in sys.modules
    assert len(cli("predict", first, iris, "--trust").out.splitlines()) == 151


def test_a_class_in_a_notebook_is_fingerprinted():
    script = f"""
import briskfit
for name in ("ReLU", "Tanh", "Tanh"):
    exec({NET!r}.format(name))
    briskfit.train("~model", "+model={{_target_:__main__.Net,width:4}}", "epochs=1")
"""
    answer = process("-c", script)
    assert answer.code == 0, answer.err
    assert len(list(Path("runs").iterdir())) == 2


def test_help_and_mistakes_do_not_import_torch():
    script = """
import contextlib, sys
from briskfit.cli.arguments import COMMANDS
from briskfit.cli.main import run
helps = [[], *([name, "--help"] for name in COMMANDS)]
for words in [*helps, ["train", "epoch=1"], ["train", "seed=x"]]:
    with contextlib.suppress(SystemExit):
        run(words)
assert "torch" not in sys.modules
"""
    answer = process("-c", script)
    assert answer.code == 0, answer.err
    assert "fashion_convnet6" in answer.out


def test_hydras_own_options_work(cli, monkeypatch):
    assert "lr: 0.01" in cli("train", "experiment=iris_bp", "--cfg", "job", "seed=1").out
    assert "complete -o" in cli("train", "-sc", "install=bash").out
    monkeypatch.setenv("COMP_LINE", "briskfit train optimizer=adag")
    assert cli("-sc", "query=bash").out.split() == ["optimizer=adagrad"]
    monkeypatch.setenv("COMP_LINE", "briskfit pre")
    assert cli("-sc", "query=bash").out.split() == ["predict"]


def test_a_setting_that_one_choice_of_a_sweep_lacks_is_named(cli):
    answer = cli("train", "-m", "optimizer=adam,sgd", "optimizer.momentum=0,0.9")
    assert (answer.code, "not every optimizer" in answer.err) == (2, True)
