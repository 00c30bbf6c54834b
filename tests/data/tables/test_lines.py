"""Which lines of a file are rows."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest

from briskfit import UserError
from briskfit.data.incoming import Reading
from briskfit.data.tables.assemble import load_table
from briskfit.data.tables.incoming import chunks
from briskfit.data.tables.table import Hints
from briskfit.settings import Data

HEADER = "shop,size,price,sold\n"
SHOPS, SOLD = ["north", "south", "east"], ["yes", "no"]
LINES = [f"{SHOPS[at % 3]},{at * 7 % 23},{1 + at * 0.25},{SOLD[at % 2]}\n" for at in range(40)]
ROWS, EARLY, LATE = "".join(LINES), "".join(LINES[:25]), "".join(LINES[25:])
SUMS = f"{sum(row * 7 % 23 for row in range(40))},235"


def load(text, **settings):
    Path("in.csv").write_text(text, encoding="utf-8")
    return load_table(Path("in.csv"), Data("table", **settings))


def encoded(text, schema):
    Path("new.csv").write_text(text, encoding="utf-8")
    return np.concatenate([one.inputs for one in chunks(Path("new.csv"), schema, Reading())])


def markdown(text):
    head, *rows = (f"| {line.replace(',', ' | ')} |\n" for line in text.splitlines())
    return "```markdown\n" + head + "|---|:--|--:|---|\n" + "".join(rows) + "```\n"


UNITS = "name,cm,EUR,yes/no\n"
WITH_ASIDES = {
    "units": (HEADER + ",cm,EUR,\n" + ROWS, 2),
    "units and types": (HEADER + UNITS + "string,int64,float,bool\n" + ROWS, 3),
    "a header in another case": (HEADER + EARLY + " Shop, SIZE ,price,sold\n" + LATE, 27),
    "blocks": ("May,,,\n" + HEADER + UNITS + EARLY + "\nJune,,,\n" + HEADER + UNITS + LATE, 32),
    "a total": (HEADER + ROWS + f"Total,{SUMS},\n", 42),
    "a total with a count": (HEADER + ROWS + f"\nGrand total,{SUMS},40\n", 43),
    "a total in any language": (HEADER + ROWS + f"Yhteensä,{SUMS},\n", 42),
    "a total without a word": (HEADER + ROWS + f",{SUMS},\n", 42),
    "a mean and a note": (HEADER + ROWS + "Average,10.9,5.875,\nSource: the till\n", 43),
    "a total in the label's column": (HEADER + ROWS + f",{SUMS},Total\n", 42),
    "subtotals": (
        HEADER + EARLY + "Subtotal,,100,25\n" + LATE + "Subtotal,,135,15\n" + f"Total,{SUMS},\n",
        27,
    ),
    "a fence": ("```csv\n" + HEADER + ROWS + "```\n", 43),
    "a Markdown table": (markdown(HEADER + ROWS), 44),
}


@pytest.mark.parametrize("kind", WITH_ASIDES)
def test_what_is_no_row_is_left_out_and_named(kind, capsys):
    text, line = WITH_ASIDES[kind]
    clean, dataset = load(HEADER + ROWS), load(text)
    assert (dataset.schema.layout, dataset.schema.classes) == (clean.schema.layout, ["no", "yes"])
    np.testing.assert_array_equal(dataset.inputs, clean.inputs)
    assert f"line {line} (" in " ".join(dataset.notes)
    np.testing.assert_array_equal(encoded(text, clean.schema), clean.inputs)
    assert f"line {line} (" in " ".join(capsys.readouterr().err.split())


def test_a_line_of_flags_below_a_line_of_types():
    assert load(HEADER + "d,c,c,d\n,,,class\n" + ROWS).schema.classes == ["no", "yes"]


def test_a_repeated_header_in_a_later_chunk(monkeypatch):
    monkeypatch.setattr(Hints, "chunk_rows", lambda *_: 7)
    dataset = load(HEADER + EARLY + HEADER + LATE + ",,,\n" * 20 + "Source: us\n")
    np.testing.assert_array_equal(dataset.inputs, load(HEADER + ROWS).inputs)


@pytest.mark.parametrize(
    "row", ["north,,,no", ",,,maybe", "Total,3,2.5,no", "west,unknown,2,yes", "Sum of us,1,,no"]
)
def test_a_sparse_or_odd_row_is_a_row(row):
    for text in (f"{HEADER}{row}\n{ROWS}", f"{HEADER}{ROWS}{row}\n"):
        assert len(load(text).labels) == 41


def test_sparse_first_rows_without_a_header_are_rows():
    assert len(load(",,,no\nwest,,,yes\n" + ROWS).labels) == 42
    assert len(load("Sales in May,,,\n" + ROWS).labels) == 40


@pytest.mark.parametrize("row", ["north,,", "west,,", ",3,", "west,1,2", ",,2.5"])
@pytest.mark.parametrize("header", ["", "shop,size,price\n"])
def test_every_new_row_gets_an_answer(row, header):
    schema, others = load(HEADER + ROWS).schema, "south,1,2\neast,3,4\n"
    alone = encoded(f"{header}{row}\n", schema)
    assert len(alone) == 1
    first, last = (
        encoded(header + rows, schema) for rows in (f"{row}\n{others}", f"{others}{row}\n")
    )
    np.testing.assert_array_equal([first[0], last[2]], [alone[0]] * 2)


@pytest.mark.parametrize("target", [None, "Tea?"])
@pytest.mark.parametrize("has_id", [True, False])
def test_a_question_above_its_options(target, has_id):
    rows = [
        [
            str(90 + 3 * row),
            *("Bus" * (row % 2), "Car" * (row % 3 > 0), "Foot" * (row % 5 > 1)),
            "YN"[row % 2],
        ]
        for row in range(30)
    ]
    head = [
        ["RespondentID", "How do you travel?", "", "", "Tea?"],
        ["", "Bus", "Car", "Foot", "Response"],
    ]
    text = "".join(",".join(row[not has_id :]) + "\n" for row in head + rows)
    dataset = load(text, target=target)
    options = [f"How do you travel? {one}" for one in ("Bus", "Car", "Foot")]
    assert (dataset.schema.layout[-4:], len(dataset.labels)) == ([*options, "Tea?"], 30)
    np.testing.assert_array_equal(encoded(text, dataset.schema), dataset.inputs)


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("gaps", [("\t", "\t\t"), ("  ", "     "), (" ", "   "), ("\t", " \t\t ")])
def test_lined_up_columns_do_not_shift(header, gaps):
    lines = (header + ROWS).splitlines(keepends=True)
    text = "".join(
        line.replace(",", gaps[at % 7 == 3], 2).replace(",", gaps[0])
        for at, line in enumerate(lines)
    )
    np.testing.assert_array_equal(load(text).inputs, load(HEADER + ROWS).inputs)


def test_lined_up_cells_may_hold_a_space_but_not_be_empty():
    text = (HEADER + ROWS).replace("north", "far north").replace(",", "   ")
    assert len(load(text).labels) == 40
    with pytest.raises(UserError, match="line 3 has fewer cells"):
        load(text.replace("1.25", "", 1))


def test_an_empty_cell_between_tabs_stays_in_its_column():
    text = HEADER + "".join(
        line.replace(f",{at * 7 % 23},", ",,") if at % 2 else line for at, line in enumerate(LINES)
    )
    np.testing.assert_array_equal(load(text.replace(",", "\t")).inputs, load(text).inputs)


def test_merged_cells_fill_their_range():
    lines = sorted(LINES)
    book = openpyxl.Workbook()
    for line in ["Sales", HEADER, *lines, "All prices are net of tax"]:
        book.active.append(line.strip().split(","))
    for cells in ("A1:D1", "A3:A15", "A16:A29", "A43:D43"):
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    dataset = load_table(Path("in.xlsx"), Data("table"))
    np.testing.assert_array_equal(dataset.inputs, load(HEADER + "".join(lines)).inputs)
