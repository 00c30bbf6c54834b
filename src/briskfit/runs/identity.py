"""What a run computes. Two runs with the same identity end with the same weights."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from briskfit.runs.code import digest

# Where results go and who computes them. The device that was chosen is part of `Identity`.
_NO_EFFECT = (
    *("runs_dir", "out", "fresh", "logger", "accelerator", "devices", "cuda_graphs"),
    *("callbacks.resume", "callbacks.recorder"),
)
# The rest of `data` only says how to read it, and the digest of the content covers that.
_SPLITTING = ("data.val_fraction", "data.test_fraction", "data.split_seed", "data.format")


def flat_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that affect the result, under their dotted keys, with 1.0 as 1."""
    return dict(_flatten(config, ""))


def _flatten(node: Any, key: str) -> Iterator[tuple[str, Any]]:
    if key in _NO_EFFECT:
        return
    if isinstance(node, Mapping):
        for name, value in node.items():
            yield from _flatten(value, f"{key}.{name}" if key else name)
    else:
        # To the Trainer 1 is one batch, and 1.0 all of them.
        yield (
            key,
            "1.0" if key.startswith("trainer.") and repr(node) == "1.0" else _normalised(node),
        )


def _normalised(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_normalised(part) for part in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


@dataclass(frozen=True)
class Identity:
    settings: dict[str, Any]
    data: str
    code: str
    device: str
    extends: int | None = None  # the step at which the run took on its present length
    defaults: list[str] = field(default_factory=list)  # the settings that were left at theirs

    @property
    def computing(self) -> dict[str, Any]:
        """The settings that name the run. Adding a key with a default renames nothing."""
        is_own_data = "data._target_" in self.settings
        return {
            key: value
            for key, value in self.settings.items()
            if key not in self.defaults
            and (is_own_data or not key.startswith("data.") or key in _SPLITTING)
        }

    @property
    def task(self) -> str:
        """The part of the fingerprint that an upgrade or another device leaves alone."""
        return digest(self.computing, self.data, self.extends)[:8]

    @property
    def fingerprint(self) -> str:
        return self.task + digest(self.code, self.device)[:4]

    def differences(self, other: "Identity") -> list[str]:
        """How `other` differs, in words."""
        ours, theirs = self.settings, other.settings
        found = [
            f"{key} is {theirs.get(key)} there and {ours.get(key)} here"
            for key in {**self.computing, **other.computing}
            if ours.get(key) != theirs.get(key)
        ]
        found += ["the data, or the way it was read, differs"] * (self.data != other.data)
        found += ["the code that trains differs"] * (self.code != other.code)
        found += ["one of them was extended"] * (self.extends != other.extends)
        if self.device != other.device:
            found.append(f"the device is {other.device} there and {self.device} here")
        return found
