from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from briskfit import UserError
from briskfit.data.incoming import Reading
from briskfit.data.splits import member_splits
from briskfit.data.tables.assemble import load_table
from briskfit.data.tables.incoming import examples
from briskfit.settings import Data


@pytest.fixture
def random():
    return np.random.default_rng(0)


def load(frame, test=None, **settings):
    frame.to_csv("in.csv", index=False)
    if test is not None:
        test.to_csv("test.csv", index=False)
        settings["test_path"] = "test.csv"
    return load_table(Path("in.csv"), Data("table", **settings))


def straddlers(dataset, key):
    key = np.asarray(key)
    sides = [split.val for split in member_splits(dataset, Data("table"), folds=5)]
    sides.append(dataset.test_rows)
    return sum(len(set(key[rows])) for rows in sides) - len(set(key))


def assert_as_asked(dataset, within=1):
    wanted = np.bincount(dataset.labels) / 5
    assert np.abs(np.bincount(dataset.labels[dataset.test_rows]) - wanted).max() <= within


def visits(random, patients=60):
    who = np.repeat(np.arange(patients), 5)
    frame = pd.DataFrame({"patient_id": who, "x": random.normal(size=len(who)).round(3)})
    return frame.assign(y=np.array(["a", "b"])[who % 2])


def test_rows_alike_by_coincidence_are_split_like_any_others(random):
    a, b = random.integers(3, size=2000), random.integers(4, size=2000)
    dataset = load(pd.DataFrame({"a": np.array(list("pqr"))[a], "b": b, "y": (a + b) % 2}))
    assert len(set(dataset.groups)) == 2000
    assert_as_asked(dataset)


@pytest.mark.parametrize("width", [4, 20])
@pytest.mark.parametrize("seed", range(3))
def test_one_common_row_is_a_coincidence(random, width, seed):
    x = random.gamma(2, size=(1500, width)).round(3) * (random.random((1500, 1)) > 0.35)
    dataset = load(pd.DataFrame(x).add_prefix("c").assign(y=x[:, 0] > 4.8), split_seed=seed)
    assert_as_asked(dataset)
    assert 0.28 < (x[dataset.test_rows, 0] == 0).mean() < 0.42


@pytest.mark.parametrize("values", [2, 1000])
def test_copies_stay_together(random, values):
    rows = pd.DataFrame(random.integers(values, size=(200, 24))).add_prefix("c")
    dataset = load(pd.concat([rows.assign(y=np.arange(200) % 2)] * 5))
    assert straddlers(dataset, np.arange(1000) % 200) == 0
    assert_as_asked(dataset)


@pytest.mark.parametrize(("width", "rare"), [(1, 20), (2, 10), (2, 40), (6, 20)])
def test_an_oversampled_class_is_copies(random, width, rare):
    rows = pd.DataFrame(random.normal(size=(600 + rare, width)).round(4)).add_prefix("c")
    drawn = np.r_[np.arange(600), 600 + random.integers(rare, size=600)]
    dataset = load(rows.iloc[drawn].assign(y=drawn >= 600))
    assert straddlers(dataset, drawn) == 0
    assert_as_asked(dataset, within=8)


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("patient_id", str),
        ("Subject", "S{:03}".format),
        ("id", "{:04}".format),
        ("patient_nbr", str),
        ("USUBJID", "01-701-{}".format),
        ("Kunden-Nr (intern)", str),
        ("customerNo", lambda who: 10**17 + who),
    ],
)
def test_a_repeated_identifier_splits_the_rows(random, name, spell):
    frame = visits(random)
    who = frame.pop("patient_id")
    frame.insert(0, name, who.map(spell))
    for settings in ({}, {"ignore": (name,)}):
        dataset = load(frame, **settings)
        assert (straddlers(dataset, who), list(dataset.ignored)) == (0, [name])
        assert any(note.startswith(f"Split by {name}") for note in dataset.notes)
        assert_as_asked(dataset)
    assert straddlers(load(frame, group="none"), who) > 60
    assert len(set(examples(Path("in.csv"), dataset.schema, Reading()).groups)) == 60


def test_an_identifier_with_few_values_is_a_category(random):
    dataset = load(visits(random, patients=6))
    assert (dataset.schema.columns[0].kind, len(set(dataset.groups))) == ("category", 30)


