"""The HTML report: one file that opens offline. Jinja escapes everything that goes into it."""

import base64
import datetime
import math
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from briskfit.data.schema import Column
from briskfit.errors import UserError
from briskfit.inference.blueprint import Untrusted, read_blueprint
from briskfit.reports import curve_figures, run_figures, summary, sweep_figures
from briskfit.reports.canvas import Canvas
from briskfit.reports.leaderboard import Leaderboard
from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut
from briskfit.runs.output import Kind, writing
from briskfit.runs.result import Result
from briskfit.scores import breakdown

_MOST_SETTINGS_DRAWN = 12
_MOST_COLUMNS_SHOWN = 30


def _data_url(figure: Canvas) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figure._repr_svg_().encode()).decode()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("briskfit.reports", "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=summary.percent, data_url=_data_url)
    templates.globals.update(summary=summary)
    return templates


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def run_card(folder: RunFolder) -> str:
    """How a run shows itself in a notebook."""
    curves = run_figures.learning_curves(folder.path) if folder.history.exists() else None
    rows = summary.summary_rows(folder.read_result(), folder.path)
    return _render("card.html", rows=rows, curves=curves)


def write_report(source: Path, output: Path | None, trust: bool, force: bool) -> Path:
    folder = RunFolder(source)
    output = output or Path(f"report-{source.resolve().name}.html")
    with writing(output, Kind.REPORT, force) as file:
        page = _run_page(folder, trust) if folder.holds_run else _folder_page(source)
        file.write(page.encode(errors="backslashreplace"))
    return output


def _folder_page(path: Path) -> str:
    board = Leaderboard.of_folder(path)
    varied = sweep_figures.varied_settings(board)[:_MOST_SETTINGS_DRAWN]
    bounds = [bound for entry in board.ranked for bound in entry.interval or ()]
    return _render(
        "folder.html",
        title=f"Runs in {path.resolve().name}",
        board=board,
        low=min(bounds, default=0),
        span=max(bounds, default=1) - min(bounds, default=0) or 1,
        effects={key: sweep_figures.setting_effect(board, key) for key in varied},
    )


def _run_page(folder: RunFolder, trust: bool) -> str:
    result = folder.read_result()
    parts: dict[str, Any] = {}
    if folder.history.exists():
        parts["curves"] = run_figures.learning_curves(folder.path)
    if result.val or result.test:
        parts |= _held_out_parts(folder, result)
        try:
            parts |= _model_parts(folder, result, trust)
        except Untrusted:
            parts["untrusted"] = True
    try:
        config = folder.config.read_text(encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot read {folder.config}: {error.strerror}.") from error
    model = result.identity.settings["model._target_"].rpartition(".")[2]
    return _render(
        "run.html",
        title=f"{model} on {result.data.name}",
        result=result,
        folder=folder,
        rows=summary.summary_rows(result, folder.path),
        config=config,
        **parts,
    )


def _held_out_parts(folder: RunFolder, result: Result) -> dict[str, Any]:
    held_out, classes = run_figures.stored(folder.path)
    parts = {
        "confusion": run_figures.confusion_matrix(folder.path),
        "calibration": curve_figures.calibration(folder.path),
        "class_scores": run_figures.class_scores(folder.path),
        "per_class": breakdown(held_out.labels, held_out.predicted, classes)["per_class"],
    }
    if curve_figures.drawn_classes(held_out, result):
        parts["precision_recall"] = curve_figures.precision_recall(folder.path)
        parts["roc"] = curve_figures.roc(folder.path)
    mistakes = _mistakes(held_out, classes)
    if mistakes and result.data.picture_shape:
        parts["mistaken_pictures"] = run_figures.mistakes(folder.path)
        if held_out.origins is not None and held_out.origins.dtype.kind == "U":
            parts["mistaken_files"] = mistakes
    elif mistakes and result.data.features:
        columns = read_blueprint(folder.model)[0].schema.columns[:_MOST_COLUMNS_SHOWN]
        parts["columns"] = [column.name for column in columns]
        parts["numbered"] = held_out.origins is not None
        parts["mistaken_rows"] = [
            [*mistake, *map(_cell, columns, inputs.tolist())]
            for mistake, inputs in zip(mistakes, held_out.mistake_inputs, strict=False)
        ]
    return parts


def _mistakes(held_out: HeldOut, classes: list[Any]) -> list[list[Any]]:
    names = run_figures.row_names(held_out, held_out.mistakes[: run_figures.MISTAKES_SHOWN])
    return [
        [
            *[name] * bool(name),
            classes[held_out.labels[at]],
            classes[held_out.predicted[at]],
            f"{held_out.confidence[at]:.0%}",
        ]
        for at, name in zip(held_out.mistakes, names, strict=False)
    ]


def _cell(column: Column, value: float) -> str:
    if math.isnan(value):
        return ""
    if column.kind == "date":
        return str(datetime.date(1970, 1, 1) + datetime.timedelta(value + column.offset))
    if column.kind == "time":
        return str(datetime.timedelta(seconds=round(value + column.offset)))
    if column.kind == "number":
        return f"{float(f'{value:.7g}') + column.offset:.15g}"
    return column.levels[int(value)][-1]


def _model_parts(folder: RunFolder, result: Result, trust: bool) -> dict[str, Any]:
    if result.data.features:
        return {"importance": run_figures.column_importance(folder.path, trust)}
    from briskfit.reports import model_figures

    if result.data.picture_shape and model_figures.has_convolutions(folder.path, trust):
        return {
            name: getattr(model_figures, name)(folder.path, trust) for name in ("filters", "layers")
        }
    return {}
