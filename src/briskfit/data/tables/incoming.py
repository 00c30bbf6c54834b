"""New rows for a trained model."""

from collections.abc import Iterator
from typing import Any

from briskfit import progress
from briskfit.data.incoming import Chunk, Examples, Reading
from briskfit.data.schema import Schema, Spelling
from briskfit.data.tables.encoding import Encoder
from briskfit.data.tables.labelled import read_labelled
from briskfit.data.tables.reader import read_chunks


def chunks(source: Any, schema: Schema, reading: Reading) -> Iterator[Chunk]:
    encoder = Encoder(schema, Spelling(reading.decimal, reading.day_first))
    for table in read_chunks(source, encoder.hints(reading.header)):
        yield Chunk(encoder.encode(encoder.named(table), table.spelling))
    for note in encoder.notes():
        progress.note(note)


def examples(source: Any, schema: Schema, reading: Reading) -> Examples:
    encoder = Encoder(schema, Spelling(reading.decimal, reading.day_first))
    inputs, labels = read_labelled(encoder, source, reading.header)
    return Examples(inputs, labels, None, None, encoder.notes())
