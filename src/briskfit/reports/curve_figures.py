"""Figures of a run's probabilities on its held-out rows. Each takes a run or its path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, PercentFormatter

from briskfit.errors import UserError
from briskfit.reports.canvas import BLUE, GREY, ORANGE, Canvas, short, styled
from briskfit.reports.run_figures import stored
from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut
from briskfit.runs.result import Result
from briskfit.scores import interval

_COLOURS = (BLUE, ORANGE, "#2f8f5b", "#8b5cb8", "#b8405e")
_MOST_POINTS = 1_000


def drawn_classes(held_out: HeldOut, result: Result) -> list[int]:
    """The rarer of two classes. Of more, a rare one and then those with the least recall."""
    if held_out.chances is None or result.rare is None:
        return []
    classes, labels = len(result.data.classes), held_out.labels
    counts = np.bincount(labels, minlength=classes)[:classes]
    recall = np.bincount(labels, labels == held_out.predicted, classes)[:classes] / counts.clip(1)
    if classes == 2 or _rare(result) is not None:
        recall[result.rare] = -1
    order = recall.argsort(kind="stable")[: 1 if classes == 2 else None]
    return [int(at) for at in order if 0 < counts[at] < len(labels)][: len(_COLOURS)]


def _rare(result: Result) -> int | None:
    score = result.test or result.val
    return score.rare.position if score and score.rare else None


def _each_class(run: Any) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """Its name and colour, and whether each row is of it, its chance, and whether it was given."""
    (held_out, names), result = stored(run), RunFolder.open(run).read_finished()
    if held_out.chances is None:
        raise UserError("A run of format 1 lacks the probabilities that this figure needs.")
    if not (drawn := drawn_classes(held_out, result)):
        raise UserError("This figure needs held-out rows of two classes.")
    for at, colour in zip(drawn, _COLOURS, strict=False):
        true, said = held_out.labels == at, held_out.predicted == at
        yield short(names[at]), colour, true, held_out.chances[:, at], said


def _square(across: str, up: str) -> tuple[Canvas, Any]:
    figure = Canvas(4.4)
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _thinned(*series: np.ndarray) -> list[np.ndarray]:
    kept = np.unique(np.linspace(0, len(series[0]) - 1, _MOST_POINTS).astype(int))
    return [one[kept] for one in series]


@styled
def precision_recall(run: Any) -> Canvas:
    """Precision against recall over all thresholds, with a dot at the model's own rule."""
    from sklearn.metrics import average_precision_score, precision_recall_curve

    figure, axes = _square("recall", "precision")
    for name, colour, true, chances, said in _each_class(run):
        precision, recall, _ = precision_recall_curve(true, chances, drop_intermediate=True)
        label = f"class {name}, area {average_precision_score(true, chances):.3f}"
        axes.step(*_thinned(recall, precision), where="post", color=colour, label=label)
        if said.any():
            axes.plot(said[true].mean(), true[said].mean(), "o", color=colour)
    axes.set(xlim=(-0.02, 1.02), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    return figure


@styled
def roc(run: Any) -> Canvas:
    """Recall against false alarms over all thresholds, with a dot at the model's own rule."""
    from sklearn.metrics import auc, roc_curve

    figure, axes = _square("false alarms among the other rows", "recall")
    axes.plot([0, 1], [0, 1], "--", color=GREY)
    for name, colour, true, chances, said in _each_class(run):
        false, found, _ = roc_curve(true, chances)
        label = f"class {name}, area {auc(false, found):.3f}"
        axes.plot(*_thinned(false, found), color=colour, label=label)
        axes.plot(said[~true].mean(), said[true].mean(), "o", color=colour)
    axes.legend(loc="lower right")
    return figure


@styled
def calibration(run: Any) -> Canvas:
    """How often the model is right against how sure it is. With a rare class, how often a row is
    of that class against the probability that it was given."""
    (held_out, names), rare = stored(run), _rare(RunFolder.open(run).read_finished())
    if rare is not None and held_out.chances is not None:
        return _of_rare_class(held_out.chances[:, rare], held_out.labels == rare, names[rare])
    hits, sure = held_out.labels == held_out.predicted, held_out.confidence
    groups = np.array_split(sure.argsort(), np.clip(len(hits) // 15, 1, 10))
    sure, right = (np.array([part[group].mean() for group in groups]) for part in (sure, hits))
    figure, axes = _square("confidence", "accuracy")
    low = max(0, min(sure.min(), right.min()) - 0.05)
    axes.plot([low, 1], [low, 1], "--", color=GREY, label="as sure as it is right")
    label = f"this model, off by {abs(sure - right).mean():.1%} on average"
    axes.plot(sure, right, "o-", color=BLUE, label=label)
    axes.legend(loc="lower right")
    return figure


def _of_rare_class(chances: np.ndarray, true: np.ndarray, name: Any) -> Canvas:
    """In bands of probability, on axes that give the small ones room."""
    edges = [0.01, 0.03, 0.1, 0.25, 0.5, 0.75]
    band = np.digitize(chances, edges)
    bands = [band == at for at in np.unique(band)]
    given, shares = (np.array([part[one].mean() for one in bands]) for part in (chances, true))
    bounds = np.array([interval(true[one].mean(), int(one.sum())) for one in bands])
    figure, axes = _square(f"probability given to {short(name)}", f"rows that are {short(name)}")
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="as sure as it is right")
    label = "this model, with 95% intervals"
    axes.errorbar(given, shares, abs(bounds.T - shares), fmt="o-", color=BLUE, label=label)
    root = (lambda x: np.sign(x) * np.sqrt(abs(x)), lambda x: x * abs(x))
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0, *edges, 1])
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0%}"))
    axes.set(xlim=(-0.001, 1.02), ylim=(-0.001, 1.02))
    axes.legend(loc="upper left")
    return figure
