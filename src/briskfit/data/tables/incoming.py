"""New rows for a trained model."""

from collections.abc import Iterator, Mapping
from typing import Any

from briskfit import progress
from briskfit.data.incoming import Chunk, Examples, Reading
from briskfit.data.labels import as_text
from briskfit.data.schema import Schema
from briskfit.data.tables.cells import Cells, distinct_cells
from briskfit.data.tables.encoding import Encoder
from briskfit.data.tables.labelled import read_labelled
from briskfit.data.tables.memory import few_rows
from briskfit.data.tables.names import kept_columns
from briskfit.data.tables.reader import read_chunks


def chunks(source: Any, schema: Schema, reading: Reading) -> Iterator[Chunk]:
    encoder = Encoder(schema, reading)
    if columns := few_rows(source, [*schema.layout, *reading.keep]):
        yield _chunk(encoder, columns, True, None)
    else:
        for table in read_chunks(source, encoder.hints()):
            for note in table.notes:
                progress.note(note)
            yield _chunk(encoder, table.frame, table.has_header, table.spelling.decimal)
    for note in encoder.notes():
        progress.note(note)


def _chunk(
    encoder: Encoder, columns: Mapping[str, Cells], has_header: bool, decimal: str | None
) -> Chunk:
    names = list(columns)
    sources = encoder.sources(names, has_header)
    inputs = encoder.encode({name: columns[source] for name, source in sources.items()}, decimal)
    kept = kept_columns(encoder.reading.keep, names, sources, has_header)
    return Chunk(inputs, {name: _as_written(columns[source]) for name, source in kept.items()})


def _as_written(column: Cells) -> list[str]:
    codes, cells = distinct_cells(column)
    texts = [as_text(cell) for cell in cells]
    return [texts[code] for code in codes.tolist()]


def examples(source: Any, schema: Schema, reading: Reading) -> Examples:
    return read_labelled(Encoder(schema, reading), source)[0]
