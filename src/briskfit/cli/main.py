"""The entry point, and the exit codes."""

import gc
import os
import sys
import traceback
from importlib import import_module
from typing import NoReturn

from briskfit import progress, shell, signals
from briskfit.cli import arguments
from briskfit.config.imports import make_importable
from briskfit.errors import Interrupted, RunFailed, UserError


def main() -> NoReturn:
    # Importing Lightning makes a million lasting objects. Searching them for garbage, then and
    # again at exit, would take a third of the time of a small run.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.unraisablehook = signals.resend_swallowed
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(words: list[str]) -> int:
    """0 done; 1 failed; 2 a mistake the user can fix; 130 and 143 interrupted."""
    try:
        with signals.handled_by(signals.interrupt):
            code = _dispatch(words)
            sys.stdout.flush()
            return code
    except UserError as error:
        progress.note(f"Error: {error}")
        return 2
    except RunFailed as error:
        if not error.is_expected:
            traceback.print_exception(error.__cause__)
        progress.note(f"Failed: {error}")
        return 1
    except Interrupted as interruption:
        command = shell.command(*words)
        progress.note(f"Interrupted. {interruption.advice or f'To go on, run it again: {command}'}")
        return 128 + interruption.signum
    except BrokenPipeError:  # as in `briskfit predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        progress.note(f"Error: {error}")
        return (
            2
            if isinstance(
                error, FileNotFoundError | PermissionError | IsADirectoryError | NotADirectoryError
            )
            else 1
        )


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        print(arguments.OVERVIEW)
        return 0
    if words[0] == "--version":
        from importlib import metadata

        print(f"briskfit {metadata.version('briskfit')}")
        return 0
    if words[0] in ("-sc", "--shell-completion"):  # as Hydra's completion scripts call it
        words = ["train", *words]
    options = arguments.parse(words[0], words[1:])
    if getattr(options, "trust", True):  # where a `_target_` of the user's own may lie
        folders = (getattr(options, name, None) for name in ("config_dir", "config_path"))
        options.import_paths = make_importable(*folders)
    module = "training" if words[0] in ("train", "resume") else "results"
    return getattr(import_module(f"briskfit.cli.{module}"), words[0])(options) or 0
