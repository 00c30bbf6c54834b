"""Ctrl-C, SIGTERM, and the end of a parent process."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from briskfit.errors import Interrupted


def interrupt(signum: int) -> None:
    raise Interrupted(signum)


def resend_swallowed(unraisable: Any) -> None:
    """For `sys.unraisablehook`. Python drops an exception that a handler raises while a finalizer
    runs, as many do during an import, and the interruption would be lost."""
    if isinstance(unraisable.exc_value, Interrupted):
        threading.Timer(0.01, os.kill, (os.getpid(), unraisable.exc_value.signum)).start()
    else:
        sys.__unraisablehook__(unraisable)


def present_handlers() -> Callable[[int], None]:
    """Passes a signal on to whoever handles it now: submitit, for one, ignores SIGTERM and waits
    for its own signal to requeue the job. Where nobody does, the signal interrupts."""
    handlers = {signum: signal.getsignal(signum) for signum in (signal.SIGINT, signal.SIGTERM)}

    def pass_on(signum: int) -> None:
        handler = handlers[signal.Signals(signum)]
        if not callable(handler) or handler is signal.default_int_handler:
            raise Interrupted(signum)
        handler(signum, None)

    return pass_on


@contextmanager
def handled_by(handler: Callable[[int], None]) -> Iterator[None]:
    """Send both signals to `handler`. Python delivers them to the main thread alone."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = {
        signum: signal.signal(signum, lambda signum, _: handler(signum))
        for signum in (signal.SIGINT, signal.SIGTERM)
        if is_main
    }
    try:
        yield
    finally:
        for signum, earlier in previous.items():
            signal.signal(signum, earlier or signal.SIG_DFL)


@cache
def end_with(parent: int) -> None:
    """Have this worker process end when its parent does, even if that is killed."""

    def watch() -> None:
        while os.getppid() == first:
            time.sleep(0.2)
        os._exit(1)

    first = parent if sys.platform == "linux" else os.getppid()
    threading.Thread(target=watch, daemon=True).start()
