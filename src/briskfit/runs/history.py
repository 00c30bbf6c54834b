"""`history.csv`: a row for each check of each member."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from briskfit.spreadsheet import csv_line

COLUMNS = ("step", "epoch", "lr", "train_accuracy", "train_loss", "val_accuracy", "val_loss")


class History(NamedTuple):
    """Of members that trained together."""

    columns: Sequence[str]
    checks: Sequence[np.ndarray]  # each: columns × members
    last_steps: Sequence[int]  # a stack trains on after a member stops


def history_csv(histories: Sequence[History]) -> str:
    lines, member = [csv_line(["member", *histories[0].columns])], 0
    for _, checks, last_steps in histories:
        for at, last_step in enumerate(last_steps):
            for step, *values in (check[:, at].tolist() for check in checks):
                if step <= last_step:
                    cells = ("" if math.isnan(value) else f"{value:.9g}" for value in values)
                    lines.append(f"{member + at},{step:.0f},{','.join(cells)}\n")
        member += len(last_steps)
    return "".join(lines)
