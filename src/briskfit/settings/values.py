"""The kinds of value that a setting can take."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple


class Range(NamedTuple):
    least: float
    below: float = float("inf")


Count = Annotated[int, Range(1)]
Seed = Annotated[int, Range(0, 2**63)]
Fraction = Annotated[float, Range(0, 1)]
Chance = Annotated[float, Range(0, 1 + 1e-12)]


@dataclass(frozen=True)
class Component:
    """A class or function by its dotted name, with its arguments: Hydra's `_target_`."""

    target: str
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.target.rpartition(".")[2]
