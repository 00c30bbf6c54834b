"""Train small neural classifiers: fast, exactly resumable and honestly scored."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from briskfit.errors import RunFailed, UserError

if TYPE_CHECKING:
    from briskfit.api import Run, compare, load, report, resume, train
    from briskfit.estimator import BriskClassifier

__all__ = [
    "BriskClassifier",
    "Run",
    "RunFailed",
    "UserError",
    "compare",
    "load",
    "report",
    "resume",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `briskfit --help` answers at once."""
    if name in __all__:
        home = "estimator" if name == "BriskClassifier" else "api"
        return getattr(import_module(f"briskfit.{home}"), name)
    if name in ("figures", "lightning", "models"):
        return import_module(f"briskfit.{name}")
    raise AttributeError(f"module 'briskfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
