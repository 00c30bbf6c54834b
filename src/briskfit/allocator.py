"""glibc hands large freed blocks back to the system, so that every batch faults its activations in
again, page by page. That is a third of a conv net's time."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory(total: int = 2**26, block: int = 2**25) -> None:
    """By default up to the ceilings of glibc's own sliding thresholds."""
    if platform.system() == "Linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.mallopt(_TRIM_THRESHOLD, total)
        libc.mallopt(_MMAP_THRESHOLD, block)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Enough for training. The thresholds cannot be made to slide again afterwards."""
    keep_freed_memory(2**30, 2**27)
    try:
        yield
    finally:
        keep_freed_memory()
