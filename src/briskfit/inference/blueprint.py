"""The part of a model file that describes it. Reading it needs no torch and runs no code."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors

from briskfit.data.schema import Schema
from briskfit.errors import UserError, check_format
from briskfit.settings import Component, Loss

FORMAT = 2
DAMAGE = (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError, RuntimeError)


class Untrusted(UserError):
    """The file names code outside briskfit."""


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a model, weights aside. The defaults are those of format 1."""

    schema: Schema
    model: Component
    loss: Loss
    normalize: bool
    bins: int
    flip_at_test: bool
    array_shape: tuple[int, ...] | None = (
        None  # if it takes arrays as they are, unlike the schema's
    )
    # From the members' mean to true probabilities: see `outputs.calibrated`.
    smoothing: float = 0.0
    temperature: float = 1.0
    # The prediction is the class whose probability times its weight is largest.
    decision: list[float] | None = None
    rare: int | None = None  # the class with the fewest training rows
    # The frozen network that the members share, and the number of its features, which they take.
    trunk: dict[str, Any] | None = None
    features: int = 0

    def as_metadata(self, members: int) -> dict[str, str]:
        return {"briskfit": json.dumps({"format": FORMAT, "members": members, **asdict(self)})}


def read_blueprint(path: Path) -> tuple[Blueprint, int]:
    """A model file's blueprint, and the number of its members."""
    try:
        with safetensors.safe_open(path, "np") as file:
            about = json.loads((file.metadata() or {}).get("briskfit", "{}"))
            check_format(about.pop("format", None), FORMAT, path)
            members = min(about.pop("members"), len(file.keys()))
        parts = {"schema": Schema.from_plain(about["schema"]), "model": Component(**about["model"])}
        return Blueprint(**about | parts), members
    except DAMAGE as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} is not a whole briskfit model: {error}")
