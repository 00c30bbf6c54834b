"""What a run of format 1 needs in order to go on. Its other files are read as they are."""

from typing import Any

_OLD_MUON, _MUON = "briskfit.training.muon.Muon", "briskfit.training.optim.muon.Muon"
_CALLBACKS = ("Resume", "Recorder")
# Keys that are not compared with those stored, since `migrated` changes them.
CHANGED = ("optimizer._target_",)


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """Its config, such that the data is read and split, and the weights grouped, as they were."""
    optimizer = config["optimizer"]
    if optimizer["_target_"] == _OLD_MUON:
        optimizer = optimizer | {"_target_": _MUON, "layers": [1, -1]}
    callbacks = {name.lower(): {"_target_": f"briskfit.lightning.{name}"} for name in _CALLBACKS}
    data = config["data"] | {"format": 1}
    return config | {"data": data, "optimizer": optimizer, "callbacks": callbacks}
