"""Where a run computes, and in what precision."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from briskfit import allocator, draws
from briskfit.errors import UserError
from briskfit.settings import Precision, Settings

# Multiplications in a step's forward pass, and in those of the whole run. Below the first, a GPU
# spends its time starting kernels; below the second, starting itself. See docs/benchmarks.md.
GPU_STEP_WORK = 2e7
GPU_RUN_WORK = 5e10
_NVML_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"


@dataclass(frozen=True)
class Device:
    type: str  # cpu, cuda or mps
    count: int
    precision: str  # float32, bfloat16 or 16-mixed
    reason: str = ""

    def __str__(self) -> str:
        precision = f" in {self.precision}" * (self.precision != "float32")
        return self.type + f" × {self.count}" * (self.count > 1) + precision

    @property
    def takes_channels_last(self) -> bool:
        """Before torch 2.14, batch norm on MPS crashes on it or gets its gradients wrong."""
        return self.type != "mps" or torch.__version__ >= "2.14"


def available_gpu() -> str | None:
    if torch.cuda.is_available():
        return None if _lack_of_code() else "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def _lack_of_code() -> str:
    """Why this PyTorch cannot run on the NVIDIA card that it found, if it cannot."""
    if not torch.cuda.is_available() or torch.version.hip:
        return ""
    major, minor = torch.cuda.get_device_capability()
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # Machine code runs on later cards of its generation, and PTX on all later ones.
    if not built or any(
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    ):
        return ""
    return f"this PyTorch has no code for the {torch.cuda.get_device_name()} (sm_{major}{minor})"


def require_gpu(count: int) -> str:
    gpu = available_gpu()
    if gpu is None:
        built = torch.backends.cuda.is_built() or torch.backends.mps.is_built()
        why = "PyTorch finds no CUDA or MPS device" if built else "this PyTorch has no CUDA or MPS"
        why = _lack_of_code() or why
        raise UserError(f"accelerator=gpu: there is no GPU to use, as {why}. Use accelerator=cpu.")
    if count > (found := torch.get_device_module(gpu).device_count()):
        raise UserError(f"devices={count}: there are only {found} GPUs. Use devices={found}.")
    return gpu


def choose_device(settings: Settings, step_work: float, run_work: float) -> Device:
    kind, reason = "cpu", ""
    if settings.accelerator == "gpu":
        kind = require_gpu(settings.devices)
    elif settings.accelerator == "auto":
        if not available_gpu():
            reason = _lack_of_code() or "there is no GPU"
        elif step_work < GPU_STEP_WORK or run_work < GPU_RUN_WORK:
            reason = "the work is too small to gain from the GPU"
        else:
            kind, reason = require_gpu(settings.devices), "the work is large enough for the GPU"
    if settings.cuda_graphs and kind != "cuda":
        raise UserError("cuda_graphs=true needs one CUDA GPU: accelerator=gpu and devices=1.")
    return Device(kind, settings.devices, _precision(settings.precision, kind), reason)


def _precision(asked: Precision, kind: str) -> str:
    if asked == "16-mixed" and kind == "cpu":
        raise UserError(
            "precision=16-mixed needs a GPU: add accelerator=gpu. On a CPU, use precision=bfloat16."
        )
    if asked != "auto":
        return asked
    capabilities = torch.cpu.get_capabilities()
    native = kind == "cpu" and (capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return "bfloat16" if native else "float32"


@contextmanager
def computing_on(device: Device) -> Iterator[None]:
    """Settings for speed and repeatability that last as long as the fit."""
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark, torch.get_deterministic_debug_mode()
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        with (
            draws.seeded(0, torch.device(device.type)),
            torch.enable_grad(),
            allocator.keeping_freed_memory(),
            _not_seeking_a_driver(),
        ):
            yield
    finally:
        cudnn.deterministic, cudnn.benchmark, mode = before
        if mode != torch.get_deterministic_debug_mode():  # after +trainer.deterministic=true
            torch.set_deterministic_debug_mode(mode)


@contextmanager
def _not_seeking_a_driver() -> Iterator[None]:
    """Lightning has torch ask NVIDIA's library for GPUs, which each optimizer step does anew. Where
    that library is missing, every step would search the disk for it."""
    was = None if torch.cuda.is_available() else os.environ.pop(_NVML_CHECK, None)
    try:
        yield
    finally:
        if was is not None:
            os.environ[_NVML_CHECK] = was
