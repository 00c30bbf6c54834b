"""Numbers with a currency or a percent sign, from one kind of file to another."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from briskfit import UserError, progress
from briskfit.data.incoming import Reading
from briskfit.data.tables import incoming
from briskfit.data.tables.assemble import load_table
from briskfit.settings import Data

STEPS = np.arange(40)
LABELS = STEPS % 2


@pytest.mark.parametrize("sign", [" €", ""])
@pytest.mark.parametrize("in_memory", [False, True])
def test_a_decimal_comma_before_a_currency_settles_the_other_columns(sign, in_memory):
    limits = 70 * STEPS + 10
    frame = pd.DataFrame(
        {
            "limit": [f"{limit:,}{sign}".replace(",", ".") for limit in limits],
            "model": [f"{1 + step % 9}.{step % 7} TDI" for step in STEPS],
            "amount": [f"{step % 3},25 €" for step in STEPS],
            "y": LABELS,
        }
    )
    frame.to_csv("in.csv", sep=";", index=False)
    dataset = load_table(frame if in_memory else Path("in.csv"), Data("table", keep=("limit",)))
    np.testing.assert_array_equal(dataset.inputs[:, 0], limits)


def encoded(trained_on, new):
    frame = pd.DataFrame({"x": trained_on, "y": LABELS})
    schema = load_table(frame, Data("table", test_fraction=0, keep=("x",))).schema
    (chunk,) = incoming.chunks(pd.DataFrame({"x": new}), schema, Reading())
    return chunk.inputs[:, 0]


@pytest.mark.parametrize("rows", [slice(None), slice(6, 18)])
def test_a_percentage_is_one_value_as_text_and_as_a_spreadsheet_stores_it(rows):
    points = STEPS + 1
    texts, fractions = np.array([f"{point}%" for point in points]), points / 100
    for new in (texts, fractions, points):
        np.testing.assert_allclose(encoded(texts, new[rows]), points[rows], 1e-6)
    for new in (texts, fractions):
        np.testing.assert_allclose(encoded(fractions, new[rows]), fractions[rows], 1e-6)
    np.testing.assert_allclose(encoded(points, texts[rows]), points[rows])


@pytest.mark.parametrize("value", [0.07, 0.5, 1.5])
def test_a_bare_number_that_could_be_either_is_refused_unless_another_settles_it(value):
    rates = [f"{2.5 * (step + 1)}%" for step in STEPS]
    with pytest.raises(UserError, match=f"{value} or {100 * value:g}"):
        encoded(rates, [value])
    np.testing.assert_allclose(encoded(rates, [value, 12]), [value, 12])
    assert encoded(rates, [12]) == 12


def test_small_percentages_that_training_had_without_their_sign_stay():
    points = (STEPS + 4) / 40
    np.testing.assert_allclose(encoded(points, [f"{point}%" for point in points]), points)
    with pytest.raises(UserError, match="without the percent sign"):
        encoded(points, ["0.7%"])


def test_another_currency_is_refused():
    prices = [f"{step}.50 €" for step in STEPS]
    assert encoded(prices, ["EUR 3", "4 €", "5"]).tolist() == [3, 4, 5]
    with pytest.raises(UserError, match=r"was in € in training, and has \$ here"):
        encoded(prices, ["$3"])


@pytest.mark.parametrize(
    ("factor", "is_noted"), [(1, False), (1.3, False), (1 / 255, True), (100, True)]
)
def test_a_column_on_another_scale_is_named(factor, is_noted):
    with progress.collected() as notes:
        encoded(STEPS * 6.0, STEPS * 6.0 * factor)
    assert any("in x lie outside" in note for note in notes) == is_noted
