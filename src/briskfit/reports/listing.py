"""A leaderboard as text or CSV."""

from textwrap import shorten

from briskfit.reports.differences import spelled
from briskfit.reports.leaderboard import Leaderboard
from briskfit.reports.summary import percent, value_text
from briskfit.spreadsheet import csv_line


def as_csv(board: Leaderboard, all_tests: bool = False) -> str:
    keys = list(
        dict.fromkeys(key for entry in board.entries for key in entry.settings if key != "seed")
    )
    plain, scores = ["rank", "path", "status", "seed", "p_value"], ["val", "pooled_val", "test"]
    cells = [(part, name) for name in dict.fromkeys(["accuracy", board.metric]) for part in scores]
    lines = [[*plain, *map("_".join, cells), *keys]]
    lines += [
        [record[name] for name in plain]
        + [record[part] and record[part][name] for part, name in cells]
        + [spelled(record["settings"].get(key, "")) for key in keys]
        for record in board.records(all_tests)
    ]
    return "".join(map(csv_line, lines))


def as_text(board: Leaderboard, all_tests: bool = False) -> str:
    metric, is_usual = board.metric, board.metric == "accuracy"
    scores = ["validation" if is_usual else f"validation {board.title}", "95% interval"]
    scores += ["spread" if is_usual else "accuracy"]
    rows = [["rank", *scores, "seeds", *["test"] * all_tests, "run", "settings"]]
    for entry in board.entries:
        val, test = entry.val, entry.score("test")
        n, label = val.n if val else 0, shorten(entry.label, 120, placeholder=" ...")
        rows.append(
            [
                f"{entry.rank or '–'}{'=' * entry.is_level}",
                value_text(entry.value, metric, n),
                "–".join(value_text(bound, metric, n) for bound in entry.interval or ()) or "–",
                percent(val["spread" if is_usual else "accuracy"] if val else None, n),
                str(len(entry.by_seed)),
                *[value_text(test[metric], metric, test.n) if test else "–"] * all_tests,
                entry.name,
                f"{label}  {entry.remark and f'({entry.remark})'}".strip(),
            ]
        )
    return "\n".join([*aligned(rows), "", *board.verdict()])


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
