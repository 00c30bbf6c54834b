"""From stored inputs to what a network sees. Each member fits its own, on its training rows.

These are modules, so they are saved, stacked and exported along with the network.
"""

from briskfit.data.pictures.pixels import Pixels
from briskfit.data.schema import Schema
from briskfit.data.tables.features import Columns

Preprocessing = Pixels | Columns


def make_preprocessing(schema: Schema, normalize: bool, bins: int = 0) -> Preprocessing:
    if schema.picture_shape:
        return Pixels(schema.picture_shape, normalize, schema.look)
    return Columns(schema, normalize, bins)
