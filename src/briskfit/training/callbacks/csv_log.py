"""Lightning's CSVLogger deletes its file when a run goes on, so checkpoints carry its rows."""

import csv
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.loggers import CSVLogger

Row = dict[str, Any]


def logged_rows(trainer: Trainer, is_epoch_end: bool) -> list[Row]:
    """At an epoch's end, with the scores that Lightning logs only after the checkpoint."""
    if not (isinstance(logger := trainer.logger, CSVLogger) and trainer.is_global_zero):
        return []
    logger.save()
    path = Path(logger.log_dir) / "metrics.csv"
    lines = csv.DictReader(path.read_text().splitlines(keepends=True) if path.exists() else ())
    rows: list[Row] = [{name: cell for name, cell in line.items() if cell} for line in lines]
    if is_epoch_end:
        last = {name: value for row in rows for name, value in row.items()}
        known = {name: float(value) for name, value in trainer.logged_metrics.items()}
        waiting = {name: value for name, value in known.items() if str(value) != last.get(name)}
        rows.append(waiting | {"epoch": trainer.current_epoch, "step": trainer.global_step - 1})
    return rows


def log_again(logger: CSVLogger, rows: list[Row]) -> None:
    for row in rows:
        logger.log_metrics(row, int(row["step"]))
