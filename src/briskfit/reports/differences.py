"""The settings in which some runs differ."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from briskfit.runs.result import Result

_GROUP_KEYS = ("._target_", ".kind", ".source")
_ADDITIONS = ("callbacks.", "trainer.")  # a run without such a key differs from one with it


def spelled(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def differing_settings(results: Sequence[Result]) -> list[dict[str, Any]]:
    """A setting that only some choices of a group have differs only if those disagree on it."""
    described = [_described(result) for result in results]
    additions = {key for one in described for key in one if key.startswith(_ADDITIONS)}
    described = [one | dict.fromkeys(sorted(additions - one.keys())) for one in described]
    values: dict[str, set[str]] = {}
    for settings in described:
        for key, value in settings.items():
            values.setdefault(key, set()).add(spelled(value))
    return [{key: one for key, one in own.items() if len(values[key]) > 1} for own in described]


def _described(result: Result) -> dict[str, Any]:
    settings = {}
    for key, value in result.identity.settings.items():
        if key.endswith(_GROUP_KEYS):
            key, value = key.rpartition(".")[0], str(value).rpartition(".")[2].lower()
        elif key.endswith("path") and value:
            value = Path(value).name
        if key != "seed" or not result.is_finished:
            settings[key] = value
    return settings | {"metric": result.metric, "code": result.identity.code[:6]}
