"""Commands as the user's shell wants them typed."""

import shlex
import subprocess
import sys


def join(*words: str) -> str:
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(words)


def command(*words: str) -> str:
    return join("briskfit", *words)
