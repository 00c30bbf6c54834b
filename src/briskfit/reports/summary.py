"""A run's result in words."""

from pathlib import Path

from briskfit.errors import listing
from briskfit.runs.result import Result
from briskfit.scores import Score

SIGNIFICANT = 0.05
_STOPS = {
    "plateau": "validation {} had stopped improving",
    "callback": "a callback stopped it",
    "epochs": "all epochs were done",
    "max_steps": "max_steps was reached",
}


def percent(fraction: float | None, n: int = 0) -> str:
    """With a second decimal only where there are rows enough to tell."""
    return "–" if fraction is None else f"{fraction:.{2 if n >= 2000 else 1}%}"


def measure_text(score: Score, metric: str) -> str:
    """One measure. Accuracy is the usual one, and goes unnamed."""
    value = score[metric]
    if metric == "accuracy":
        return percent(value, score.n)
    return f"{metric} {'–' if value is None else f'{value:.4g}'}"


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
        _STOPS.get(result.stop_reason or "", "").format(result.metric)
        or result.error
        or "it was interrupted"
    )
    effort = f"{result.steps:,} steps, {result.train_seconds:.1f} s"
    return f"after {epochs:g} epoch{'s' * (epochs != 1)} ({effort}): {reason}"


def baseline_texts(result: Result) -> list[str]:
    """How each baseline did on the test rows, or without any on the validation rows."""
    texts = []
    for name, baseline in result.baselines.items():
        ours, theirs = result.test or result.val, baseline.test or baseline.val
        if not (ours and theirs):
            continue
        lead = ours.accuracy - theirs.accuracy
        verdict = "the same" if abs(lead) < 1e-9 else "better" if lead > 0 else "worse"
        if abs(lead) >= 1e-9 and (baseline.p_value or 0) >= SIGNIFICANT:
            verdict += ", but by no more than chance"
        title = "majority class" if name == "majority" else name.replace("_", " ")
        texts.append(f"{title} {percent(theirs.accuracy, ours.n)}: the network did {verdict}")
    return texts


def summary_rows(result: Result, path: Path) -> list[tuple[str, str]]:
    parts = (("Test", result.test), ("Validation", result.val))
    rows = [(title, score_text(score)) for title, score in parts if score]
    if (score := result.test or result.val) and score.own:
        rows.append(("Metrics", ", ".join(measure_text(score, name) for name in score.own)))
    members = [member.test.accuracy for member in result.members if member.test]
    if len(members) > 1:
        mean, least, most = map(percent, (sum(members) / len(members), min(members), max(members)))
        rows.append(
            ("Members", f"{len(members)}; alone they test at {mean} on average ({least} to {most})")
        )
    rows += [("Baseline", text) for text in baseline_texts(result)]
    if result.data.ignored:
        rows.append(("Left out", listing(result.data.ignored)))
    return [*rows, ("Stopped", stop_text(result)), ("Folder", str(path))]


def summary(result: Result, path: Path) -> str:
    return "\n".join(f"{title:<11} {text}" for title, text in summary_rows(result, path))
