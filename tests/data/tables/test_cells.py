"""What a cell means, in training and in new rows."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from briskfit import UserError
from briskfit.data.incoming import Reading
from briskfit.data.tables.assemble import load_table
from briskfit.data.tables.features import Columns
from briskfit.data.tables.incoming import chunks
from briskfit.data.tables.table import Hints
from briskfit.errors import Ambiguous
from briskfit.settings import Data


def load(cells, **chosen):
    labels = np.arange(len(cells)) % 2
    frame = pd.DataFrame(
        {"a b.c": cells, "other": np.sqrt(np.arange(len(cells))).round(2), "y": labels}
    )
    frame.to_csv("in.csv", index=False)
    return load_table(Path("in.csv"), Data("table", test_fraction=0, **chosen))


def values(dataset):
    return dataset.inputs[:, 0] + np.float64(dataset.schema.columns[0].offset)


def read(dataset, *cells, **reading):
    rows = [{"a b.c": cell, "other": 0} for cell in cells]
    (chunk,) = chunks(rows, dataset.schema, Reading(**reading))
    return (chunk.inputs[:, 0] + np.float64(dataset.schema.columns[0].offset)).tolist()


def days(*dates):
    return [(dt.date.fromisoformat(date) - dt.date(1970, 1, 1)).days for date in dates]


AMOUNTS = np.arange(40) * 1.5 + 6


@pytest.mark.parametrize(
    "form",
    ["{} mm", "{}kg", "{} °C", "{} m²", "{} mg/dL", "{} sq ft", "{} l/100km", "{} x10^9/L", "{}'"],
)
def test_numbers_with_one_unit(form):
    dataset = load([form.format(amount) for amount in AMOUNTS])
    assert values(dataset).tolist() == AMOUNTS.tolist()
    assert read(dataset, form.format(7), "8", 9) == [7, 8, 9]
    with pytest.raises(UserError, match="'3 furlongs'"):
        read(dataset, "3 furlongs")


def test_bounds_lie_just_beyond_their_number():
    dataset = load(["<5", "> 100", "≤ 0.25", "<0.01", "65+", *AMOUNTS])
    np.testing.assert_allclose(values(dataset)[:5], [4.5, 100.5, 0.25, 0.005, 65])
    assert read(dataset, "<2") == [1.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "4+"],
        ["1st", "2nd", "3rd", "4th"],
        ["12A", "12B", "14A", "3C"],
        ["01234", "90210", "10001", "00501"],
        ["f", "n", "f", "n"],
        ["0-10", "10-20", "20-30", "30-40"],
    ],
)
def test_what_only_looks_like_an_amount_is_a_category(cells):
    dataset = load(cells * 10)
    assert (dataset.schema.columns[0].kind, len(set(values(dataset)))) == (
        "category",
        len(set(cells)),
    )


def test_codes_are_known_far_down_a_file_and_without_their_zeros(monkeypatch):
    monkeypatch.setattr(Hints, "chunk_rows", lambda *_: 100)
    dataset = load([f"{90000 - row // 10 * 1700:05}" for row in range(500)])
    assert dataset.schema.columns[0].kind == "category"
    assert read(dataset, "06700", 6700, 6700.0) == [values(dataset)[-1]] * 3


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([10, 20, 30, 45], "category"),
        (["010", "020", "035", "007"], "number"),
        ([20240131, 20240229] * 2, "date"),
    ],
)
def test_the_user_overrules_the_kind(cells, kind):
    assert load(cells * 10, kinds={"a b.c": kind}).schema.columns[0].kind == kind
    with pytest.raises(UserError, match="has 'x'"):
        load(["x", "y"] * 10, kinds={"a b.c": "number"})


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%I:%M %p"])
def test_times_of_day(form):
    times = [dt.time(row % 24, row) for row in range(40)]
    dataset = load([time.strftime(form) for time in times])
    assert values(dataset).tolist() == [3600 * time.hour + 60 * time.minute for time in times]
    assert read(dataset, "18:00", "6 pm", dt.time(18), 0.75, dt.timedelta(hours=18)) == [64_800] * 5


@pytest.mark.parametrize(
    "years", [(1940, 1975), (1925, 2005), (1995, 2024), (2024, 2040), (1931, 1950)]
)
@pytest.mark.parametrize("form", ["%d-%b-%y", "%m/%d/%y"])
def test_two_digit_years_lie_together_and_not_far_ahead(years, form):
    dates = pd.date_range(*map(str, years), periods=90).normalize()
    dataset = load(dates.strftime(form))
    assert values(dataset).tolist() == days(*dates.strftime("%Y-%m-%d"))
    assert read(dataset, dates[-1].strftime(form)) == [values(dataset)[-1]]


def test_the_century_is_the_users_or_that_of_the_training_dates():
    assert values(load(["13/01/50", "14/01/60"] * 10, century=2000))[0] == days("2050-01-13")[0]
    dataset = load(["1921-01-13", "1960-01-14"] * 10)
    assert read(dataset, "13/01/22") == days("1922-01-13")


def test_a_date_in_any_form_at_prediction():
    dataset = load(["25/01/2024", "03/02/2024"] * 10)
    forms = ["01/02/2024", 45323, "45323", 20240201, dt.date(2024, 2, 1), "2024-02-01 01:00 CET"]
    assert read(dataset, *forms) == days("2024-02-01") * 6
    with pytest.raises(Ambiguous, match="01/02/2024"):
        read(dataset, "01/02/2024", "01/25/2024")
    assert read(dataset, "01/02/2024", "01/25/2024", day_first=False)[0] == days("2024-01-02")[0]


def test_a_mark_is_read_as_in_training_unless_the_number_would_be_absurd():
    assert read(load(AMOUNTS), "1,234", "1.234") == pytest.approx([1.234] * 2)
    assert read(load(AMOUNTS * 1000), "7,500", "7.500") == [7500] * 2
    Path("new.csv").write_text("a b.c,other\n" + "8000,0\n" * 400 + "7.500,0\n7.5,0\n")
    (chunk,) = chunks(Path("new.csv"), load(AMOUNTS * 1000).schema, Reading())
    assert chunk.inputs[-2:, 0].tolist() == [7500, 7.5]
    wide = load(AMOUNTS**3 / 200)
    assert read(wide, "1,234") == [1234]
    with pytest.raises(Ambiguous, match="1,234"):
        read(wide, "1,234", "2,5")
    assert read(wide, "1,234", "2,5", decimal="comma") == pytest.approx([1.234, 2.5])


def test_a_blank_is_a_category_apart_from_na():
    dataset = load(["NA", "EU", "", "AS"] * 10)
    assert len(set(values(dataset))) == 4
    assert read(dataset, "NA", None, " ", "null") == values(dataset)[[0, 2, 2, 2]].tolist()
    assert np.isnan(read(load(["NA", "EU", "AS"] * 10), None)[0])
    words = load(["male", "female", "NA"] * 10)
    assert read(words, None) == [values(words)[2]]


@pytest.mark.parametrize("usual", [0, 5, 1.7e9])
def test_one_outlier_does_not_erase_a_column(usual):
    cells = usual + np.where(np.arange(200) % 10, 0, 1 + np.arange(200) % 7)
    cells[[0, *range(1, 100, 4)]] = -999_999
    dataset = load(cells)
    features = Columns(dataset.schema, normalize=True, bins=0)
    features.fit(dataset.inputs, dataset.training_part)
    scaled = features(torch.from_numpy(dataset.inputs))[:, 0].numpy()
    assert scaled[cells > usual].min() > 0.1 > np.abs(scaled[cells == usual]).max()


def test_thousands_of_rare_categories_get_few_features():
    cells = [f"c{row % 3000 if row % 3 else row % 15}" for row in range(12_000)]
    dataset = load(cells)
    assert len(dataset.schema.columns[0].levels) <= 20
    assert not np.isnan(read(dataset, "c0", "c12")).any()


def test_one_column_never_stands_in_for_another():
    names = ["temp_1.5", "temp_15", "shift -1", "shift 1", "t", "T"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 6)), columns=names)
    for kept in (names, names[::2]):
        schema = load_table(frame[kept].assign(y=[0, 1] * 10), Data("table")).schema
        for name in kept[:2] if kept != names else names:
            with pytest.raises(UserError, match=f"needs: {name}"):
                list(chunks(frame.drop(columns=name), schema, Reading()))


NEW_ROWS = [
    "007;3,50;46.123;01/02/2021;north",
    "008;1,250;50.5;25/02/2021;",
    "NA;7;48;;Total",
    " 1;;;;south",
    ";0,5;47.001;03/04/21;west",
    "1e3;;;;",
]


@settings(max_examples=25)
@given(st.lists(st.integers(0, len(NEW_ROWS) - 1), min_size=1, max_size=8), st.booleans())
def test_a_rows_answer_depends_on_that_row_alone(order, has_header):
    header = "id;price;north;seen;shop"
    rows = (
        f"{row};{1 + row % 8},{row};{44 + row % 11}.{row * 4};{1 + row % 28}/{1 + row % 9}/2021;"
        f"{['north', 'south'][row % 3 > 0]};{row % 2}\n"
        for row in range(10, 40)
    )
    Path("in.csv").write_text(f"{header};y\n" + "".join(rows))
    schema = load_table(Path("in.csv"), Data("table")).schema

    def answers(lines):
        Path("new.csv").write_text("\n".join(lines) + "\n")
        (chunk,) = chunks(Path("new.csv"), schema, Reading(keep=("id",)))
        return chunk

    whole, part = (
        answers([header, *NEW_ROWS]),
        answers([header] * has_header + [NEW_ROWS[at] for at in order]),
    )
    np.testing.assert_array_equal(part.inputs, whole.inputs[order])
    np.testing.assert_allclose(whole.inputs[:2, :2], [[3.5, 46.123], [1.25, 50.5]])
    assert part.beside == {"id": [NEW_ROWS[at].split(";")[0].strip() for at in order]}
    records = [dict(zip(header.split(";"), NEW_ROWS[at].split(";"), strict=True)) for at in order]
    for rows in (records, pd.DataFrame(records), records * 33):
        (chunk,) = chunks(rows, schema, Reading())
        np.testing.assert_array_equal(chunk.inputs[: len(order)], part.inputs)


@pytest.mark.parametrize("steps", [["2", "3", "4", "5more"], ["1", "2", "3", "3a", "4"]])
def test_a_suffix_on_one_of_a_few_steps_is_no_unit(steps):
    assert len(load(steps * 10).schema.columns[0].levels) == len(steps)


@pytest.mark.parametrize("form", ["%d%b%Y", "%d%b%y", "%d. %m. %Y", "%d/%m/%y"])
def test_births_between_the_wars(form):
    births = [dt.date(1915 + at, 1 + at % 12, 1 + at % 28) for at in range(31)]
    frame = pd.DataFrame({"DOB": [birth.strftime(form) for birth in births]})
    dataset = load_table(frame.assign(y=np.arange(31) % 2), Data("table"))
    assert values(dataset).tolist() == days(*map(str, births))


@pytest.mark.parametrize("form", ["{}h{:02}", "{}:{:02} Uhr", "{:02}:{:02}:00Z"])
def test_other_ways_to_write_the_time(form):
    dataset = load([form.format(hour, 2 * hour) for hour in range(24)])
    assert values(dataset).tolist() == [3720 * hour for hour in range(24)]


def test_padded_numbers_that_hardly_repeat_are_not_erased():
    readings = np.arange(60) * 37 % 900
    assert values(load([f"{one:03}" for one in readings])).tolist() == readings.tolist()


def test_a_few_sizes_in_two_units_are_categories():
    sizes = [f"{2**power}GB" for power in range(10)] + ["1TB"]
    assert len(load(sizes * 5).schema.columns[0].levels) == 11
