"""Stand-ins for photographs and for a pretrained network."""

from pathlib import Path

import numpy as np
from PIL import Image

NAME = "test_resnet.r160_in1k"


def photo(kind, seed, size=(128, 100)):
    """Smooth blotches, in which one colour is the strongest."""
    pixels = np.random.default_rng([kind, seed]).integers(0, 140, (5, 5, 3), np.uint8)
    pixels[..., kind] += 110
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def photo_folder(root="photos", numbers=range(12), size=(128, 100), mode="RGB"):
    for kind, name in enumerate(("red", "green", "blue")):
        (Path(root) / name).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            photo(kind, number, size).convert(mode).save(Path(root) / name / f"{number}.jpg")
    return Path(root)


def weights(path="weights.safetensors", seed=0, name=NAME):
    """Overrides for an untrained network, whose weights are written to a file."""
    import safetensors.torch
    import timm

    from briskfit import draws

    with draws.seeded(seed):
        network = timm.create_model(name)
        for parameter in network.parameters():  # timm starts each block as a no-op
            parameter.data += 0.05 * parameter.data.clone().normal_()
    safetensors.torch.save_file(network.state_dict(), path)
    return f"model.name={name}", f"model.weights={path}", "model.size=32", "accelerator=cpu"
