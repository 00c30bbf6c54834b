"""A run's result in words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from briskfit.errors import listing
from briskfit.runs.result import Result
from briskfit.scores import RARE_PR_AUC, Score

SIGNIFICANT = 0.05
TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    RARE_PR_AUC: "PR-AUC of the rare class",
    "loss": "loss",
}
LACKS = (
    "A run of format 1 lacks F1, ROC-AUC and PR-AUC. For those, evaluate it on labelled data, or "
    "train it again."
)
_STOPS = {
    "plateau": "validation {} had stopped improving",
    "callback": "a callback stopped it",
    "epochs": "all epochs were done",
    "max_steps": "max_steps was reached",
}


def percent(fraction: float | None, n: int = 0) -> str:
    """With a second decimal only where there are rows enough to tell."""
    return "–" if fraction is None else f"{fraction:.{2 if n >= 2000 else 1}%}"


def value_text(value: float | None, metric: str, n: int = 0) -> str:
    if value is None or metric in ("accuracy", "balanced_accuracy", "recall", "precision"):
        return percent(value, n)
    return f"{value:.{4 if n >= 2000 else 3}f}" if metric in TITLES else f"{value:.4g}"


def measure_text(score: Score, metric: str) -> str:
    """One measure. Accuracy is the usual one, and goes unnamed."""
    value = value_text(score[metric], metric, score.n)
    return value if metric == "accuracy" else f"{TITLES.get(metric, metric)} {value}"


def other_measures_text(score: Score, classes: int) -> str:
    names = ("balanced_accuracy", "f1", "roc_auc", "pr_auc")
    first, *texts = (measure_text(score, name) for name in names if score[name] is not None)
    return ", ".join([first, *(f"mean {text}" if classes > 2 else text for text in texts)])


def rare_rows(score: Score, classes: Sequence[Any], part: str) -> list[tuple[str, str]]:
    """What accuracy hides: how the rare class fared, if there is one."""
    if not (rare := score.rare):
        return []
    rows = [("Rare class", f"{classes[rare.position]}: {rare.n:,} of {score.n:,} {part}rows")]
    remarks = {
        "recall": f"it finds {round(rare.recall * rare.n):,} of the {rare.n:,}",
        "precision": "right when it says so",
        "pr_auc": f"guessing gets {rare.n / score.n:.3f}",
    }
    for name, remark in remarks.items():
        text = "– (it gives no row this class)"
        if name in rare.intervals:
            value, low, high = (
                value_text(one, name) for one in (getattr(rare, name), *rare.intervals[name])
            )
            text = f"{value}  (95% interval {low} to {high}; {remark})"
        rows.append((TITLES.get(name, name.title()), text))
    return rows


def score_text(score: Score) -> str:
    n = score.n
    low, high = (percent(bound, n) for bound in score.interval)
    rows = f"{n:,} rows"
    if score.independent and score.independent < 0.9 * n:
        rows += f" worth {score.independent:,} independent ones"
    spread = f", spread ±{percent(score.spread, n)}" if score.spread is not None else ""
    return f"{percent(score.accuracy, n)}  (95% interval {low} to {high}, {rows}{spread})"


def stop_text(result: Result) -> str:
    epochs = round(result.steps / result.steps_per_epoch, 2)
    reason = (
        _STOPS.get(result.stop_reason or "", "").format(TITLES[result.metric])
        or result.error
        or "it was interrupted"
    )
    effort = f"{result.steps:,} steps, {result.train_seconds:.1f} s"
    return f"after {epochs:g} epoch{'s' * (epochs != 1)} ({effort}): {reason}"


def baseline_texts(result: Result) -> list[str]:
    """How each baseline did, on the rows that lead."""
    ours, part = headline(result)
    texts = []
    for name, baseline in result.baselines.items():
        theirs, measure, p_value = baseline.test, baseline.measure, baseline.p_value
        if part != "test":
            theirs, p_value = baseline.val, None
            measure = RARE_PR_AUC if ours and ours.rare else measure
        if not (ours and theirs):
            continue
        value, other = ours[measure], theirs[measure]
        if value is None or other is None:
            continue
        lead = (other - value) if measure == "loss" else (value - other)
        verdict = "the same" if abs(lead) < 1e-6 else "better" if lead > 0 else "worse"
        if abs(lead) >= 1e-6 and (p_value or 0) >= SIGNIFICANT:
            verdict += ", but by no more than chance"
        verdict += "" if part == "test" else " on the validation rows"
        title = "majority class" if name == "majority" else name.replace("_", " ")
        title += "" if measure == "accuracy" else ","
        texts.append(f"{title} {measure_text(theirs, measure)}: the network did {verdict}")
    return texts


def decision_rows(result: Result) -> list[tuple[str, str]]:
    """The model's rule, and the other thresholds that one could choose."""
    if result.rare is None:
        return []
    rare, metric, rows = result.data.classes[result.rare], TITLES[result.metric], []
    if result.decision:
        rule = (
            "rarer classes weigh more" if len(set(result.decision)) > 1 else "the likeliest class"
        )
        if result.threshold is not None:
            rule = f"{rare} from a probability of {result.threshold:.8g}"
        if result.flattery is not None:
            gain = value_text(result.flattery, result.metric)
            rule += f": best for {metric} on the validation rows, which it flatters by {gain}"
        rows.append(("Decision", rule))
    elif result.val and result.val.rare:
        rows.append(("Decision", "the likeliest class; metric=f1 or balanced_accuracy tunes that"))
    if result.decision or (result.val and result.val.rare):
        points = [
            f"{point.precision:>4.0%} precision buys {point.recall:>4.0%} recall, at --threshold "
            f"{point.threshold}"
            for point in result.operating_points
        ]
        texts = [f"for {rare}, on the validation rows:", *points] if points else []
        rows += [("" if at else "Trade-off", text) for at, text in enumerate(texts)]
    return rows


def headline(result: Result) -> tuple[Score | None, str]:
    """The score to lead with, and its part: the test rows', unless they lack a rare class."""
    test, val = result.test, result.val
    if test and not (val and val.rare and not test.rare and test.pr_auc is None):
        return test, "test"
    return val, "validation"


def summary_rows(result: Result, path: Path) -> list[tuple[str, str]]:
    lead, part = headline(result)
    rows = rare_rows(lead, result.data.classes, f"{part} ") if lead else []
    named = "accuracy " * bool(rows)
    for title, score in (("Test", result.test), ("Validation", result.val)):
        if score:
            others = other_measures_text(score, len(result.data.classes))
            rows += [(title, named + score_text(score)), ("", others)]
    if lead and lead.f1 is None:
        rows.append(("", LACKS))
    if lead and lead.own:
        rows.append(("Metrics", ", ".join(measure_text(lead, name) for name in lead.own)))
    members = [member.test.accuracy for member in result.members if member.test]
    if len(members) > 1:
        mean, least, most = map(percent, (sum(members) / len(members), min(members), max(members)))
        rows.append(
            ("Members", f"{len(members)}; alone they test at {mean} on average ({least} to {most})")
        )
    rows += [("Baseline", text) for text in baseline_texts(result)] + decision_rows(result)
    if leading := [name for name, fall in (result.importance or {}).items() if fall > 0][:5]:
        rows.append(("Columns", f"{listing(leading)} mattered most, in that order"))
    if result.data.ignored:
        rows.append(("Left out", listing(result.data.ignored)))
    return [*rows, ("Stopped", stop_text(result)), ("Folder", str(path))]


def summary(result: Result, path: Path) -> str:
    return "\n".join(f"{title:<11} {text}" for title, text in summary_rows(result, path))
