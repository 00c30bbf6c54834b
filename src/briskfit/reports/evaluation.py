"""A run's scores on its own test rows, class by class."""

from typing import Any

from briskfit.errors import UserError
from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut
from briskfit.runs.result import Result
from briskfit.scores import breakdown


def class_names(result: Result, held_out: HeldOut) -> list[Any]:
    classes = list(result.data.classes)
    return classes + ["(unseen class)"] * bool((held_out.labels >= len(classes)).any())


def stored_evaluation(folder: RunFolder) -> dict[str, Any]:
    """From the predictions that the run stored, so it needs neither the data nor torch."""
    result = folder.read_finished()
    if result.test is None:
        raise UserError(f"{folder.path} has no test rows. Give labelled data to evaluate it on.")
    held_out = HeldOut.load(folder.held_out)
    return result.test.to_plain() | breakdown(
        held_out.labels, held_out.predicted, class_names(result, held_out)
    )
