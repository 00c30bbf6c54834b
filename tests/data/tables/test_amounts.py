"""Numbers with a currency or a percent sign, from one kind of file to another."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
            "amount": [f"{step},25 €" for step in STEPS],
            "y": LABELS,
        }
    )
    frame.to_csv("in.csv", sep=";", index=False)
    dataset = load_table(frame if in_memory else Path("in.csv"), Data("table", keep=("limit",)))
    np.testing.assert_array_equal(dataset.inputs[:, 0], limits)
