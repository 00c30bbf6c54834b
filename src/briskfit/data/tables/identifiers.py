"""Columns that name a row, or what it belongs to, and measure nothing."""

import re

import numpy as np
import pandas as pd

from briskfit.data.tables.columns import Parsed

FEW_VALUES = 12  # an identifier with no more is a category
_ID_WORDS = {"id", "uid", "uuid", "guid"}
_PEOPLE = "user|customer|client|passenger|patient|person|student|subject"
_MORE_PEOPLE = "participant|respondent|speaker|writer|household|animal|member|employee|player"
_THINGS = "sample|row|record|order|item|product|employee|account|case|transaction|session"
_NUMBERING = "no|nr|num|number|key|code|#"
_ROW_NAMES = re.compile(r"index|idx|rownames?")
_ID_NAMES = re.compile(rf"({_PEOPLE}|{_THINGS})id")
_OWNERS = re.compile(
    rf"({_PEOPLE}|{_MORE_PEOPLE}|subj)(id|name|{_NUMBERING})?|({_THINGS})({_NUMBERING})|name|mrn|pid"
)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_called_id(words: list[str]) -> bool:
    return bool(
        _ID_WORDS.intersection(words[:1] + words[-1:]) or _ID_NAMES.fullmatch("".join(words))
    )


def _are_whole(parsed: Parsed) -> bool:
    return parsed.column.kind == "number" and not (parsed.values % 1 > 0).any()


def is_named_like_one(name: str) -> bool:
    words = _words(name)
    return _is_called_id(words) or bool(_OWNERS.fullmatch("".join(words)))


def repeated_values(parsed: Parsed, cells: pd.Series) -> int:
    """How many values a column of text or whole numbers has, if some of them repeat; else 0."""
    if parsed.column.kind != "category" and (parsed.column.unit or not _are_whole(parsed)):
        return 0
    present = parsed.present()
    is_exact = np.abs(present).max(initial=0) < 2**53
    distinct = len(pd.unique(present)) if is_exact else cells.nunique()
    return distinct if distinct < len(present) else 0


def names_a_person(name: str) -> bool:
    return bool(re.search(f"{_PEOPLE}|{_MORE_PEOPLE}", name.lower()))


def reason_to_ignore(parsed: Parsed) -> str | None:
    """Why the column cannot help on new rows, if it cannot."""
    present = parsed.present()
    if not len(present):
        return "it is empty"
    if len(present) == len(parsed.values) and present.min() == present.max():
        return "it has only one value"
    if _are_whole(parsed) and not parsed.column.unit:
        return _numbering(_words(parsed.column.name), present)
    distinct = len(pd.unique(present)) if parsed.column.kind == "category" else 0
    if distinct >= max(8, 0.7 * len(present)):
        return f"its values are nearly all distinct ({distinct:,} in {len(present):,} rows)"
    return None


def _numbering(words: list[str], whole_numbers: np.ndarray) -> str | None:
    if _is_called_id(words) or _ROW_NAMES.fullmatch("".join(words)):
        return "it is named like an identifier"
    if len(pd.unique(whole_numbers)) < len(whole_numbers):
        return None
    steps = np.diff(whole_numbers)
    gapless = np.ptp(whole_numbers) < 1.1 * len(whole_numbers)
    if gapless and (whole_numbers.min() in (0, 1) or (steps > 0).all() or (steps < 0).all()):
        return "it counts the rows"
    if words and re.fullmatch(f"{_NUMBERING}|serial|row|unnamed", words[-1]):
        return "it is named like an identifier"
    return None
