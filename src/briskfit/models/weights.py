"""timm's networks, and where their weights come from."""

from pathlib import Path
from typing import Any

from torch import nn

from briskfit import progress
from briskfit.errors import UserError, did_you_mean, not_found

_FILE = "model.safetensors"
_PATIENCE = 5  # seconds


def weights_config(name: str) -> Any:
    """Only names in timm's own list pass: `hf-hub:` and `local-dir:` would download or read."""
    import timm

    config = None
    if isinstance(name, str) and name.partition(".")[0] in timm.list_models():
        try:
            config = timm.get_pretrained_cfg(name)
        except RuntimeError:  # an unknown tag
            config = None
    if config is None:
        advice = did_you_mean(name, timm.list_pretrained() + timm.list_models()) or (
            "For a file of weights, give its network as model.name and its path as model.weights."
        )
        raise UserError(f"model.name={name}: timm has no such network. {advice}")
    if config.input_size[0] != 3:
        raise UserError(f"model.name={name} is not made for colour pictures. Choose another.")
    return config


def create(name: str, weights: bool | str, size: int) -> nn.Module:
    """The network without its classifier. `weights` is as in `Pretrained`."""
    import timm

    sized: dict[str, Any] = {"img_size": size} if weights_config(name).fixed_input_size else {}
    if weights is False:
        return timm.create_model(name, num_classes=0, **sized)
    file = weights_file(name, weights)
    try:
        source = (
            {"file": str(file), "custom_load": False} if weights is True else _whole(file, name)
        )
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=source, num_classes=0, **sized
        )
    except Exception as error:  # each kind of file has its own
        raise UserError(
            f"{file} does not hold weights of {name}: {str(error)[:200]}\n"
            "Give the network that it is for as model.name."
        ) from error


def _whole(file: Path, name: str) -> dict[str, Any]:
    """A source that timm loads strictly. Where it drops a classifier itself, it also passes over
    missing layers, and another network's file would leave them untrained."""
    from timm.models import load_state_dict

    last = weights_config(name).classifier or ()
    heads = tuple(f"{layer}." for layer in ([last] if isinstance(last, str) else last))
    state = load_state_dict(str(file), weights_only=True)
    state = {key: tensor for key, tensor in state.items() if not key.startswith(heads)}
    return {"state_dict": state, "num_classes": 0, "label_offset": 0}


def weights_file(name: str, weights: bool | str) -> Path:
    """The user's file, or the one in Hugging Face's cache, which is downloaded if it is missing."""
    if isinstance(weights, str):
        if not (path := Path(weights).expanduser()).is_file():
            raise UserError(f"model.weights: {not_found(path)}")
        return path
    import huggingface_hub as hub

    config = weights_config(name)
    if not config.hf_hub_id:
        raise UserError(f"timm has no weights for {name}. Give a file as model.weights.")
    source = config.hf_hub_id, _FILE
    if isinstance(cached := hub.try_to_load_from_cache(*source), str):
        return Path(cached)
    try:
        size = hub.get_hf_file_metadata(hub.hf_hub_url(*source), timeout=_PATIENCE).size or 0
        progress.note(f"Downloading {name}, once: {size / 1e6:,.0f} MB, {licence(name)}.")
        return Path(hub.hf_hub_download(*source))
    except Exception as error:  # the hub's HTTP library has its own kinds
        raise UserError(
            f"The weights of {name} are not on this machine, and cannot be downloaded "
            f"({type(error).__name__}). Either train from nothing with experiment=images, or "
            f"fetch {_FILE} from huggingface.co/{config.hf_hub_id} elsewhere and give its path as "
            "model.weights=FILE."
        ) from error


def licence(name: str) -> str:
    return f"licence {weights_config(name).license or 'not stated'}"
