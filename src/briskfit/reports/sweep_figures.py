"""Figures of a folder of runs. Each takes the folder's path."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from briskfit.errors import UserError, suggestion
from briskfit.reports.canvas import BLUE, GREY, Canvas, short, styled
from briskfit.reports.differences import spelled
from briskfit.reports.leaderboard import Entry, Leaderboard
from briskfit.reports.summary import TITLES

_MOST_SHOWN = 20


def _ranked(folder: Any) -> list[Entry]:
    board = folder if isinstance(folder, Leaderboard) else Leaderboard.of_folder(Path(folder))
    if not board.ranked:
        raise UserError(board.verdict()[0])
    return board.ranked


def _with_intervals(entries: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    scores = np.array([entry.value for entry in entries])
    bounds = np.array([entry.interval or [entry.value] * 2 for entry in entries])
    return scores, abs(bounds.T - scores)


def _name_axis(axis: Any, metric: str) -> None:
    axis.set_label_text(f"validation {TITLES[metric]}")
    if metric.endswith("accuracy"):
        axis.set_major_formatter(PercentFormatter(1))


@styled
def leaderboard(folder: Any) -> Canvas:
    """The first twenty settings, with the 95% intervals of their validation score."""
    entries = _ranked(folder)[:_MOST_SHOWN]
    scores, errors = _with_intervals(entries)
    figure = Canvas(1 + 0.28 * len(entries), 7)
    axes = figure.subplots()
    axes.errorbar(scores, range(len(entries)), xerr=errors, fmt="o", color=BLUE, ecolor=GREY)
    labels = [short(entry.label or entry.name, 44) for entry in entries]
    axes.set_yticks(range(len(entries)), labels)
    axes.set(ylim=(len(entries) - 0.5, -0.5))
    _name_axis(axes.xaxis, entries[0].metric)
    return figure


def varied_settings(board: Leaderboard) -> list[str]:
    keys = dict.fromkeys(key for entry in board.ranked for key in entry.settings)
    return [key for key in keys if len({spelled(e.settings.get(key)) for e in board.ranked}) > 1]


@styled
def setting_effect(folder: Any, key: str) -> Canvas:
    """The validation score against one setting, with the best of each value's runs marked."""
    ranked: list[Any] = _ranked(folder)
    entries = [entry for entry in ranked if key in entry.settings]
    if not entries:
        raise UserError(
            f"{key} does not vary among these runs. {suggestion(key, ranked[0].settings)}"
        )
    values = [entry.settings[key] for entry in entries]
    names = list(dict.fromkeys(map(spelled, values)))  # best first
    best = [[*map(spelled, values)].index(name) for name in names[:_MOST_SHOWN]]
    scores, errors = _with_intervals(entries)
    if all(type(value) in (int, float) for value in values):
        figure, places = Canvas(), np.array(values)
        axes = figure.subplots()
        axes.plot(places, scores, ".", color=GREY)
        axes.errorbar(
            places[best], scores[best], errors[:, best], fmt="o", color=BLUE, elinewidth=1
        )
        if places.min() > 0 and places.max() > 20 * places.min():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        axes.set(xlabel=short(key, 60))
        _name_axis(axes.yaxis, entries[0].metric)
        return figure

    figure, places = (
        Canvas(1.3 + 0.28 * len(best)),
        np.array([names.index(spelled(v)) for v in values]),
    )
    axes = figure.subplots()
    axes.plot(scores, places, ".", color=GREY)
    axes.errorbar(
        scores[best], places[best], xerr=errors[:, best], fmt="o", color=BLUE, elinewidth=1
    )
    axes.set_yticks(range(len(best)), [short(name) for name in names[: len(best)]])
    axes.set(ylabel=short(key, 20), ylim=(len(best) - 0.5, -0.5))
    _name_axis(axes.xaxis, entries[0].metric)
    return figure
