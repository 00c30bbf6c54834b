"""The ways a command ends early. The command line maps each to an exit code."""

import difflib
import signal
from collections.abc import Collection, Iterable
from pathlib import Path


class UserError(Exception):
    """A mistake the user can fix. The message names the culprit, its value and the fix."""


class Ambiguous(UserError):
    """Input that can be read in several ways, and the `data` key whose `values` choose one."""

    def __init__(self, doubt: str, key: str, values: Collection[object]) -> None:
        super().__init__(doubt, key, values)
        self.doubt, self.key, self.values = doubt, key, values

    def __str__(self) -> str:
        choices = (str(one).lower() if isinstance(one, bool) else one for one in self.values)
        return f"{self.doubt} Set {' or '.join(f'data.{self.key}={one}' for one in choices)}."


class RunFailed(Exception):
    """Training started and could not finish."""

    folder: Path | None = None
    is_expected = True  # if not, the traceback is worth showing


class Interrupted(SystemExit):
    """Ctrl-C or SIGTERM ended the work. Uncaught, it exits with 130 or 143."""

    def __init__(self, signum: int = signal.SIGINT) -> None:
        super().__init__(128 + signum)
        self.signum = signum
        self.advice = ""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def did_you_mean(typed: object, choices: Iterable[str]) -> str:
    """The nearest right spelling as a question, or nothing when none is near."""
    by_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(typed).lower(), by_case, n=1, cutoff=0.65)
    return f"Did you mean {by_case[nearest[0]]}?" if nearest else ""


def suggestion(typed: object, choices: Collection[str]) -> str:
    """The nearest right spelling, or all the choices when none is near."""
    return did_you_mean(typed, choices) or f"Choose from {listing(choices, 30)}."


def not_found(path: Path) -> str:
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    return f"{path} does not exist. {did_you_mean(path.name, beside)}".strip()


def missing_extra(what: str, extra: str) -> UserError:
    return UserError(f'{what} needs the extra {extra}. In a clone, run: pip install ".[{extra}]"')


def check_format(found: object, known: int, what: object) -> None:
    """Refuse a stored file that a later release wrote."""
    if not isinstance(found, int):
        raise UserError(f"{what} was not written by briskfit: it has no format version.")
    if found > known:
        raise UserError(
            f"{what} has format {found}, from a newer briskfit; this one reads up to "
            f"format {known}. Upgrade briskfit to open it."
        )
