"""Predictions from raw input."""

import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from briskfit import progress
from briskfit.data import arrays
from briskfit.data.incoming import Chunk, Reading, as_source
from briskfit.data.labels import match_classes
from briskfit.data.schema import Label
from briskfit.errors import UserError, listing
from briskfit.inference.ensemble import Ensemble
from briskfit.runs.output import Kind, writing
from briskfit.scores import breakdown


class Model:
    """A trained model. It takes a path, a DataFrame, rows, or uint8 pictures N×H×W[×C].

    `header`, `decimal` and `day_first` settle how to read a table that could be read two ways.
    """

    def __init__(self, ensemble: Ensemble, **reading: Any) -> None:
        self.ensemble = ensemble
        self.schema = ensemble.blueprint.schema
        self._about: tuple[Any, ...]
        if shape := ensemble.blueprint.array_shape:
            self._incoming, self._about = arrays, (shape,)
        else:  # each imports only what its kind needs
            kind = "pictures" if self.schema.picture_shape else "tables"
            self._incoming = import_module(f"briskfit.data.{kind}.incoming")
            self._about = (self.schema, Reading(**reading))

    def __repr__(self) -> str:
        return f"<briskfit model: {self.ensemble.blueprint.model.name}, {listing(self.classes, 5)}>"

    @property
    def classes(self) -> list[Label]:
        return list(self.schema.classes)

    def predict(self, x: Any) -> np.ndarray:
        """The label of each row, spelled as in the training data."""
        mixed = len(set(map(type, self.classes))) > 1
        return np.array(self.classes, object if mixed else None)[
            self.ensemble.decide(self.predict_proba(x))
        ]

    def predict_proba(self, x: Any) -> np.ndarray:
        """rows × classes, in the order of `classes`."""
        parts = [self.ensemble.probabilities(chunk.inputs) for chunk in self.chunks(x)]
        return np.concatenate(parts or [np.empty((0, len(self.classes)), np.float32)])

    def evaluate(self, data: Any) -> dict[str, Any]:
        """Scores on labelled data: a path, a DataFrame, or inputs and labels."""
        found = self._incoming.examples(as_source(data), *self._about)
        inputs, spellings, notes = found.inputs, found.labels, found.notes
        shape = self.schema.picture_shape
        classes = self.classes
        labels = match_classes(spellings, classes)
        unseen = classes[len(self.classes) :]
        if labels.min() >= len(self.classes):
            if not (
                shape and all(type(name) is int and name < len(self.classes) for name in unseen)
            ):
                raise UserError(
                    f"None of these labels ({listing(unseen)}) is a class of the model "
                    f"({listing(self.classes)})."
                )
            classes, labels, unseen = self.classes, np.array(spellings), []  # IDX files number them
        if unseen:
            notes.append(f"Rows of a class unseen in training count as wrong: {listing(unseen)}.")
        for note in notes:
            progress.note(note)
        result, chances = self.ensemble.score(self.ensemble.outputs(inputs), labels, found.groups)
        return result.to_plain() | breakdown(labels, self.ensemble.decide(chances), classes)

    def export(self, path: str | os.PathLike[str], force: bool = False) -> float:
        """Write the model as ONNX. Returns how far ONNX Runtime's probabilities are from ours."""
        from briskfit.inference.onnx_export import to_onnx

        with writing(Path(path).expanduser(), Kind.ONNX, force) as file:
            content, gap = to_onnx(self.ensemble)
            file.write(content)
        return gap

    def chunks(self, x: Any) -> Iterator[Chunk]:
        """The input, encoded, in pieces that fit in memory."""
        return self._incoming.chunks(as_source(x), *self._about)
