"""The default table recipe beside the tools that people use instead, on fixed folds.

    BRISKFIT_SUITE=FOLDER python benchmarks/tables.py [LEARNER ...] [large] [wide]

FOLDER holds clean tables as Parquet, with the label in the column `label`. Everything runs on one
thread, and the learners take turns. Seconds are the processor's, from a DataFrame to predictions.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from bench import header, machine, row
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

# (training rows, their labels, new rows) -> probabilities of the new rows, a column for each class
Learner = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], pd.DataFrame]


def briskfit(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> pd.DataFrame:
    import briskfit

    with tempfile.TemporaryDirectory() as runs:
        settings = ("data.target=label", "data.test_fraction=0", f"runs_dir={runs}")
        model = briskfit.load(briskfit.train(*settings, data=x.assign(label=y), quiet=True).path)
        return pd.DataFrame(np.asarray(model.predict_proba(new)), columns=list(model.classes))


def catboost(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> pd.DataFrame:
    from catboost import CatBoostClassifier

    text = dict.fromkeys(x.select_dtypes(exclude="number"), "missing")
    model = CatBoostClassifier(
        cat_features=list(text), verbose=0, allow_writing_files=False, thread_count=1
    )
    model.fit(x.fillna(text), y)
    return pd.DataFrame(model.predict_proba(new.fillna(text)), columns=model.classes_)


def _behind_one_hot(model: object) -> Learner:
    def learner(x: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> pd.DataFrame:
        numbers = SimpleImputer(strategy="median", add_indicator=True)
        levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            (levels, make_column_selector(dtype_exclude="number")),
        )
        fitted = make_pipeline(columns, model).fit(x, y)
        return pd.DataFrame(fitted.predict_proba(new), columns=fitted.classes_)

    return learner


LEARNERS: dict[str, Learner] = {
    "briskfit": briskfit,
    "catboost": catboost,
    "boosting": _behind_one_hot(HistGradientBoostingClassifier(random_state=0)),
    "forest": _behind_one_hot(RandomForestClassifier(random_state=0)),
}


def folds(y: pd.Series) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Three folds, of which a table of 3,000 rows or more uses the first."""
    splits = list(StratifiedKFold(3, shuffle=True, random_state=0).split(y, y))
    return iter(splits if len(y) < 3000 else splits[:1])


def score(learner: Learner, table: pd.DataFrame) -> dict[str, float]:
    x, y = table.drop(columns="label"), table["label"]
    hits, losses, seconds = [], [], []
    for train, test in folds(y):
        start = time.process_time()
        chances = learner(x.iloc[train], y.iloc[train], x.iloc[test])
        seconds.append(time.process_time() - start)
        truth = y.iloc[test].to_numpy()
        hits += list(chances.idxmax(axis=1).to_numpy() == truth)
        given = (chances.to_numpy() * (chances.columns.to_numpy() == truth[:, None])).sum(1)
        losses += list(-np.log(given.clip(1e-6)))
    return {"accuracy": 100 * np.mean(hits), "loss": np.mean(losses), "seconds": np.mean(seconds)}


def cells(found: dict[str, float]) -> str:
    return f"{found['accuracy']:.2f} / {found['loss']:.3f} / {found['seconds']:.2f}"


def suite(names: list[str]) -> None:
    header("accuracy / loss / seconds", "rows", *names)
    scores = []
    for path in sorted(Path(os.environ["BRISKFIT_SUITE"]).glob("*.parquet")):
        table = pd.read_parquet(path)
        scores.append([score(LEARNERS[name], table) for name in names])
        row(path.stem, f"{len(table):,}", *map(cells, scores[-1]))
    row("**mean**", "", *(cells(pd.DataFrame(own).mean()) for own in zip(*scores, strict=True)))


def generated(*sizes: tuple[int, int]) -> None:
    """Half as many rows again are predicted."""
    names = ("briskfit", "boosting")
    header("accuracy / loss / seconds", *names)
    for rows, columns in sizes:
        x, y = make_classification(rows * 3 // 2, columns, n_informative=20, random_state=0)
        table = pd.DataFrame(x.astype(np.float32)).add_prefix("x").assign(label=y)
        row(
            f"{rows:,} rows of {columns:,} numbers",
            *(cells(score(LEARNERS[name], table)) for name in names),
        )


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*LEARNERS, "large", "wide"]
    print(machine())
    few = pd.DataFrame({"x": np.arange(60) / 7, "label": np.arange(60) % 2})
    score(briskfit, few)  # pays the imports
    if names := [name for name in LEARNERS if name in chosen]:
        suite(names)
    if "large" in chosen:
        generated((100_000, 60), (1_000_000, 60))
    if "wide" in chosen:
        generated((3_000, 200), (3_000, 2_000))
