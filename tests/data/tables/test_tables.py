import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import REAL_TABLES, bird_table
from hypothesis import given
from hypothesis import strategies as st

import briskfit
from briskfit import UserError
from briskfit.data.schema import Column
from briskfit.data.sources import load_dataset
from briskfit.data.splits import member_splits
from briskfit.data.tables import columns, numbers, reader
from briskfit.data.tables.reader import read_table
from briskfit.data.tables.table import Hints
from briskfit.settings import Data

MANIFEST = (
    pd.read_csv(REAL_TABLES / "MANIFEST.tsv", sep="\t", dtype=str, na_filter=False).to_dict(
        "records"
    )
    if REAL_TABLES
    else []
)


def load(source, **settings):
    if isinstance(source, str | bytes):
        Path("table.txt").write_bytes(source if isinstance(source, bytes) else source.encode())
        source = Path("table.txt")
    return load_dataset(Data("table", **settings), source)


def assert_alike(first, second):
    np.testing.assert_array_equal(first.inputs, second.inputs)
    np.testing.assert_array_equal(first.test_rows, second.test_rows)
    np.testing.assert_array_equal(first.labels, second.labels)


@pytest.mark.parametrize("entry", MANIFEST, ids=lambda entry: entry["file"])
def test_the_real_tables(entry):
    path, rows = REAL_TABLES / entry["file"], int(entry["rows"])
    assert len(read_table(path, Hints()).frame) == rows
    if entry["classes"] == "n/a" or rows < 10:
        with pytest.raises(UserError, match="too few rows" if rows < 10 else "is continuous"):
            load(path)
        return
    data = briskfit.train(
        "data=table", f"data.path={path}", f"data.target={entry['target']}", "epochs=1"
    ).result["data"]
    assert (data["rows"], len(data["classes"])) == (rows, int(entry["classes"]))
    left_out = {
        "Iris_kaggle.csv": ["Id"],
        "titanic.csv": ["PassengerId", "Name", "Ticket", "Cabin"],
        **dict.fromkeys(("segment-challenge.arff", "segment-test.arff"), ["region-pixel-count"]),  # noqa: RUF024
    }
    assert list(data["ignored"]) == left_out.get(entry["file"], [])


def test_the_awkward_arff_files(real_tables):
    def rows(name):
        return read_table(real_tables / name, Hints()).frame.to_numpy().tolist()

    assert rows("sparse.arff") == [[0, "X", "U", "Y", "class A"], [0, "U", "W", "U", "class B"]]
    assert rows("liac_issue69.arff")[0] == ['"mean"', '\\"mean\\"', '"mean"', 0]
    assert rows("scipy_quoted_nominal_spaces.arff")[:2] == [[18, "no  "], [24, "  yes"]]
    assert rows("farff_many_types.arff")[1][2:] == [
        "b",
        *pd.to_datetime(["2003-02-10 00:00:00", "2001-05-03 12:59:55"], utc=True),
    ]


def dated(frame, pattern):
    return frame.assign(seen=pd.to_datetime(frame["seen"]).dt.strftime(pattern))


def text(frame, **options):
    return frame.to_csv(index=False, **options)


