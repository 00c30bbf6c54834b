"""What the benchmarks share: a scratch folder, a stopwatch and a table."""

import contextlib
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import baselines
import torch


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_CACHE_HOME"] = folder
        yield Path(folder)


def unpacked(source: Path, target: Path) -> Path:
    """MNIST and Fashion-MNIST unzipped, as the scripts and briskfit then both read them."""
    for plain in source.glob("*/raw/*-ubyte"):
        (target / plain.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(plain, target / plain.relative_to(source))
    return baselines.unpack(source, target)


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)  # Lightning's, which slows the scripts
    start = time.perf_counter()
    value = call(*arguments, **options)
    return time.perf_counter() - start, value


def python(*words: Any, check: bool = True) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=check, capture_output=True)


def spread(values: Sequence[float], form: str = ".2f") -> str:
    """The mean, with the standard deviation if there are several."""
    deviation = f" ± {statistics.stdev(values):{form}}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):{form}}{deviation}"


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def machine() -> str:
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return (
        f"{processor}, {torch.get_num_threads()} threads{gpu}, {platform.system()}, "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
