"""Read many picture files on all cores."""

import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from briskfit import signals
from briskfit.data.pictures.decode import UNREADABLE

_SMALL_FILE_BYTES = 6_000
_WORTH_PROCESSES = 4_096  # small files
_AT_ONCE = 1_024

T = TypeVar("T")
_attempt: Callable[[str], Any]  # in a worker process


def for_each(read: Callable[[str], T], paths: Sequence[str]) -> Iterator[T | None]:
    """`read` every file, in order. An unreadable one gives None."""

    def attempt(path: str) -> T | None:
        try:
            return read(path)
        except UNREADABLE:
            return None

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 16))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            # A small file's time goes to Python, for which threads would only contend.
            if len(paths) >= _WORTH_PROCESSES and _are_small(paths[::64]) and _workers() > 1:
                yield from _in_processes(attempt, paths)
                return
            for start in range(0, len(paths), 256):
                batch = paths[start : start + 256]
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


def _in_processes(attempt: Callable[[str], T], paths: Sequence[str]) -> Iterator[T]:
    """They rest while the caller works, since torch's threads are slow to share a core."""
    workers, forking = _workers(), multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, forking, _start_worker, (attempt, os.getpid())) as pool:
        for start in range(0, len(paths), _AT_ONCE):
            batch = paths[start : start + _AT_ONCE]
            yield from list(pool.map(_work, batch, chunksize=len(batch) // workers // 4 + 1))


def _start_worker(attempt: Callable[[str], Any], parent: int) -> None:
    """A fork inherits `attempt`, which could not be pickled."""
    global _attempt
    _attempt = attempt
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signals.end_with(parent)


def _work(path: str) -> Any:
    return _attempt(path)
