"""Which lines of a file are rows."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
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
    "the header soon again": (HEADER + LINES[0] + "\n" + HEADER.upper() + "".join(LINES[1:]), 4),
    "a joined file's mark": (HEADER + EARLY + "\ufeff" + HEADER + LATE, 27),
    "a header in other words": (HEADER + EARLY + "Store,Size (cm),Cost,Gone\n" + LATE, 27),
    "a total of all": (HEADER + ROWS + f"All shops,{SUMS},all\n", 42),
    "a total that only counts": (HEADER + ROWS + "Total,7,3,40\n", 42),
    "a total above a source": (HEADER + ROWS + f"Total,{SUMS},40\nSource: the till, 2020\n", 42),
    "statistics": (HEADER + ROWS + f"Total,{SUMS},x\nMedian,11,5.9,x\nMax,22,10.75,x\n", 44),
    "a total at the top": (HEADER + f"Total,{SUMS},all\n" + ROWS, 2),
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


def test_a_block_with_its_columns_in_another_order_is_refused():
    with pytest.raises(UserError, match="price where the first has size"):
        load(HEADER + EARLY + "shop,price,size,sold\n" + LATE)


def test_a_last_row_called_max_is_a_row():
    assert len(load(HEADER + ROWS + "Max,,2.5,yes\n").labels) == 41


def test_subtotals_need_not_begin_their_line():
    lines = [f"{at},{'ab'[at // 10]},{SOLD[at % 2]}\n" for at in range(20)]
    text = "".join([*lines[:10], "45,a Total,10\n", *lines[10:], "145,b Total,10\n"])
    assert load("size,shop,sold\n" + text).schema.classes == ["no", "yes"]


def test_a_first_row_of_categories_may_have_rare_ones():
    rows = [
        f"{SHOPS[at % 3]},{'pq'[at % 2]},{'uv'[at % 4 // 2]},{SOLD[at % 2]}" for at in range(30)
    ]
    assert len(load("\n".join(["west,r,u,yes", *rows])).labels) == 31


def test_a_doubled_tab_far_down_shifts_nothing():
    lines = [f"{at % 7}.5\t{at % 11}.25\t{at % 2}\n" for at in range(Hints.sample_rows + 50)]
    clean = load("".join(lines))
    lines[-9] = lines[-9].replace("\t", "\t\t")
    np.testing.assert_array_equal(load("".join(lines)).inputs, clean.inputs)


@pytest.mark.parametrize("index", [False, True])
def test_a_printed_data_frame_may_have_spaces_in_its_cells(index):
    text = (HEADER + ROWS).replace("north", "far north").replace("price", "net price")
    clean = load(text := text.replace("yes", "all sold").replace(",no\n", ",some left\n"))
    printed = load(pd.read_csv(io.StringIO(text)).to_string(index=index))
    assert printed.schema.classes == ["all sold", "some left"]
    assert [column.name for column in printed.schema.columns] == ["shop", "size", "net price"]
    np.testing.assert_array_equal(printed.inputs, clean.inputs)


def test_a_last_row_is_no_total_for_a_word_and_a_small_sum():
    rows = [f"Film {at},{(-3, 3)[at % 2]},{SOLD[at % 2]}\n" for at in range(21)]
    assert len(load("".join(["film,score,sold\n", *rows, "Mean Girls,-3,no\n"])).labels) == 22


def test_a_new_row_of_words_that_training_knew_is_no_header():
    schema = load(HEADER + ROWS + "north,unknown,7,yes\nnorth,7,free,no\n").schema
    assert len(encoded(HEADER + EARLY + "west,unknown,free,maybe\n" + LATE, schema)) == 41
