"""The commands that use finished runs."""

import argparse
import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from briskfit import api, progress
from briskfit.errors import Ambiguous, UserError
from briskfit.inference.csv_output import write_predictions, write_rows
from briskfit.reports.evaluation import evaluation_text, stored_evaluation
from briskfit.reports.leaderboard import Leaderboard
from briskfit.reports.listing import as_csv, as_text
from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import Rows
from briskfit.runs.output import Kind, writing

if TYPE_CHECKING:
    from briskfit.inference.predictor import Model


def compare(options: argparse.Namespace) -> None:
    board = Leaderboard.of_folder(options.folder, options.metric)
    if options.json:
        print(json.dumps(board.records(options.all_tests), indent=1))
    elif options.csv:
        sys.stdout.write(as_csv(board, options.all_tests))
    else:
        print(progress.printable(as_text(board, options.all_tests)))


def evaluate(options: argparse.Namespace) -> None:
    if options.output is None:
        scores, _ = _scored(options)
    else:
        inputs = (options.run, options.data or options.run)
        with writing(options.output, Kind.HELD_OUT_ROWS, options.force, inputs) as file:
            scores, rows = _scored(options)
            write_rows(rows, scores["classes"], file)
        progress.note(f"Wrote {len(rows.labels):,} rows to {options.output}.")
    print(
        json.dumps(scores, indent=1)
        if options.json
        else progress.printable(evaluation_text(scores))
    )


def _scored(options: argparse.Namespace) -> tuple[dict[str, Any], Rows]:
    if options.data and options.part:
        raise UserError("--part chooses among the run's own rows. Give it or data, not both.")
    if not options.data and options.threshold is None and options.positive is None:
        return _stored(options)
    with _reading_model(options) as model:
        scored = model.scored(options.data) if options.data else _stored(options)
        return model.at_threshold(*scored, options.threshold)


def _stored(options: argparse.Namespace) -> tuple[dict[str, Any], Rows]:
    if options.run.is_file():
        raise UserError("A model file alone has no test rows. Give labelled data after it.")
    return stored_evaluation(RunFolder.open(options.run), options.part or "test")


def predict(options: argparse.Namespace) -> None:
    keep = tuple(dict.fromkeys(options.keep or ()))
    wishes = (options.threshold, not options.no_probabilities, options.name, options.number)
    with _reading_model(options, keep=keep) as model:
        if options.output is None:
            write_predictions(model, options.input, sys.stdout.buffer, *wishes)
            return
        inputs = (options.run, options.input)
        with writing(options.output, Kind.PREDICTIONS, options.force, inputs) as file:
            rows = write_predictions(model, options.input, file, *wishes)
    progress.note(f"Wrote {rows:,} predictions to {options.output}.")


def serve(options: argparse.Namespace) -> None:
    from briskfit import serving

    model = api.load(options.run, options.trust, options.positive)
    _announce_threshold(model, options.threshold)
    gc.freeze()  # a server runs for long: it collects its garbage often, but not the imports'
    gc.set_threshold(2_000)
    serving.serve(model, options.host, options.port, options.threshold, options.max_mb)


def _announce_threshold(model: "Model", threshold: float | None) -> None:
    model.check_threshold(threshold)
    if threshold is not None and model.positive is not None:
        name = model.classes[model.positive]
        progress.note(f"Predicting {name} from a probability of {threshold} on.")


def export(options: argparse.Namespace) -> None:
    gap = api.load(options.run, options.trust).export(options.output, options.force)
    progress.note(
        f"Wrote {options.output}. ONNX Runtime's probabilities agree to within {gap:.1g}."
    )


def report(options: argparse.Namespace) -> None:
    print(progress.printable(api.report(options.run, options.output, options.trust, options.force)))


@contextmanager
def _reading_model(options: argparse.Namespace, **more: Any) -> Iterator["Model"]:
    """A reader's advice names `train`'s settings, which are options here."""
    reading = {name: getattr(options, name) for name in ("header", "decimal", "day_first", "sheet")}
    model = api.load(options.run, options.trust, options.positive, **reading, **more)
    if options.positive is not None and options.threshold is None:
        raise UserError("--positive names the class that a threshold is for. Add --threshold P.")
    _announce_threshold(model, options.threshold)
    try:
        yield model
    except Ambiguous as error:
        name = error.key.replace("_", "-")
        flags = [
            f"--{'no-' * (not value)}{name}" if isinstance(value, bool) else f"--{name} {value}"
            for value in error.values
        ]
        raise UserError(f"{error.doubt} Add {' or '.join(flags)}.") from error
