"""Optimizers by name, in their quickest form."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import torch
from torch import nn

from briskfit.errors import UserError
from briskfit.models.build import construct, locate
from briskfit.models.mixture import Mixture
from briskfit.settings import Component
from briskfit.training.optim.muon import Muon

_FUSED = (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
_CAPTURABLE = ("Adadelta", "Adam", "AdamW", "Adamax", "ASGD", "RMSprop", "Rprop", "SGD")


def make_optimizer(
    optimizer: Component, parameters: Iterable[nn.Parameter], precision: str = "float32"
) -> torch.optim.Optimizer:
    """On the CPU, PyTorch neither fuses nor batches its updates unless asked."""
    for name, value in optimizer.arguments.items():
        numeric = name in ("lr", "weight_decay", "momentum", "eps", "alpha", "rho", "lambd")
        if numeric and (type(value) not in (int, float) or not 0 <= value < math.inf):
            raise UserError(f"optimizer.{name}={value}: it must be a number, 0 or more.")
    if "betas" in optimizer.arguments and isinstance(betas := optimizer.arguments["betas"], list):
        floats = tuple(float(beta) if type(beta) is int else beta for beta in betas)
        optimizer = replace(optimizer, arguments={**optimizer.arguments, "betas": floats})
    if optimizer.name == "LBFGS":  # it flattens by `view`, which channels-last weights refuse
        parameters = list(parameters)
        make_contiguous(parameters)
    # A fused optimizer unscales the gradients itself, too late for Lightning to clip them.
    fuses = precision != "16-mixed"
    speed = {"fused" if fuses and locate(optimizer.target) in _FUSED else "foreach": True}
    if {"fused", "foreach"} & optimizer.arguments.keys():
        speed = {}
    return construct("optimizer", optimizer, parameters, bfloat16=precision == "bfloat16", **speed)


def share_decay(optimizer: torch.optim.Optimizer, mixture: Mixture) -> None:
    """Give each variant its share of the weight decay, in a group of its own."""
    variants: Any = mixture.variants.values()
    shares = {id(parameter): one.decay for one in variants for parameter in one.parameters()}
    groups = []
    for group in optimizer.param_groups:
        if not group.get("weight_decay"):
            groups.append(group)
            continue
        for share, run in groupby(group["params"], lambda one: shares.get(id(one), 1)):
            groups.append(
                group | {"params": list(run), "weight_decay": group["weight_decay"] * share}
            )
    optimizer.param_groups[:] = groups


def spare_from_decay(optimizer: torch.optim.Optimizer, spared: list[nn.Parameter]) -> None:
    """In a group of their own, like the last. A learnt margin is not meant to shrink to zero."""
    groups, ids = optimizer.param_groups, set(map(id, spared))
    if spared and any(group.get("weight_decay") for group in groups):
        for group in groups:
            group["params"] = [one for one in group["params"] if id(one) not in ids]
        groups.append(groups[-1] | {"params": spared, "weight_decay": 0.0})


def make_contiguous(parameters: Iterable[nn.Parameter]) -> None:
    for parameter in parameters:
        parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)


def rate_type(device: torch.device) -> torch.dtype:
    """CUDA's fused kernels take a float32 rate. The CPU's take a Python number's precision."""
    return torch.float64 if device.type == "cpu" else torch.float32


def set_capturable(optimizer: torch.optim.Optimizer, capturable: bool) -> None:
    """For a graph, the rate and the count of steps must be tensors on the device. A checkpoint
    brings them as they were where it was saved."""
    for group in optimizer.param_groups:
        if not capturable and not torch.is_tensor(group["lr"]):
            continue
        device, rate = next(iter(group["params"]), torch.empty(0)).device, float(group["lr"])
        group["lr"] = (
            torch.tensor(rate, dtype=rate_type(device), device=device) if capturable else rate
        )
        if "capturable" in group:
            group["capturable"] = capturable
        for state in (optimizer.state.get(parameter, {}) for parameter in group["params"]):
            if "step" in state:
                state["step"] = state["step"].to(
                    device if capturable or group.get("fused") else "cpu"
                )


def stepper(optimizer: torch.optim.Optimizer) -> Callable[[], object]:
    """`optimizer.step`. For fused Adam it calls the same kernel without the checks around it,
    which take as long as the update of a small network."""
    groups, state = optimizer.param_groups, optimizer.state
    parameters = [parameter for group in groups for parameter in group["params"]]
    if (
        type(optimizer) not in (torch.optim.Adam, torch.optim.AdamW)
        or not all(group["fused"] and not group["amsgrad"] for group in groups)
        or not all(parameter.is_cpu and state.get(parameter) for parameter in parameters)
    ):
        return optimizer.step
    steps = [state[parameter]["step"] for parameter in parameters]
    updates: list[Any] = []
    for group in groups:
        kernel = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
        means, squares, counts = (
            [state[one][name] for one in group["params"]]
            for name in ("exp_avg", "exp_avg_sq", "step")
        )
        options = {name: group[name] for name in ("weight_decay", "eps", "maximize", "amsgrad")}
        options["beta1"], options["beta2"] = group["betas"]
        updates.append((group, partial(kernel, **options), (means, squares, [], counts)))

    @torch.no_grad()
    def step() -> None:
        if any(parameter.grad is None for parameter in parameters):
            optimizer.step()
            return
        torch._foreach_add_(steps, 1)
        for group, kernel, moments in updates:
            kernel(group["params"], [one.grad for one in group["params"]], *moments, lr=group["lr"])

    return step


def works_elementwise(optimizer: Component) -> bool:
    """Whether it keeps the members of a stack apart. LBFGS's line search would couple them."""
    return optimizer.target in {f"torch.optim.{name}" for name in (*_CAPTURABLE, "Adagrad")}


def can_be_captured(optimizer: Component) -> bool:
    """Adagrad and LBFGS read numbers from the device as they go, and SGD does unless fused."""
    known = {f"torch.optim.{name}" for name in _CAPTURABLE} | {f"{Muon.__module__}.Muon"}
    return optimizer.target in known and not {"fused", "foreach"} & optimizer.arguments.keys()
