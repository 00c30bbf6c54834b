"""`model.safetensors`: the members' tensors, with their blueprint as metadata."""

from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch

from briskfit.errors import UserError, not_found
from briskfit.inference.blueprint import DAMAGE, Untrusted, damaged, read_blueprint
from briskfit.inference.ensemble import Ensemble, Member
from briskfit.models.build import BUILT_IN, nested_targets, without_weights
from briskfit.models.pretrained import Trunk
from briskfit.runs.folder import RunFolder


def model_bytes(ensemble: Ensemble) -> bytes:
    tensors = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in ensemble.state_dict().items()
    }
    metadata = ensemble.blueprint.as_metadata(len(ensemble.members))
    return safetensors.torch.save(tensors, metadata)


def load_model(path: Path, trust: bool = False) -> Ensemble:
    """`path` is a model file or a run folder. `trust` allows importing the class that it names."""
    if path.is_dir():
        folder = RunFolder(path)
        if not folder.model.exists():
            RunFolder.open(path).read_finished()
        path = folder.model
    if not path.exists():
        raise UserError(not_found(path))
    blueprint, members = read_blueprint(path)
    blueprint = replace(blueprint, model=without_weights(blueprint.model))
    foreign = [
        *{blueprint.model.target} - BUILT_IN.keys(),
        *nested_targets(blueprint.model.arguments),
    ]
    if foreign and not trust:
        raise Untrusted(
            f"{path} needs {foreign[0]}, which is not part of briskfit, and importing it runs "
            "its code. If it is your own, pass --trust (in Python, trust=True)."
        )
    try:
        with torch.random.fork_rng(devices=[]):
            trunk = Trunk(weights=False, **blueprint.trunk) if blueprint.trunk else None
            ensemble = Ensemble(blueprint, [Member(blueprint) for _ in range(members)], trunk)
        ensemble.load_state_dict(safetensors.torch.load_file(path))
    except DAMAGE as error:
        raise damaged(path, error) from error
    if not all(parameter.isfinite().all() for parameter in ensemble.parameters()) or any(
        buffer.isnan().any() for buffer in ensemble.buffers()
    ):
        raise damaged(path, ValueError("some of its weights are NaN or infinite."))
    return ensemble.float()
