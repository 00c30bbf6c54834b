"""The expected values are those of release 0.1.0."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from briskfit.data.dataset import digest_of
from briskfit.data.preprocessing import Columns
from briskfit.data.splits import member_splits
from briskfit.data.tables.assemble import load_table
from briskfit.settings import Data


def table():
    rows = np.arange(150) % 110
    return pd.DataFrame(
        {
            "visit_id": rows // 2,
            "paid": np.where(rows % 9, 0, rows**3),
            "town": np.array(["Oslo", "OSLO", "", "NA", "McRae", "?"])[rows % 6],
            "pet": np.array(["yes", "no", ""])[rows % 3],
            "zip": [f"{row % 7:03}" for row in rows],
            "term": [f"{row % 4} days" for row in rows],
            "seen": [f"{1 + row % 28}/{1 + row % 11}/2021" for row in rows],
            "y": rows % 5 % 2,
        }
    )


def fingerprint(**settings):
    table().to_csv("in.csv", index=False)
    table()[:20].to_csv("test.csv", index=False)
    data = Data("table", **settings)
    dataset = load_table(Path("in.csv"), data)
    splits = member_splits(dataset, data, folds=3) + member_splits(dataset, data)
    features = Columns(dataset.schema, normalize=True, bins=4)
    features.fit(dataset.inputs, splits[0].train)
    parts = [split.val for split in splits] + [
        one.numpy() for one in features.state_dict().values()
    ]
    return dataset.digest()[:12], digest_of(b"".join(part.tobytes() for part in parts))[:12]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("800c3a3e0e74", "81df2916f659")),
        ({"group": "visit_id"}, ("6cf24b343f04", "bfe634d36443")),
        ({"test_path": "test.csv"}, ("8d08bb8d8ab5", "ab8d7faacc4e")),
        ({"group": "visit_id", "test_path": "test.csv"}, ("e3d540fca105", "4f45b300ee4e")),
    ],
)
def test_a_run_of_format_1_finds_its_data_splits_and_scaling(settings, expected):
    assert fingerprint(format=1, **settings) == expected