SAVINGS = {
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "tabs in UTF-16": lambda f: text(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "bars": lambda f: text(f, sep="|"),
    "aligned with spaces": lambda f: f.to_string(index=False),
    "old Mac lines": lambda f: text(f, lineterminator="\r"),
    "all quoted, with a mark": lambda f: text(f, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "spaces after commas": lambda f: text(f).replace(",", ", "),
    "no header": lambda f: text(f, header=False),
    "an index": lambda f: f.to_csv(),
    "a title": lambda f: "Birds of the south, 2024\nCounted by the station\n\n" + text(f),
    "a padded title": lambda f: "Birds;;;;;;\n;;;;;;\n" + text(f, sep=";"),
    "Excel's hint": lambda f: "sep=;\n" + text(f, sep=";"),
    "empty rows": lambda f: text(f).replace("\n", "\n,,,,,,\n\n", 30),
    "empty columns": lambda f: "".join(f",{line},,\n" for line in text(f).splitlines()),
    "a footer": lambda f: text(f) + "\nSource: the station\n",
    "two files joined": lambda f: text(f[:50]) + text(f[50:]),
    "NA": lambda f: text(f, na_rep="n/a"),
    "shouting": lambda f: text(f).upper(),
    "careless case": lambda f: text(f).replace("Dream", "dream", 5).replace("Gentoo", "GENTOO ", 3),
    "a title as wide as the table": lambda f: "a,b,c,d,e,f,g\n\n" + text(f),
    "a header behind a hash": lambda f: "# Birds\n# " + text(f),
    "a line of totals": lambda f: text(f) + "Total,4000,500000,,,,120\n",
    "spaces and decimal commas": lambda f: text(f, sep=" ", decimal=",", na_rep="NA"),
    "full stops": lambda f: text(f).replace("Gentoo", "Gentoo.", 3),
    "full-width characters": lambda f: (
        text(f).replace("Dream", "\uff24ream", 2).replace("7", "\uff17", 1)
    ),
    "TRUE and FALSE": lambda f: text(f).replace("yes", "TRUE").replace(",no,", ",FALSE,"),
    "thousands": lambda f: text(f.assign(mass=f["mass"].map("{:,}".format))),
    "European thousands": lambda f: text(
        f.assign(mass=f["mass"].map("{:,}".format).str.replace(",", ".")), sep=";", decimal=","
    ),
    "money": lambda f: text(f.assign(mass=f["mass"].map("${:,.2f}".format))),
    "day first": lambda f: text(dated(f, "%d/%m/%Y")),
    "month first": lambda f: text(dated(f, "%m/%d/%y")),
    "dotted dates": lambda f: text(dated(f, "%d.%m.%Y")),
    "named months": lambda f: text(dated(f, "%b %d, %Y")),
    "Excel's dates": lambda f: text(dated(f, "%d-%b-%y")),
}


@pytest.mark.parametrize("how", SAVINGS)
def test_another_way_of_saving_gives_the_same_data(how):
    assert_alike(load(SAVINGS[how](bird_table())), load(text(bird_table())))


def test_workbooks_parquet_frames_and_chunks_give_the_same_data(monkeypatch):
    clean = load(text(bird_table(1200)))
    frame = bird_table(1200).astype({"seen": "datetime64[s]"})
    frame["ringed"] = frame["ringed"] == "yes"
    with pd.ExcelWriter("birds.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", index=False)
        frame.to_excel(book, sheet_name="birds", startrow=2, startcol=1, index=False)
    frame.to_parquet("birds.data")
    monkeypatch.setattr(Hints, "chunk_rows", lambda *_: 500)
    for source in (Path("birds.xlsx"), Path("birds.data"), frame, text(bird_table(1200))):
        assert_alike(load(source), clean)
    assert [column.kind for column in clean.schema.columns] == [
        "number",
        "number",
        "category",
        "boolean",
        "date",
    ]


def test_a_slip_in_the_first_row_does_not_make_it_a_header():
    rows = text(bird_table().drop(columns="id").dropna(), header=False)
    assert len(load("about " + rows).labels) == rows.count("\n")


@pytest.mark.parametrize("title", ["", "Survey results, 2024\n", "Author:,Ann\nDate:,today\n\n"])
@pytest.mark.parametrize("target", [None, "buy"])
def test_a_table_of_words_below_a_title(title, target):
    rows = "red,big,yes\nblue,small,no\nred,small,no\n" * 6
    dataset = load(f"{title}colour,size,buy\n{rows}", target=target)
    assert (dataset.schema.classes, len(dataset.labels)) == (["no", "yes"], 18)


def test_accents_survive_windows():
    frame = bird_table().replace({"Adelie": "Adélie", "Gentoo": "Größe"})
    assert load(text(frame).encode("cp1252")).schema.classes == ["Adélie", "Chinstrap", "Größe"]


WORDS = st.text("abc XYZ,;'\"%{}\\?é\t", min_size=1, max_size=8)
RECORDS = st.lists(
    st.tuples(st.none() | st.floats(-1e6, 1e6), WORDS, st.sampled_from(["u v", "w"])),
    min_size=3,
    max_size=12,
)


@given(RECORDS, st.sampled_from("'\""), st.booleans())
def test_arff_round_trip(records, quote, sparse):
    def written(value):
        if not isinstance(value, str):
            return "?" if value is None else repr(value)
        return quote + value.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote

    lines = [
        "% it's a comment",
        "@RELATION r",
        "@attribute 'a b' REAL",
        "@attribute s string",
        "@attribute c {'u v', w} % why",
        "@data",
    ]
    for record in records:
        stated = [
            f"{at} {written(value)}" for at, value in enumerate(record) if value not in (0, "u v")
        ]
        lines.append(
            "{" + ", ".join(stated) + "}" if sparse else " , ".join(map(written, record)) + " % end"
        )
    Path("t.arff").write_text("\n".join(lines), encoding="utf-8")
    frame = read_table(Path("t.arff"), Hints()).frame
    np.testing.assert_allclose(
        frame["a b"], np.array([record[0] for record in records], float), atol=1e-12
    )
    assert frame[["s", "c"]].to_numpy().tolist() == [list(record[1:]) for record in records]


@given(RECORDS, st.sampled_from(",;\t|"))
def test_delimited_round_trip(records, separator):
    frame = pd.DataFrame([(1.5, "a", "w"), *records], columns=["size", "note", "kind"])
    frame["note"] = "n" + frame["note"]
    frame.to_csv("t.csv", sep=separator, index=False, quoting=csv.QUOTE_MINIMAL)
    read = read_table(Path("t.csv"), Hints()).frame
    assert read[["note", "kind"]].to_numpy().tolist() == frame[["note", "kind"]].to_numpy().tolist()
    np.testing.assert_allclose(read["size"].astype(float), frame["size"].astype(float), atol=1e-12)


@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_in_any_style(cents, marks):
    cell = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert numbers.to_numbers([cell], Column("x", "number"))[0] == cents / 100


@given(st.binary(max_size=60) | st.text("a1,;\"\n .'@", max_size=80).map(str.encode))
def test_nonsense_gets_a_message(content):
    with pytest.raises(UserError):
        load(content, target="no such column")


def test_what_could_be_read_two_ways_is_not_guessed():
    rows = range(1, 13)
    dates = "day,y\n" + "".join(f"{row:02}/02/2024,{row % 2}\n" for row in rows)
    with pytest.raises(UserError, match=r"01/02/2024.*data\.day_first"):
        load(dates)
    assert np.ptp(load(dates, day_first=True).inputs) == 11
    numbers = "x;y\n" + "".join(f"{row},500;{row % 2}\n" for row in rows)
    with pytest.raises(UserError, match=r"'1,500'.*data\.decimal"):
        load(numbers)
    assert [load(numbers, decimal=mark).inputs[0, 0] for mark in ("comma", "point")] == [1.5, 1500]


@pytest.mark.parametrize("at", [5, 900])
def test_a_stray_separator_is_an_error(at):
    lines = text(bird_table(1000)).splitlines()
    lines[at] = lines[at].replace(",", ",,", 1)
    with pytest.raises(UserError, match=f"row {at} of the data has more cells"):
        load("\n".join(lines))


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "None", "null"],
        ["01", "1", "002"],
        ["-1", "+1", "0"],
        ["AA", "Aa", "aa"],
        ["1", "1.000", "10"],
    ],
)
def test_labels_keep_their_spelling(labels):
    dataset = load(
        "x,y\n" + "".join(f"{row / 7},{labels[row % 3]}\n" for row in range(30)) + "3.3,\n4.4,?\n"
    )
    assert [dataset.schema.classes[label] for label in dataset.labels[:3]] == labels
    assert "Rows left out for having no label: 2." in dataset.notes


