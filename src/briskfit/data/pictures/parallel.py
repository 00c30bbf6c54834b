"""Read many picture files on all cores."""

import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from briskfit.data.pictures.decode import UNREADABLE
from briskfit.errors import UserError

_SMALL_FILE_BYTES = 6_000
_WORTH_PROCESSES = 4_096  # small files
_AT_ONCE = 256

T = TypeVar("T")


def for_each(read: Callable[[str], T], paths: Sequence[str]) -> Iterator[T | None]:
    """`read` every file, in order. An unreadable one gives None."""

    def attempt(path: str) -> T | None:
        try:
            return read(path)
        except UNREADABLE:
            return None

    batches = [paths[start : start + _AT_ONCE] for start in range(0, len(paths), _AT_ONCE)]
    cores = min(os.cpu_count() or 1, 16)
    pool = ThreadPoolExecutor(cores)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            # A small file's time goes to Python, for which threads would only contend.
            if len(paths) >= _WORTH_PROCESSES and _are_small(paths[::_AT_ONCE]) and _workers() > 1:
                yield from _in_processes(attempt, batches)
                return
            for batch in batches:
                yield from (map if _are_small(batch[::64]) else pool.map)(attempt, batch)
    finally:
        pool.shutdown(cancel_futures=True)


def _are_small(paths: Sequence[str]) -> bool:
    with suppress(OSError):
        return max(map(os.path.getsize, paths)) < _SMALL_FILE_BYTES
    return False


def _workers() -> int:
    import torch

    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    return min(torch.get_num_threads(), 8) if can_fork else 1


def _in_processes(attempt: Callable[[str], T], batches: Any) -> Iterator[T]:
    """In a DataLoader's workers, which end with their parent even if that is killed."""
    import torch

    def read(batch: Sequence[str]) -> list[T] | UserError:
        try:
            return [attempt(path) for path in batch]
        except UserError as error:  # raised here, it would get a traceback as its message
            return error

    for found in torch.utils.data.DataLoader(
        batches,
        batch_size=None,
        collate_fn=read,
        num_workers=_workers(),
        worker_init_fn=lambda _: signal.signal(signal.SIGINT, signal.SIG_IGN),
        multiprocessing_context="fork",
        generator=torch.Generator(),
    ):
        if isinstance(found, UserError):
            raise found
        yield from found
