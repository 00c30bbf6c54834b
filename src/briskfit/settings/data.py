"""The `data` settings: which data, how to read it and how to split it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from briskfit.settings.values import Component, Fraction, Range, Seed

Source = Literal["iris", "mnist", "fashion_mnist", "table", "images"]


@dataclass(frozen=True)
class Data:
    source: Source | Component = "iris"
    path: str | None = None
    test_path: str | None = None
    target: str | None = None
    group: str | None = None
    time: str | None = None
    sheet: str | None = None
    kinds: dict[str, Literal["number", "category", "date", "time"]] | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    header: bool | None = None
    decimal: Literal["point", "comma"] | None = None
    day_first: bool | None = None
    century: Annotated[int, Range(1000, 2900)] | None = None
    size: Annotated[int, Range(4, 513)] | None = None
    val_fraction: Fraction | None = None
    test_fraction: Fraction | None = None
    split_seed: Seed = 0
    labels: str | None = None
    level: int | None = None
    # The format of the run. Resuming one of format 1 reads and splits the data as that did.
    format: Literal[1, 2] = 2


# Keys whose values are paths, or are taken as typed whatever Hydra's grammar makes of them.
PATHS = ("path", "test_path", "labels")
AS_TYPED = (*PATHS, "target", "group", "time", "sheet")
LISTS = ("ignore", "keep")
# The keys that each source takes.
_ALL = {"source", "val_fraction", "split_seed", "format"}
_FILES = _ALL | {"path", "test_path", "test_fraction"}
_COLUMNS = {"target", "group", "time", "kinds", "ignore", "keep"}
APPLIES: dict[str, set[str]] = {
    "iris": _ALL | {"test_fraction"},
    "mnist": _ALL,
    "fashion_mnist": _ALL,
    "images": _FILES | {"size", "labels", "level", "target", "group"},
    "table": _FILES | _COLUMNS | {"sheet", "header", "decimal", "day_first", "century"},
}