def test_identifiers_are_left_out_and_measurements_are_not():
    random = np.random.default_rng(0)
    frame = bird_table().assign(
        customerID=random.integers(0, 50, 120),
        position=random.permutation(120),
        name=[f"bird {row}" for row in range(120)],
        area=random.permutation(9000)[:120],
        lipid=random.permutation(9000)[:120],
        same=1,
    )
    assert list(load(frame, target="species").ignored) == [
        "id",
        "customerID",
        "position",
        "name",
        "same",
    ]
    chosen = load(frame, target="species", keep=("name",), ignore=("[mass,area]",))
    assert ("name" in chosen.ignored, {"mass", "area"} <= set(chosen.ignored)) == (False, True)


def test_identical_rows_and_groups_stay_on_one_side():
    frame = pd.concat([bird_table(60)] * 2).assign(id=range(120), nest=np.arange(120) % 60 // 4)
    for settings, key in (({}, np.arange(120) % 60), ({"group": "nest"}, frame["nest"].to_numpy())):
        dataset = load(frame, target="species", **settings)
        for split in member_splits(dataset, Data("table"), folds=4):
            train, val, test = (set(key[rows]) for rows in (*split, dataset.test_rows))
            assert val and test and not (train & val or train & test or val & test)


def test_a_column_that_gives_the_target_away_is_pointed_out():
    frame = bird_table()
    notes = load(frame.assign(code=frame["species"].str[0]), target="species").notes
    assert [note.split()[1] for note in notes if "alone predicts" in note] == ["code"]


def test_tiny_tables_and_rare_classes_train():
    frame = bird_table(14)
    frame.loc[3, "species"] = "Emperor"
    result = briskfit.train(data=frame).result
    assert (len(result["data"]["classes"]), set(result["baselines"])) == (
        4,
        {"gradient_boosting", "majority", "logistic_regression"},
    )


@pytest.mark.parametrize(
    ("change", "target", "message"),
    [
        (lambda f: f, "beak", "is continuous"),
        (lambda f: f, "speces", "Did you mean species"),
        (lambda f: f.assign(species="Adelie"), "species", "only one class"),
        (lambda f: f[["id", "species"]], "species", "no usable column"),
        (lambda f: f[:6], "species", "too few rows"),
        (lambda f: f[:0], "species", "no rows"),
    ],
)
def test_what_is_no_classification_task_is_refused(change, target, message):
    with pytest.raises(UserError, match=message):
        load(text(change(bird_table())), target=target)


def test_the_limits(monkeypatch):
    monkeypatch.setattr(columns, "MAX_CATEGORIES", 2)
    with pytest.raises(UserError, match=r"3 categories.*data\.ignore=island"):
        load(bird_table())
    monkeypatch.setattr(reader, "MAX_CELLS", 100)
    with pytest.raises(UserError, match="limit is 100 cells"):
        load(bird_table())
