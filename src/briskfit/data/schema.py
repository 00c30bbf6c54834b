"""What a model needs to know about its input and its classes. It is stored in the model file."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from briskfit.data.pictures.look import Look

Label = str | int | float | bool
Kind = Literal["number", "date", "time", "category", "boolean"]


@dataclass
class Column:
    """One column that the model uses. Encoded, it is one float32, NaN when missing."""

    name: str
    kind: Kind
    # Numbers and dates. Subtracted in float64, so that float32 keeps the differences.
    offset: float = 0.0
    has_missing: bool = False
    # Text that stood for "missing" in a column of numbers or dates.
    blanks: list[str] = field(default_factory=list)
    # Categories and booleans: the spellings of each level. A level is encoded as its position.
    levels: list[list[str]] = field(default_factory=list)
    # Numbers: their decimal mark, their unit, and their least and greatest size other than zero.
    decimal: str | None = None
    unit: str = ""
    span: list[float] | None = None
    symbol: str = ""  # the percent sign or the currency, if the cells had just one
    # Dates: their order, and the first of the hundred years that two digits stand for.
    day_first: bool | None = None
    century: int | None = None

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "date", "time")

    @cached_property
    def codes(self) -> dict[str, int]:
        """The level of each spelling."""
        return {spelling: at for at, level in enumerate(self.levels) for spelling in level}


@dataclass
class Spelling:
    """How a table writes what can be read in two ways. None means that it never showed."""

    decimal: str | None = None
    day_first: bool | None = None


@dataclass
class Schema:
    classes: list[Label]
    # Pictures: channels, height, width.
    picture_shape: tuple[int, int, int] | None = None
    look: Look = field(default_factory=Look)
    # Tables: the columns used, the target, and all names in order, for input without a header.
    columns: list[Column] = field(default_factory=list)
    target: str | None = None
    layout: list[str] = field(default_factory=list)
    spelling: Spelling = field(default_factory=Spelling)
    # Tables: the columns that say what a row belongs to, and the lines of a longer header.
    groups: list[str] = field(default_factory=list)
    head: list[list[str]] = field(default_factory=list)
    format: int = 2  # whose rules read and scale a table

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Schema":
        parts: dict[str, Any] = {
            "picture_shape": plain["picture_shape"] and tuple(plain["picture_shape"]),
            "look": Look(**plain.get("look", {})),
            "columns": [Column(**column) for column in plain["columns"]],
            "spelling": Spelling(**plain["spelling"]),
            "format": plain.get("format", 1),
        }
        return cls(**plain | parts)
