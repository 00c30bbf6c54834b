"""Notes and progress bars, on standard error. A pipe gets plain lines."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)
_shows_bars = ContextVar("shows_bars", default=True)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 10

Update = Callable[[float, str], None]


def printable(text: object) -> str:
    """Spell out control characters, so that a label or a path cannot steer the terminal."""
    shown = _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))
    return shown.encode(errors="backslashreplace").decode()


def note(text: str) -> None:
    if (notes := _collected.get()) is None:
        _print(text)
    else:
        notes.append(text)


def status(text: str) -> None:
    """A note on one run's course, which is of no interest among the many of a sweep."""
    if _collected.get() is None:
        _print(text)


def _print(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def collected(bars: bool = False) -> Iterator[list[str]]:
    """Keep the notes in a list rather than print them."""
    notes: list[str] = []
    tokens = _collected.set(notes), _shows_bars.set(bars)
    try:
        yield notes
    finally:
        _collected.reset(tokens[0])
        _shows_bars.reset(tokens[1])


def muted(mute: bool = True) -> AbstractContextManager[object]:
    return collected() if mute else nullcontext()


@contextmanager
def bar(label: str, total: float) -> Iterator[Update]:
    """Show progress towards `total`. Yields `update(done, detail)`."""
    if not (_shows_bars.get() and sys.stderr.isatty()):
        yield _lines(label, total) if _shows_bars.get() else lambda done, detail: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left  {task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
        transient=True,
    ) as display:
        task = display.add_task(printable(label), total=total, detail="")
        yield lambda done, detail: display.update(task, completed=done, detail=detail)


def _lines(label: str, total: float) -> Update:
    since = shown = time.monotonic()
    start = None  # a resumed run does not begin at zero

    def update(done: float, detail: str) -> None:
        nonlocal shown, start
        start = done if start is None else start
        now = time.monotonic()
        if now - shown >= _SECONDS_BETWEEN_LINES and start < done <= total:
            shown = now
            left = (now - since) * (total - done) / (done - start)
            _print(f"{label}: {done / total:.0%}, about {left:.0f} s left  {detail}".rstrip())

    return update
