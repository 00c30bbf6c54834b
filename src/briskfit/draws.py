"""The random generators that training may draw from: torch's, NumPy's and Python's."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

_CPU = torch.device("cpu")


def seed(number: int, device: torch.device = _CPU) -> None:
    """`torch.manual_seed` would also seed the GPUs that the run does not use."""
    torch.default_generator.manual_seed(number)
    np.random.seed(number % 2**32)
    random.seed(number)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(number)


def state(device: torch.device = _CPU) -> dict[str, Any]:
    """As tensors and plain values, which a checkpoint can hold without pickling."""
    kind, keys, *rest = np.random.get_state()
    found = {
        "cpu": torch.get_rng_state(),
        "numpy": (kind, torch.from_numpy(np.array(keys, np.int64)), *rest),
        "python": random.getstate(),
    }
    if device.type != "cpu":
        found[device.type] = torch.get_device_module(device).get_rng_state(device)
    return found


def restore(saved: dict[str, Any], device: torch.device = _CPU) -> None:
    """As much as `saved` has: it may be from another device."""
    if "cpu" in saved:
        torch.set_rng_state(saved["cpu"])
    if "numpy" in saved:
        kind, keys, *rest = saved["numpy"]
        np.random.set_state((kind, keys.numpy(), *rest))
        random.setstate(saved["python"])
    if device.type != "cpu" and device.type in saved:
        torch.get_device_module(device).set_rng_state(saved[device.type], device)


@contextmanager
def seeded(number: int, device: torch.device = _CPU) -> Iterator[None]:
    """Draw from this seed, and then leave the generators as they were."""
    before = state(device)
    seed(number, device)
    try:
        yield
    finally:
        restore(before, device)
