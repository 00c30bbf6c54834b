"""From a table of rare events to a decision, as the commands give it."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from conftest import TESTS, picture_folder
from rare_events import QUICK, claims
from sklearn import metrics as reference

import briskfit
from briskfit import figures

OLD = TESTS / "stored/format-1/finished"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    claims().to_csv(folder / "claims.csv", index=False)
    return briskfit.train(*QUICK, "metric=f1", f"out={folder}/run", data=folder / "claims.csv")


@pytest.fixture
def new():
    claims(100, seed=1).drop(columns="verdict").to_csv("new.csv", index=False)
    return "new.csv"


def test_the_rare_class_leads(cli, run):
    for text in (repr(run), cli("evaluate", run.path).out):
        titles = [line.split("  ")[0] for line in text.splitlines()]
        assert titles[:4] == ["Rare class", "Recall", "Precision", "PR-AUC"]
    assert "majority class, PR-AUC of the rare class 0.083" in repr(run)
    assert "precision buys" in repr(run)
    page = briskfit.report(run).read_text()
    assert page.index("recall of fraud") < page.index("Precision and recall") < page.index("ROC c")
    assert figures.calibration(run).axes[0].get_xlabel() == "probability given to fraud"


@pytest.mark.parametrize("part", ["test", "val"])
def test_the_listed_rows_give_the_runs_scores(cli, run, part):
    assert cli("evaluate", run.path, "--part", part, "-o", "rows.csv").code == 0
    rows, scores = pd.read_csv("rows.csv"), run.result[part]
    assert rows["label"].tolist() == claims()["verdict"][rows["row"] - 1].tolist()
    true, said, chances = rows["label"] == "fraud", rows["prediction"] == "fraud", rows.iloc[:, 3]
    assert (said == (chances >= run.result["threshold"])).all()
    assert [scores[name] for name in ("n", "f1", "roc_auc", "pr_auc")] == pytest.approx(
        [
            len(rows),
            reference.f1_score(true, said),
            reference.roc_auc_score(true, chances),
            reference.average_precision_score(true, chances),
        ]
    )


def test_new_rows_are_listed_too(cli, run):
    claims(30).replace({"verdict": {"fraud": "=new"}}).to_csv("more.csv", index=False)
    assert cli("evaluate", run.path, "more.csv", "-o", "more.csv", "--force").code == 2
    assert cli("evaluate", run.path, "more.csv", "--part", "val").code == 2
    assert cli("evaluate", run.path, "more.csv", "-o", "rows.csv").code == 0
    rows = pd.read_csv("rows.csv")
    assert (rows["row"].tolist(), rows["label"][0]) == (list(range(1, 31)), "'=new")


def test_pictures_are_listed_by_file(cli):
    run = briskfit.train("max_steps=1", "optimizer.lr=1e-9", data=picture_folder("photos"))
    cli("evaluate", run.path, "-o", "rows.csv")
    rows = pd.read_csv("rows.csv")
    assert [Path(file).parent.name for file in rows["file"]] == rows["label"].tolist()
    wrong = Path(rows["file"][rows["label"] != rows["prediction"]].iloc[0])
    assert str(Path(*wrong.parts[-2:])) in briskfit.report(run).read_text()
    assert cli("predict", run.path, "photos", "--keep", "id").code == 2
    assert "two classes" in cli("predict", run.path, "photos", "--threshold", "0.5").err


@pytest.mark.parametrize("threshold", [0, 0.05, 0.7, 1])
def test_a_threshold_overrules_the_stored_rule(cli, run, new, threshold):
    rows = pd.read_csv(io.StringIO(cli("predict", run.path, new, "--threshold", threshold).out))
    expected = np.where(rows["probability_fraud"] >= threshold, "fraud", "honest").tolist()
    assert rows["prediction"].tolist() == expected
    assert briskfit.load(run).predict(new, threshold).tolist() == expected


@pytest.mark.parametrize(
    "words",
    [
        "--threshold 30",
        "--threshold nan",
        "--positive fraud",
        "--threshold 0.5 --positive frod",
        "--keep number",
        "--keep prediction",
    ],
)
def test_a_wrong_wish_writes_nothing(cli, run, new, words):
    assert cli("predict", run.path, new, "-o", "out.csv", *words.split()).code == 2
    assert not Path("out.csv").exists()


def test_a_model_that_names_no_rare_class_takes_a_threshold(cli, run, new):
    shutil.copytree(run.path, "old")
    with safetensors.safe_open("old/model.safetensors", "np") as file:
        about = json.loads(file.metadata()["briskfit"]) | {"rare": None}
    tensors = safetensors.numpy.load_file(run.path / "model.safetensors")
    for path in ("old/model.safetensors", "alone.safetensors"):
        safetensors.numpy.save_file(tensors, path, {"briskfit": json.dumps(about)})
    words = (new, "--threshold", 0.1)
    expected = cli("predict", run.path, *words).out
    assert cli("predict", "old", *words).out == expected
    assert "--positive" in cli("predict", "alone.safetensors", *words).err
    assert cli("predict", "alone.safetensors", *words, "--positive", "fraud").out == expected


def test_a_submission_file_keeps_leading_zeros(cli, run, new):
    for _ in range(2):  # the second replaces the first
        words = ("--keep", "id", "--no-probabilities", "-o", "submission.csv")
        assert cli("predict", run.path, new, *words).code == 0
    rows = pd.read_csv("submission.csv", dtype=str)
    assert rows.columns.tolist() == ["id", "prediction"]
    assert rows["id"].tolist() == claims(100)["id"].tolist()


def test_a_sheet_is_chosen(cli, run):
    with pd.ExcelWriter("book.xlsx") as book:
        for name, rows in (("May", 3), ("June", 5)):
            claims(rows).to_excel(book, sheet_name=name, index=False)
    assert cli("predict", run.path, "book.xlsx", "--sheet", "June").out.count("\n") == 6


def test_importance_is_stored_and_drawn(run):
    falls = run.result["importance"]
    assert (next(iter(falls)), set(falls)) == ("amount", {"amount", "age", "region"})
    bars = figures.column_importance(run).axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx(list(falls.values()))


def test_few_rows_get_the_answers_that_many_do(run):
    model, rows = briskfit.load(run), claims(100)
    np.testing.assert_allclose(
        model.predict_proba(rows[:5]), model.predict_proba(rows)[:5], atol=1e-6
    )


def test_onnx_decides_as_the_model_does(cli, run):
    pytest.importorskip("onnxscript")
    assert cli("export", run.path, "-o", "claims.onnx").code == 0
    session = pytest.importorskip("onnxruntime").InferenceSession("claims.onnx")
    rows, about = claims(200, seed=3), session.get_modelmeta()
    feed = {name: rows[name].to_numpy(np.float32) for name in ("amount", "age")}
    _, positions = session.run(None, feed | {"region": rows["region"].to_numpy(object)})
    stored = {key: json.loads(text) for key, text in about.custom_metadata_map.items()}
    assert (np.array(stored["classes"])[positions] == briskfit.load(run).predict(rows)).all()
    assert (stored["decision"], about.producer_name) == (run.result["decision"], "briskfit")


def test_runs_are_ranked_on_their_own_metric(cli, run):
    shutil.copytree(run.path, "runs/good")
    data = run.path.parent / "claims.csv"
    briskfit.train(*QUICK, "metric=f1", "optimizer.lr=1e-9", "out=runs/poor", data=data)
    assert "Best on validation F1" in cli("compare").out
    for metric in ("f1", "roc_auc", "loss"):
        best, other = briskfit.compare(metric=metric)
        assert (Path(best["path"]).name, best["metric"]) == ("good", metric)
        assert 0 < other["p_value"] < (0.05 if metric == "roc_auc" else 1)
    assert "Validation F1 with" in briskfit.report("runs").read_text()
    assert "Did you mean roc_auc?" in cli("compare", "--metric", "rocauc").err

    shutil.copytree(OLD, "runs/old")
    assert "different metrics" in cli("compare").out
    assert "format 1, which lacks PR-AUC" in cli("compare", "--metric", "pr_auc").out


def test_without_validation_rows_the_classes_shares_set_the_rule():
    settings = ("metric=balanced_accuracy", "epochs=1", "folds=1", "data.val_fraction=0")
    assert briskfit.train(*settings, data=claims()).result["threshold"] == pytest.approx(1 / 12)


def test_test_rows_without_the_rare_class_do_not_lead():
    frame = claims(100).assign(verdict=["fraud"] * 2 + ["honest"] * 98)
    text = repr(briskfit.train(*QUICK, data=frame))
    assert text.startswith("Rare class  fraud: 2 of 80 validation rows")
    assert "logistic regression, PR-AUC of the rare class" in text


def test_a_run_of_format_1_says_what_it_lacks(cli):
    answer = cli("evaluate", OLD)
    assert (answer.code, "lacks F1, ROC-AUC and PR-AUC" in answer.err) == (0, True)
    assert "format 1" in cli("evaluate", OLD, "-o", "rows.csv").err
    page = briskfit.report(OLD).read_text()
    assert "lacks F1, ROC-AUC and PR-AUC" in page and "Which columns mattered" in page


@pytest.mark.parametrize("part", [(), ("--part", "val"), ("new.csv",)])
def test_evaluate_scores_a_threshold_of_ones_own(cli, run, part):
    claims(300, seed=1).to_csv("new.csv", index=False)
    answer = cli("evaluate", run.path, *part, "--threshold", 0.01, "--json", "-o", "rows.csv")
    rows, scores = pd.read_csv("rows.csv"), json.loads(answer.out)
    rare = scores["classes"][scores["rare"]["position"]]
    flagged, true = rows[f"probability_{rare}"] >= 0.01, rows["label"] == rare
    assert flagged.equals(rows["prediction"] == rare)
    assert scores["rare"]["precision"] == pytest.approx(true[flagged].mean())
    assert (
        scores["confusion"]
        != json.loads(cli("evaluate", run.path, *part, "--json").out)["confusion"]
    )
