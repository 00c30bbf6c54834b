"""What a search for labelled pictures is told, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from briskfit.data.pictures.look import Look
from briskfit.data.schema import Label
from briskfit.errors import UserError


@dataclass(frozen=True)
class Wanted:
    table: Path | None = None  # data.labels
    target: str | None = None
    level: int | None = None
    header: bool | None = None
    group: str | None = None
    # What training has settled, when these pictures are to test it.
    classes: Sequence[Label] = ()
    shape: tuple[int, int, int] | None = None
    look: Look = field(default_factory=Look)
    trained_on: Sequence[str] = ()  # the origins of the pictures that `table` has labelled already
    is_format_1: bool = False

    def refuse_all_but(self, source: str, *used: str) -> None:
        """A setting is applied or refused, never ignored."""
        given = {"labels": self.table, "target": self.target, "level": self.level}
        for key, value in given.items():
            if value is not None and key not in used and not self.classes:
                raise UserError(f"data.{key}={value} does not apply to {source}. Leave it out.")


@dataclass(frozen=True)
class Found:
    # The files' paths as text, or else their values, as rows × height × width × channels.
    pictures: np.ndarray
    labels: np.ndarray  # as they were written
    parts: np.ndarray  # "train", "val" or "test"
    origins: np.ndarray  # as in `Dataset`
    notes: list[str] = field(default_factory=list)
    look: Look = field(default_factory=Look)  # how a table of pixels was laid out
    # The columns of a table of labels that say whom the pictures show. "" where it does not say.
    owners: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def in_rows(cls, stack: np.ndarray, labels: np.ndarray, part: str = "train") -> "Found":
        """Those of the pictures that have a label."""
        if len(stack) != len(labels):
            raise UserError(f"There are {len(stack):,} pictures but {len(labels):,} labels.")
        found = cls(stack, labels, np.full(len(labels), part), np.arange(len(labels)) + 1)
        known = np.array([label is not None and label == label for label in labels.tolist()], bool)
        if not known.any():
            raise UserError("No picture has a label.")
        if not known.all():
            found = found.only(known, f"Pictures left out for having no label: {(~known).sum():,}.")
        if labels.dtype == object:
            found = replace(found, labels=np.array(found.labels.tolist()))
        return found

    @property
    def are_files(self) -> bool:
        return self.pictures.ndim == 1

    def only(self, rows: np.ndarray, *notes: str) -> "Found":
        kept = (one[rows] for one in (self.pictures, self.labels, self.parts, self.origins))
        owners = {name: cells[rows] for name, cells in self.owners.items()}
        return Found(*kept, notes=[*self.notes, *notes], look=self.look, owners=owners)  # type: ignore[misc]

    def as_part(self, part: str) -> "Found":
        return replace(self, parts=np.full(len(self.parts), part))

    def held_out(self) -> "Found":
        """The test part, or else the validation part, or else all."""
        part = next((part for part in ("test", "val") if part in self.parts), None)
        return self.only(self.parts == part) if part else self

    def __add__(self, other: "Found") -> "Found":
        if self.pictures.shape[1:] != other.pictures.shape[1:]:
            raise UserError(
                f"The training part is {self._kind()}, but the {other.parts[0]} part is "
                f"{other._kind()}. Give both in the same way."
            )
        return Found(
            np.concatenate([self.pictures, other.pictures]),
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self.parts, other.parts]),
            np.concatenate([self.origins, other.origins]),
            [*self.notes, *other.notes],
            self.look,
            {name: np.append(own, other._owners(name)) for name, own in self.owners.items()},
        )

    def _owners(self, column: str) -> np.ndarray:
        return self.owners.get(column, np.full(len(self.labels), "", object))

    def _kind(self) -> str:
        shape = "×".join(map(str, self.pictures.shape[1:]))
        return "picture files" if self.are_files else f"rows of {shape} values"
