"""From the `data` settings, or an object in memory, to a `Dataset`."""

from pathlib import Path
from typing import Any

import numpy as np

from briskfit.data.dataset import Dataset
from briskfit.errors import UserError
from briskfit.models.build import construct
from briskfit.settings import Component, Data

IRIS = Path(__file__).with_name("iris.arff")


def load_dataset(data: Data, given: Any = None) -> Dataset:
    """`given` is a DataFrame, or inputs and labels, in place of `data.path`."""
    dataset = _read(data, given)
    dataset.format = data.format
    return dataset


def are_pictures(given: Any) -> bool:
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    inputs = given[0]
    return np.ndim(inputs[:1] if isinstance(inputs, list | tuple) else inputs) > 2


def _read(data: Data, given: Any) -> Dataset:
    if isinstance(data.source, Component):
        given = construct("data.source", data.source)
    if data.source in ("mnist", "fashion_mnist"):
        from briskfit.data.pictures.official import load_official

        return load_official(str(data.source))

    if data.source == "iris":
        given = IRIS
    elif given is None:
        if data.path is None:
            example = "photos" if data.source == "images" else "penguins.csv"
            raise UserError(f"data={data.source} needs a path, as in data.path={example}.")
        given = Path(data.path)
    if data.source == "images" or are_pictures(given):
        from briskfit.data.pictures.assemble import load_pictures

        return load_pictures(given, data)
    from briskfit.data.tables.assemble import load_table

    return load_table(given, data)
