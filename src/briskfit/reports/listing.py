"""A leaderboard as text or CSV."""

from textwrap import shorten

from briskfit.reports.leaderboard import Leaderboard, spelled
from briskfit.reports.summary import percent
from briskfit.spreadsheet import csv_line


def as_csv(board: Leaderboard, all_tests: bool = False) -> str:
    keys = list(
        dict.fromkeys(key for entry in board.entries for key in entry.settings if key != "seed")
    )
    plain, scores = ["rank", "path", "status", "seed", "p_value"], ["val", "pooled_val", "test"]
    lines = [[*plain, *(f"{name}_accuracy" for name in scores), *keys]]
    lines += [
        [record[name] for name in plain]
        + [record[name] and record[name]["accuracy"] for name in scores]
        + [spelled(record["settings"].get(key, "")) for key in keys]
        for record in board.records(all_tests)
    ]
    return "".join(map(csv_line, lines))


def as_text(board: Leaderboard, all_tests: bool = False) -> str:
    rows = [
        [
            "rank",
            "validation",
            "95% interval",
            "spread",
            "seeds",
            *["test"] * all_tests,
            "run",
            "settings",
        ]
    ]
    for entry in board.entries:
        val, test = entry.val, entry.score("test")
        n, label = val.n if val else 0, shorten(entry.label, 120, placeholder=" ...")
        rows.append(
            [
                f"{entry.rank or '–'}{'=' * entry.is_level}",
                percent(val.accuracy if val else None, n),
                "–".join(percent(bound, n) for bound in val.interval) if val else "–",
                percent(val.spread if val else None, n),
                str(len(entry.by_seed)),
                *[percent(test.accuracy, test.n) if test else "–"] * all_tests,
                entry.name,
                f"{label}  {entry.remark and f'({entry.remark})'}".strip(),
            ]
        )
    return "\n".join([*aligned(rows), "", *board.verdict()])


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