def fingerprints(random, owners):
    who = np.repeat(np.arange(owners), 300 // owners)
    x = random.normal(size=(owners, 4))[who] + random.normal(0, 0.2, (len(who), 4))
    return who, pd.DataFrame(x.round(3)).add_prefix("x").assign(
        y=random.permutation(owners)[who] % 2
    )


@pytest.mark.parametrize(
    ("name", "spell", "owners"),
    [("Chick", int, 50), ("wer", "T-{:03}".format, 100), ("patient", int, 10)],
)
def test_rows_that_give_their_owner_away_are_split_by_it(random, name, spell, owners):
    who, frame = fingerprints(random, owners)
    frame.insert(0, name, list(map(spell, who)))
    dataset = load(frame)
    assert (straddlers(dataset, who), list(dataset.ignored)) == (0, [name])
    assert not load(frame, group="none").schema.groups


def test_a_code_or_a_measurement_that_settles_the_class_is_no_owner(random):
    frame = pd.DataFrame(random.normal(size=(400, 3)).round(3)).add_prefix("x")
    frame.insert(0, "age", age := random.integers(20, 60, 400))
    assert not load(frame.assign(age=[f"Z{one}" for one in age], y=age % 2)).schema.groups
    growing = frame.add(age, axis=0).assign(y=age > 40)
    assert not load(growing).schema.groups
    incomes = frame.assign(age=np.r_[np.arange(395) * 7, 0, 7, 14, 21, 28], y=age % 2)
    assert not load(pd.concat([incomes] * 3)).schema.groups


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("admission_source_id", range(20)),
        ("subject", [f"{one}ology" for one in "abcdefghijklmnop"]),
    ],
)
def test_the_name_of_a_kind_is_a_category(random, name, kinds):
    frame = visits(random)
    frame.insert(0, name, random.choice(kinds, size=300))
    schema = load(frame.drop(columns="patient_id")).schema
    assert (schema.groups, schema.columns[0].kind) == ([], "category")


def test_of_crossed_identifiers_the_people_count(random):
    frame = visits(random)
    frame.insert(0, "product_id", random.integers(40, size=300))
    assert load(frame).schema.groups == ["patient_id"]


def test_groups_are_compared_as_categories(random):
    frame = visits(random)
    who = frame["patient_id"]
    for forms in (["{}", "{}.0"], ["Ward {}", " WARD  {}"]):
        spelled = [forms[row % 2].format(one) for row, one in enumerate(who)]
        assert len(set(load(frame.assign(patient_id=spelled), group="patient_id").groups)) == 60


def test_a_test_file_must_not_share_the_groups(random):
    frame = visits(random)
    with pytest.raises(UserError, match="shares 10 values of patient_id"):
        load(frame[:200], frame[150:], group="patient_id")
    assert len(load(frame[:200], frame[150:]).test_rows) == 150
    dataset = load(frame[:200], frame[200:], group="patient_id")
    assert (len(set(dataset.groups[200:])), len(set(dataset.groups))) == (20, 60)
    assert dataset.origins[198:202].tolist() == [199, 200, 1, 2]


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        ([False, True], [0, 1]),
        ([0, 1], ["FALSE", "TRUE"]),
        (["no", "yes"], [0.0, 1.0]),
        (["01", "02"], [1, 2]),
        (["F", "M"], ["f", "m"]),
    ],
)
def test_labels_match_across_files(random, trained, tested):
    frame = pd.DataFrame({"x": random.normal(size=40)})
    dataset = load(frame.assign(y=trained * 20), frame.assign(y=tested * 20))
    assert dataset.labels.tolist() == [0, 1] * 40
    with pytest.raises(UserError, match="share no class"):
        load(frame.assign(y=trained * 20), frame.assign(y=["cat", "dog"] * 20))


@pytest.mark.parametrize("moments", [300, 30, 4])
def test_the_latest_rows_test_and_those_before_validate(random, moments):
    days = random.permutation(300) % moments
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    frame = visits(random)
    frame.insert(0, "when", when.strftime("%d.%m.%Y"))
    dataset = load(frame, time="when", ignore=("when",))
    assert days[dataset.training_part].max() < days[dataset.test_rows].min()
    assert len(dataset.test_rows) == (75 if moments == 4 else 60)
    for folds in (1, 5):
        splits = member_splits(dataset, Data("table"), folds)
        assert all(days[train].max() < days[val].min() for train, val in splits)
        val = np.concatenate([split.val for split in splits])
        assert len(set(val)) == len(val) >= 48
        assert days[np.setdiff1d(dataset.training_part, val)].max() < days[val].min()


def test_a_stated_group_stays_whole_in_time(random):
    frame = visits(random).assign(day=np.arange(300) // 5 + random.integers(9, size=300))
    dataset = load(frame, target="y", time="day", group="patient_id")
    assert not set(dataset.test_rows // 5) & set(dataset.training_part // 5)
    with pytest.raises(UserError, match="neither dates nor numbers"):
        load(frame.assign(day="soon"), target="y", time="day")


def test_origins_count_the_rows_without_a_label(random):
    frame = visits(random)
    frame.loc[[0, 2], "y"] = None
    dataset = load(frame)
    assert dataset.origins[:3].tolist() == [2, 4, 5]
    assert examples(frame, dataset.schema, Reading()).origins[:3].tolist() == [2, 4, 5]


def test_the_digest_covers_how_the_data_was_understood(random):
    days = [(1 + row % 12, 1 + row // 12) for row in range(60)]
    frame = pd.DataFrame({"day": [f"{a}/{b}/2024" for a, b in days], "y": [0, 1] * 30})
    swapped = frame.assign(day=[f"{b}/{a}/2024" for a, b in days])
    first, second = load(frame, day_first=True), load(swapped, day_first=False)
    np.testing.assert_array_equal(first.inputs, second.inputs)
    renamed = load(frame.rename(columns={"y": "kind"}), day_first=True)
    assert len({one.digest() for one in (first, second, renamed)}) == 3
    assert load(frame, day_first=True).digest() == first.digest()
