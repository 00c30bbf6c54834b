"""Scores on labelled rows, class by class: a run's stored ones, and any as text."""

from typing import Any

from briskfit import progress
from briskfit.errors import UserError, suggestion
from briskfit.reports import summary
from briskfit.reports.listing import aligned
from briskfit.runs.folder import RunFolder
from briskfit.runs.held_out import HeldOut, Rows
from briskfit.runs.result import Result
from briskfit.scores import Score, breakdown

_MOST_CLASSES_IN_A_MATRIX = 20


def class_names(result: Result, rows: HeldOut | Rows) -> list[Any]:
    classes = list(result.data.classes)
    return classes + ["(unseen class)"] * bool((rows.labels >= len(classes)).any())


def stored_evaluation(folder: RunFolder, part: str = "test") -> tuple[dict[str, Any], Rows]:
    """From the predictions that the run stored, so it needs neither the data nor torch."""
    if part not in ("test", "val"):
        raise UserError(f"A run has no part {part}. {suggestion(part, ('test', 'val'))}")
    result = folder.read_finished()
    if (score := getattr(result, part)) is None:
        other = ", or ask for --part val" if result.val else ""
        raise UserError(
            f"{folder.path} has no {'test' if part == 'test' else 'validation'} rows. Give "
            f"labelled data to evaluate it on{other}."
        )
    held_out = HeldOut.load(folder.held_out)
    if (rows := held_out.main_part if part == "test" else held_out.val_part) is None:
        raise UserError(
            f"{folder.path} is of format 1, and lacks the predictions on its validation rows. "
            "Train it again to get them."
        )
    if score.f1 is None:
        progress.note(summary.LACKS)
    names = class_names(result, rows)
    return score.to_plain() | breakdown(rows.labels, rows.predicted, names), rows


def evaluation_text(scores: dict[str, Any]) -> str:
    score, names = Score.from_plain(scores), [str(name) for name in scores["classes"]]
    lines = [*summary.rare_rows(score, names, ""), ("Accuracy", summary.score_text(score))]
    for name in ("balanced_accuracy", "f1", "roc_auc", "pr_auc"):
        is_shown_above = name == "pr_auc" and score.rare and len(names) == 2
        if score[name] is not None and not is_shown_above:
            title = summary.TITLES[name]
            is_mean = len(names) > 2 and name != "balanced_accuracy"
            title = f"Mean {title}" if is_mean else title[0].upper() + title[1:]
            lines.append((title, summary.value_text(score[name], name, score.n)))

    measures = ("recall", "precision", "f1")
    table = [["class", "rows", *measures]] + [
        [str(one["class"]), f"{one['n']:,}", *(summary.percent(one[name]) for name in measures)]
        for one in scores["per_class"]
    ]
    matrix = [["true \\ predicted", *(name[:15] for name in names)]]
    matrix += [[name, *map(str, row)] for name, row in zip(names, scores["confusion"], strict=True)]
    too_large = ["The confusion matrix is too large to print; --json gives it."]
    return "\n".join(
        [
            *aligned([list(line) for line in lines]),
            *("", *aligned(table), ""),
            *(aligned(matrix) if len(names) <= _MOST_CLASSES_IN_A_MATRIX else too_large),
        ]
    )
