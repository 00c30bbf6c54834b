"""Predictions from raw input."""

import os
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from briskfit import allocator, progress
from briskfit.data.incoming import Chunk, Reading, as_source
from briskfit.data.labels import match_classes
from briskfit.data.schema import Label
from briskfit.errors import UserError, listing, suggestion
from briskfit.inference import stacked
from briskfit.inference.ensemble import Ensemble
from briskfit.runs.held_out import Rows
from briskfit.runs.output import Kind, writing
from briskfit.scores import breakdown


class Model:
    """A trained model. It takes a path, a DataFrame, rows, or pictures: files, Pillow images, or
    numbers of any type as N×H×W, N×H×W×C, N×C×H×W or one flat row a picture.

    `header`, `decimal`, `day_first` and `sheet` settle how to read a table that could be read two
    ways. `positive` is the class that a threshold is for, by default the rarer of two.
    """

    def __init__(self, ensemble: Ensemble, positive: Any = None, **reading: Any) -> None:
        allocator.keep_freed_memory()
        self.ensemble, self.schema = ensemble, ensemble.blueprint.schema
        self.reading = Reading(**reading)
        self.positive = ensemble.blueprint.rare if positive is None else self._position(positive)
        shape = ensemble.blueprint.array_shape
        self._about: tuple[Any, ...] = (shape,) if shape else (self.schema, self.reading)
        kind = "pictures.incoming" if self.schema.picture_shape else "tables.incoming"
        self._reader = f"briskfit.data.{'arrays' if shape else kind}"  # only its own is imported

    def __repr__(self) -> str:
        return f"<briskfit model: {self.ensemble.blueprint.model.name}, {listing(self.classes, 5)}>"

    @property
    def classes(self) -> list[Label]:
        return list(self.schema.classes)

    def predict(self, x: Any, threshold: float | None = None) -> np.ndarray:
        """The label of each row, spelled as in the training data. A `threshold` overrules the
        model's own rule: the rarer of two classes is given from that probability on."""
        self.check_threshold(threshold)
        return self.labels(self.predict_proba(x), threshold)

    def predict_proba(self, x: Any) -> np.ndarray:
        """rows × classes, in the order of `classes`."""
        parts = [self.probabilities(chunk.inputs) for chunk in self.chunks(x)]
        return np.concatenate(parts or [np.empty((0, len(self.classes)), np.float32)])

    def evaluate(self, data: Any, threshold: float | None = None) -> dict[str, Any]:
        """Scores on labelled data: a path, a DataFrame, or inputs and labels."""
        self.check_threshold(threshold)
        return self.at_threshold(*self.scored(data), threshold)[0]

    def export(self, path: str | os.PathLike[str], force: bool = False) -> float:
        """Write the model as ONNX. Returns how far ONNX Runtime's probabilities are from ours."""
        with writing(Path(path).expanduser(), Kind.ONNX, force) as file:
            from briskfit.inference.onnx_export import to_onnx

            content, gap = to_onnx(self.ensemble)
            file.write(content)
        return gap

    def chunks(self, x: Any) -> Iterator[Chunk]:
        """The input, encoded, in pieces that fit in memory."""
        return import_module(self._reader).chunks(as_source(x), *self._about)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Of encoded rows."""
        if 0 < len(inputs) <= stacked.FEW_ROWS and self._stacked:
            return self._stacked.probabilities(inputs)
        return self.ensemble.probabilities(inputs)

    @cached_property
    def _stacked(self) -> stacked.Stacked | None:
        return stacked.Stacked(self.ensemble) if stacked.can_stack(self.ensemble) else None

    def decide(self, chances: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """Each row's position in `classes`."""
        if threshold is None:
            return self.ensemble.decide(chances)
        self.check_threshold(threshold)
        assert self.positive is not None
        return np.where(chances[:, self.positive] >= threshold, self.positive, 1 - self.positive)

    def labels(self, chances: np.ndarray, threshold: float | None = None) -> np.ndarray:
        mixed = len(set(map(type, self.classes))) > 1
        return np.array(self.classes, object if mixed else None)[self.decide(chances, threshold)]

    def check_threshold(self, threshold: Any) -> None:
        if threshold is None:
            return
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise UserError(f"A threshold is a probability from 0 to 1, not {threshold!r}.")
        if len(self.classes) != 2:
            raise UserError(
                f"A threshold is for a model of two classes, and this has {len(self.classes)}. "
                "To favour its rarer ones, train with metric=balanced_accuracy or metric=f1."
            )
        if self.positive is None:
            raise UserError(
                f"This model file does not say which of {listing(self.classes)} is rarer. Name the "
                "class that the threshold is for: --positive CLASS (in Python, load(positive=...))."
            )

    def _position(self, name: Any) -> int:
        position = int(match_classes([name], self.classes)[0])
        if position >= len(self.classes):
            advice = suggestion(name, [str(one) for one in self.classes])
            raise UserError(f"The model has no class {name}. {advice}")
        return position

    def scored(self, data: Any) -> tuple[dict[str, Any], Rows]:
        """What `evaluate` gives, and each row's part in it."""
        found = import_module(self._reader).examples(as_source(data), *self._about)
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
        origins = np.arange(1, len(labels) + 1) if found.origins is None else found.origins
        rows = Rows(labels, self.decide(chances), chances, origins, found.groups)
        return result.to_plain() | breakdown(labels, rows.predicted, classes), rows

    def at_threshold(
        self, scores: dict[str, Any], rows: Rows, threshold: float | None
    ) -> tuple[dict[str, Any], Rows]:
        """The same scores and rows, as they are under another rule."""
        if threshold is None:
            return scores, rows
        if (chances := rows.chances) is None:
            raise UserError("A run of format 1 lacks its rows' probabilities. Give labelled data.")
        from briskfit import metrics

        rows = rows._replace(predicted=self.decide(chances, threshold))
        rare = self.ensemble.blueprint.rare
        rare = metrics.rarest(rows.labels, 2) if rare is None else rare
        found = metrics.score(chances, rows.predicted, rows.labels, rare, rows.groups)
        found.loss = scores["loss"]
        return found.to_plain() | breakdown(rows.labels, rows.predicted, scores["classes"]), rows
