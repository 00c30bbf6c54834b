"""Figures from a run's stored scores. Each takes a run or its path."""

import csv
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from briskfit.errors import UserError
from briskfit.reports.canvas import BLUE, ORANGE, Canvas, short, styled
from briskfit.reports.evaluation import class_names
from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut
from briskfit.scores import breakdown

MOST_CLASSES_SHOWN = 20
MISTAKES_SHOWN = 12
_MOST_MEMBERS_SHOWN = _MOST_COLUMNS_SHOWN = 20


def stored(run: Any) -> tuple[HeldOut, list[Any]]:
    folder = RunFolder.open(run)
    result = folder.read_finished()
    held_out = HeldOut.load(folder.held_out)
    if not len(held_out.rows):
        raise UserError(f"{folder.path} has neither test nor validation rows.")
    return held_out, class_names(result, held_out)


@styled
def learning_curves(run: Any) -> Canvas:
    """Accuracy and loss at each check, with a line for each member."""
    members: dict[str, list[dict[str, str]]] = {}
    with RunFolder.open(run).history.open() as file:
        for row in csv.DictReader(file):
            members.setdefault(row["member"], []).append(row)
    figure = Canvas(4.4)
    upper, lower = figure.subplots(2, sharex=True)
    for at, checks in enumerate(list(members.values())[:_MOST_MEMBERS_SHOWN]):
        for axes, measure in ((upper, "accuracy"), (lower, "loss")):
            axes.set_ylabel(measure)
            for part, name, colour in (("train", "training", BLUE), ("val", "validation", ORANGE)):
                if checks[0][f"{part}_{measure}"]:
                    axes.plot(
                        *(
                            [float(row[key]) for row in checks]
                            for key in ("epoch", f"{part}_{measure}")
                        ),
                        "o-" if len(checks) < 12 else "-",
                        color=colour,
                        markersize=4,
                        alpha=1 if len(members) == 1 else 0.5,
                        label=None if at else name,
                    )
    upper.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*upper.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    lower.set(xlabel="epoch", xlim=0)
    return figure


@styled
def confusion_matrix(run: Any) -> Canvas:
    """Rows are true classes, shaded by share. Of many classes, the twenty most confused."""
    held_out, classes = stored(run)
    counts = np.array(breakdown(held_out.labels, held_out.predicted, classes)["confusion"])
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    mistakes = counts.sum(0) + counts.sum(1) - 2 * counts.diagonal()
    shown = np.sort((-mistakes).argsort(kind="stable")[:MOST_CLASSES_SHOWN])
    figure = Canvas(min(5.4, 3.2 + 0.2 * len(shown)))
    axes = figure.subplots()
    axes.imshow(shares[shown][:, shown], cmap="Blues", vmin=0, vmax=1, interpolation="none")
    size = 10 if len(shown) < 8 else 8 if len(shown) < 14 else 6.5
    for (row, column), count in np.ndenumerate(counts[shown][:, shown]):
        if count:
            colour = "white" if shares[shown[row], shown[column]] > 0.55 else "black"
            axes.text(column, row, count, ha="center", va="center", color=colour, size=size)
    names = [short(classes[at], 16) for at in shown]
    slant: Any = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 24 else {}
    axes.set_xticks(range(len(shown)), names, size=size + 1, **slant)
    axes.set_yticks(range(len(shown)), names, size=size + 1)
    axes.set(xlabel="predicted", ylabel="true")
    if len(shown) < len(classes):
        axes.set_title(f"The {len(shown)} most confused of {len(classes)} classes")
    return figure


@styled
def class_scores(run: Any) -> Canvas:
    """Recall and precision, weakest class first."""
    held_out, classes = stored(run)
    scores = [
        one
        for one in breakdown(held_out.labels, held_out.predicted, classes)["per_class"]
        if one["n"]
    ]
    weakest = sorted(scores, key=lambda one: one["f1"])[:MOST_CLASSES_SHOWN]
    figure = Canvas(1.4 + 0.26 * len(weakest))
    axes = figure.subplots()
    for measure, marker, colour in (("recall", "o", BLUE), ("precision", "x", ORANGE)):
        values = [math.nan if one[measure] is None else one[measure] for one in weakest]
        axes.plot(values, range(len(weakest)), marker, color=colour, label=measure)
    axes.set_yticks(range(len(weakest)), [short(one["class"]) for one in weakest])
    axes.set_ylim(len(weakest) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@styled
def column_importance(run: Any, trust: bool = False) -> Canvas:
    """How far the probability of the true class falls when one column is shuffled."""
    result = RunFolder.open(run).read_finished()
    if not result.data.features:
        raise UserError("This figure needs a model that was trained on a table.")
    if (falls := result.importance) is None:
        from briskfit.reports.model_figures import measured_importance

        falls = measured_importance(run, trust)
    shown = list(falls)[:_MOST_COLUMNS_SHOWN]
    figure = Canvas(1.1 + 0.26 * len(shown))
    axes = figure.subplots()
    axes.barh(range(len(shown)), [falls[name] for name in shown], color=BLUE)
    axes.set_yticks(range(len(shown)), [short(name) for name in shown])
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("fall in the true class's probability when shuffled")
    return figure


def row_names(held_out: HeldOut, positions: np.ndarray) -> list[str]:
    """Row numbers, or files within the folder that holds them all. Format 1 kept neither."""
    if held_out.origins is None:
        return [""] * len(positions)
    names = [str(one) for one in held_out.origins[positions]]
    if held_out.origins.dtype.kind != "U":
        return names
    folder = os.path.commonpath([Path(one).parent for one in held_out.origins.tolist()]) + os.sep
    return [name.removeprefix(folder) for name in names]


def show_picture(axes: Any, pixels: np.ndarray) -> None:
    """`pixels` is channels × height × width."""
    axes.imshow(pixels.transpose(1, 2, 0), cmap="gray", vmin=0, vmax=255, interpolation="none")
    axes.set_axis_off()


@styled
def mistakes(run: Any) -> Canvas:
    """The pictures that the model got wrong with the most confidence."""
    held_out, classes = stored(run)
    if held_out.mistake_inputs.ndim != 4:
        raise UserError("This figure shows pictures. A table's mistakes are in its report.")
    shown = held_out.mistakes[:MISTAKES_SHOWN]
    rows = max(1, math.ceil(len(shown) / 4))
    figure, names = Canvas(1.75 * rows), row_names(held_out, shown)
    for place, (at, pixels) in enumerate(zip(shown, held_out.mistake_inputs, strict=False), 1):
        axes = figure.add_subplot(rows, 4, place)
        show_picture(axes, pixels)
        true, said = (
            short(classes[part[at]], 12) for part in (held_out.labels, held_out.predicted)
        )
        axes.set_title(f"is {true}\nsaid {said}, {held_out.confidence[at]:.0%}", size=8)
        below: Any = {"ha": "center", "va": "top", "transform": axes.transAxes}
        axes.text(0.5, -0.04, short(names[place - 1]), size=7, **below)
    return figure
