"""The levels of a category or boolean, and which of them a cell names."""

import re
from collections import Counter
from typing import Any

from briskfit.data.labels import BOOLEANS, as_text, folded
from briskfit.data.schema import Column, Kind
from briskfit.data.tables.cells import is_missing

MOST_LEVELS = 1_000  # only a column's most frequent categories get a feature
# With more categories than that, features for the rare ones would cost much and tell little.
LEAST_SHARE = 1 / 2_000
_FEWEST_LEVELS = 20
TRUTHS = {**BOOLEANS, "0": False, "1": True}


def are_booleans(cells: list[Any]) -> bool:
    """f and n are two codes, not two ways to say no."""
    if not all(str(cell).strip().lower() in BOOLEANS for cell in cells):
        return False
    letters = {word for cell in cells if len(word := str(cell).strip().lower()) == 1}
    return letters <= {"y", "n"} or letters <= {"t", "f"}


def key_of(kind: Kind, cell: Any) -> str:
    """The same for all spellings of one level. A blank, ? and NA are three levels."""
    key = folded(cell)
    return str(BOOLEANS.get(key.lower(), key)).lower() if kind == "boolean" else key


def make_levels(
    kind: Kind, cells: list[Any], counts: list[int], least_share: float = LEAST_SHARE
) -> tuple[list[list[str]], int]:
    """Each level's key and the spellings seen; and how many rare categories got no level."""
    seen: dict[str, Counter[str]] = (
        {"false": Counter(), "true": Counter()} if kind == "boolean" else {}
    )
    for cell, count in zip(cells, counts, strict=True):
        if count:
            seen.setdefault(key_of(kind, cell), Counter())[as_text(cell)] += count
    by_count = sorted(seen, key=lambda key: (-seen[key].total(), key))
    gaps = [key for key in by_count if is_missing(key)]
    real = [key for key in by_count if not is_missing(key)]
    kept = real[:MOST_LEVELS]
    if len(real) > MOST_LEVELS:
        least = least_share * sum(counts)
        kept = kept[: max(_FEWEST_LEVELS, sum(seen[key].total() >= least for key in kept))]
    # Without blanks, the usual way to write a gap is the blank. Among codes like EU, NA is none.
    among_codes = sum(bool(re.fullmatch("[A-Z][A-Za-z]", key)) for key in real) > len(real) / 2
    usual = next((key for key in gaps if not (among_codes and key in ("NA", "Na"))), "")
    if usual and "" not in seen:
        seen[""] = seen[usual]
        gaps[gaps.index(usual)] = ""
    return [[key, *seen[key]] for key in sorted(kept) + sorted(gaps)], len(real) - len(kept)


def with_aliases(levels: list[list[str]]) -> list[list[str]]:
    """Also in one case, and without leading zeros, where that could be no other level."""

    def aliases(key: str) -> set[str]:
        bare = key.lstrip("0") or "0" if key.isdigit() else key
        return {folded(key.lower()), folded(key.upper()), bare, key}

    claims = Counter(alias for key, *_ in levels for alias in aliases(key))
    return [
        [key, *sorted(one for one in aliases(key) - {key} if claims[one] == 1), *spellings]
        for key, *spellings in levels
    ]


def level_of(column: Column, cell: Any) -> int | None:
    """None for a category that training did not see, and for a gap if it saw no gaps."""
    codes = column.codes
    if isinstance(cell, str) and cell in codes:
        return codes[cell]
    key = folded(cell)
    if column.kind == "boolean" and key.lower() in TRUTHS:
        return int(TRUTHS[key.lower()])
    return codes.get(key, codes.get("") if is_missing(key) else None)
