"""The commands that use finished runs."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from briskfit import api, progress
from briskfit.errors import Ambiguous, UserError
from briskfit.reports.leaderboard import Leaderboard
from briskfit.reports.listing import aligned, as_csv, as_text
from briskfit.reports.summary import percent, score_text
from briskfit.runs.output import Kind, writing
from briskfit.scores import Score

if TYPE_CHECKING:
    from briskfit.inference.predictor import Model

_MOST_CLASSES_IN_A_MATRIX = 20


def compare(options: argparse.Namespace) -> None:
    board = Leaderboard.of_folder(options.folder)
    if options.json:
        print(json.dumps(board.records(options.all_tests), indent=1))
    elif options.csv:
        sys.stdout.write(as_csv(board, options.all_tests))
    else:
        print(progress.printable(as_text(board, options.all_tests)))


def evaluate(options: argparse.Namespace) -> None:
    if options.data:
        with _model(options) as model:
            scores = model.evaluate(options.data)
    elif options.run.is_file():
        raise UserError("A model file alone has no test rows. Give labelled data after it.")
    else:
        scores = api.Run(options.run).evaluate()
    print(json.dumps(scores, indent=1) if options.json else progress.printable(_evaluation(scores)))


def _evaluation(scores: dict[str, Any]) -> str:
    measures = ("recall", "precision", "f1")
    table = [["class", "rows", *measures]] + [
        [str(one["class"]), f"{one['n']:,}", *(percent(one[name]) for name in measures)]
        for one in scores["per_class"]
    ]
    names = [str(name) for name in scores["classes"]]
    matrix = [["true \\ predicted", *(name[:15] for name in names)]]
    matrix += [[name, *map(str, row)] for name, row in zip(names, scores["confusion"], strict=True)]
    too_large = ["The confusion matrix is too large to print; --json gives it."]
    return "\n".join(
        [
            f"Accuracy           {score_text(Score.from_plain(scores))}",
            f"Balanced accuracy  {percent(scores['balanced_accuracy'], scores['n'])}",
            *("", *aligned(table), ""),
            *(aligned(matrix) if len(names) <= _MOST_CLASSES_IN_A_MATRIX else too_large),
        ]
    )


def predict(options: argparse.Namespace) -> None:
    from briskfit.inference.csv_output import write_predictions

    with _model(options) as model:
        if options.output is None:
            write_predictions(model, options.input, sys.stdout.buffer)
            return
        inputs = (options.run, options.input)
        with writing(options.output, Kind.PREDICTIONS, options.force, inputs) as file:
            rows = write_predictions(model, options.input, file)
    progress.note(f"Wrote {rows:,} predictions to {options.output}.")


def export(options: argparse.Namespace) -> None:
    gap = api.load(options.run, options.trust).export(options.output, options.force)
    progress.note(
        f"Wrote {options.output}. ONNX Runtime's probabilities agree to within {gap:.1g}."
    )


def report(options: argparse.Namespace) -> None:
    print(progress.printable(api.report(options.run, options.output, options.trust, options.force)))


@contextmanager
def _model(options: argparse.Namespace) -> Iterator["Model"]:
    """A reader's advice names `train`'s settings, which are options here."""
    reading = {name: getattr(options, name) for name in ("header", "decimal", "day_first")}
    model = api.load(options.run, options.trust, **reading)
    try:
        yield model
    except Ambiguous as error:
        name = error.key.replace("_", "-")
        flags = [
            f"--{'no-' * (not value)}{name}" if isinstance(value, bool) else f"--{name} {value}"
            for value in error.values
        ]
        raise UserError(f"{error.doubt} Add {' or '.join(flags)}.") from error
