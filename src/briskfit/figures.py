"""The report's figures, for notebooks. Each returns a matplotlib figure."""

from briskfit.reports.curve_figures import calibration, precision_recall, roc
from briskfit.reports.model_figures import filters, layers
from briskfit.reports.run_figures import (
    class_scores,
    column_importance,
    confusion_matrix,
    learning_curves,
    mistakes,
)
from briskfit.reports.sweep_figures import leaderboard, setting_effect

__all__ = [
    "calibration",
    "class_scores",
    "column_importance",
    "confusion_matrix",
    "filters",
    "layers",
    "leaderboard",
    "learning_curves",
    "mistakes",
    "precision_recall",
    "roc",
    "setting_effect",
]
