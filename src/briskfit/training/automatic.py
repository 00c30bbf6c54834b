"""What the settings that were left as `auto` come to, by the size of the data."""

import math
from dataclasses import replace
from typing import Any

from briskfit.data.dataset import Dataset
from briskfit.settings import Component, Settings

MIXTURE = "briskfit.models.Mixture"
_MOST_ADDED_FEATURES = 750  # by bins or by waves, over all the numbers of a table


def is_large(dataset: Dataset) -> bool:
    """A table with rows to spare for validation, which a few passes learn."""
    rows, columns = len(dataset.labels) - len(dataset.test_rows), len(dataset.schema.columns)
    return bool(columns) and (rows >= 20_000 or (rows >= 10_000 and rows * columns >= 500_000))


def _numbers(dataset: Dataset) -> int:
    return sum(column.is_numeric for column in dataset.schema.columns)


def _is_wide(dataset: Dataset, rows: int) -> bool:
    return _numbers(dataset) >= max(50, rows / 3)


def with_folds(settings: Settings, dataset: Dataset) -> Settings:
    if settings.folds != "auto":
        return settings
    if not is_large(dataset):
        return replace(settings, folds=5)
    return replace(settings, folds=1, data=replace(settings.data, val_fraction=0.1))


def with_amounts(settings: Settings, dataset: Dataset, rows: int) -> Settings:
    """`rows` are those that a member trains on. Fewer need more regularisation."""
    large, share = is_large(dataset), min(1, math.sqrt(1_000 / rows))
    numbers = _numbers(dataset)
    most = _MOST_ADDED_FEATURES // max(numbers, 1)
    amounts = {
        "weight_decay": min(1_500 / rows, 3.0),
        "dropout": 0.3 * share,
        "input_dropout": 0.2 * share,
    }

    def filled(component: Component) -> Component:
        given = component.arguments
        automatic = {name: amounts[name] for name in amounts if given.get(name) == "auto"}
        return replace(component, arguments=given | automatic)

    def eased(variant: dict[str, Any]) -> dict[str, Any]:
        factors = {"dropout": share, "input_dropout": share, "sparsity": 1 / rows}
        own = {name: variant[name] * factors[name] for name in factors.keys() & variant.keys()}
        return variant | own | {"waves": min(variant.get("waves", 0), most)}

    bins = (
        min(12 if large else 4, most) * bool(numbers) if settings.bins == "auto" else settings.bins
    )
    model = filled(settings.model)
    if model.target == MIXTURE:
        arguments = dict(model.arguments)
        for_large, for_wide = arguments.pop("large", None), arguments.pop("wide", None)
        instead = for_large if large else _is_wide(dataset, rows) and for_wide
        variants = instead or arguments.get("variants") or {}
        arguments["variants"] = {name: eased(one) for name, one in variants.items() if one}
        arguments |= {"numbers": numbers, "bins": bins, "softmax": settings.loss != "mse"}
        model = replace(model, arguments=arguments)
    return replace(
        settings,
        model=model,
        optimizer=filled(settings.optimizer),
        bins=bins,
        batch_size=(256 if large else 128)
        if settings.batch_size == "auto"
        else settings.batch_size,
    )


def epochs(settings: Settings, dataset: Dataset, rows: int, steps_per_epoch: int) -> float:
    """9 for 55,000 rows and 40 for 640, but never fewer than 150 steps. A mixture sees about
    150,000 rows of a large table for each class but one, and every row at least once.
    On a wide table it takes 300 steps to mute the useless columns."""
    if settings.epochs != "auto":
        return settings.epochs
    usual = max(round(345 / rows ** (1 / 3)), math.ceil(150 / steps_per_epoch))
    if settings.model.target == MIXTURE and is_large(dataset):
        return min(usual, max(1, 150_000 * (len(dataset.schema.classes) - 1) / rows))
    if settings.model.target == MIXTURE and _is_wide(dataset, rows):
        return max(usual, math.ceil(300 / steps_per_epoch))
    return usual
