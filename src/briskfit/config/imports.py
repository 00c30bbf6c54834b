"""Where the classes that a user's config names may lie."""

import os
import sys
from pathlib import Path


def make_importable(*folders: str | os.PathLike[str] | None) -> tuple[str, ...]:
    """Add these config folders and the working folder to Python's path, and return them."""
    paths = tuple(str(Path(folder).absolute()) for folder in (*folders, ".") if folder)
    sys.path += [path for path in dict.fromkeys(paths) if path not in sys.path]
    return paths
