"""Which picture a table's cell names: by a path, a file name, or a name without its ending."""

import unicodedata
from collections.abc import Sequence

from briskfit.data.pictures.decode import suffixes

Fit = tuple[int, bool, bool]


class FileNames:
    def __init__(self, paths: Sequence[str]) -> None:
        self._steps = [_steps(path) for path in paths]
        self._by_stem: dict[str, list[int]] = {}
        for at, steps in enumerate(self._steps):
            self._by_stem.setdefault(_stem(steps[-1]), []).append(at)

    def knows(self, cell: str) -> bool:
        return _stem(_steps(cell)[-1]) in self._by_stem

    def named_by(self, cell: str) -> tuple[list[int], Fit]:
        """The positions of the pictures that fit best, and how well they do."""
        steps = _steps(cell)
        candidates = self._by_stem.get(_stem(steps[-1]), [])
        fits = {at: _fit(steps, self._steps[at]) for at in candidates}
        best = max(fits.values(), default=(0, False, False))
        return [at for at, fit in fits.items() if fit == best], best


def has_ending(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in suffixes()


def _steps(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path.strip()).replace("\\", "/").split("/")


def _bare(name: str) -> str:
    return name.rpartition(".")[0] if has_ending(name) else name


def _stem(name: str) -> str:
    """A spreadsheet turns the name 007 into 7, or 7.0."""
    stem = _bare(name).casefold()
    return stem.removesuffix(".0").lstrip("0") if stem.removesuffix(".0").isdecimal() else stem


def _fit(cell: list[str], path: list[str]) -> Fit:
    """How many folders agree, counted from the file upwards; and how well its name does."""
    pairs = zip(cell[-2::-1], path[-2::-1], strict=False)
    agreeing = [one.casefold() == other.casefold() for one, other in pairs]
    return [*agreeing, False].index(False), cell[-1] == path[-1], cell[-1] == _bare(path[-1])
