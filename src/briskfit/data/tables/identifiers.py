"""Columns that name a row, or what it belongs to, and measure nothing."""

import re

import numpy as np
import pandas as pd

from briskfit.data.tables.columns import NEARLY_ALL, Parsed

FEW_VALUES = 12  # an identifier with no more is a category
FEWEST_GROUPS = 8  # unless its rows give it away, and it has this many
_ID_WORDS = {"id", "uid", "uuid", "guid"}
_PEOPLE = "user|customer|client|passenger|patient|person|student|subject"
_MORE_PEOPLE = (
    "participant|respondent|speaker|writer|household|animal|member|employee|player|donor|visitor"
    "|patienten|paciente|paziente|proband|probanden|kunde|kunden|cliente"
)
_SHORT_FOR_PEOPLE = "u?subj|sub|pat|pt|cust|emp|hh"
_THINGS = "sample|row|record|order|item|product|employee|account|case|transaction|session"
_NUMBERING = "no|nr|num|number|key|code|#"
_MORE_NUMBERING = "id|name|nbr|nummer|ref|identifier|idno|idnumber"
# An id of one of these is the code of a category, which new rows will have too.
_KINDS = {
    *("type", "kind", "category", "class", "status", "source", "disposition", "reason", "method"),
    *("level", "gender", "country", "state", "region", "channel", "genre", "color", "colour"),
}
_ROW_NAMES = re.compile(r"index|idx|rownames?")
_ID_NAMES = re.compile(rf"({_PEOPLE}|{_THINGS})id")
_OWNERS = re.compile(
    rf"({_PEOPLE}|{_MORE_PEOPLE}|subj)({_NUMBERING}|{_MORE_NUMBERING})?"
    rf"|({_SHORT_FOR_PEOPLE})(id|no|nr)|({_THINGS}|policy|card|serial)(code)?({_NUMBERING})"
    r"|name|mrn|pid|ssn|idno|email"
)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_called_id(words: list[str]) -> bool:
    return bool(
        _ID_WORDS.intersection(words[:1] + words[-1:]) or _ID_NAMES.fullmatch("".join(words))
    )


def are_whole(parsed: Parsed) -> bool:
    first_then_all = (parsed.values[:100], parsed.values)
    return parsed.column.kind == "number" and not any((one % 1 > 0).any() for one in first_then_all)


def is_named_like_one(name: str) -> bool:
    """As "Patient no. (internal)" is, and "Household (size)" is not."""
    before_a_remark = _words(name.partition("(")[0])
    words = before_a_remark if len(before_a_remark) > 1 else _words(name)
    return _is_called_id(words) or bool(_OWNERS.fullmatch("".join(words)))


def is_named_like_a_kind(name: str) -> bool:
    return bool(_KINDS.intersection(_words(name)[-2:]))


def names_a_kind(parsed: Parsed) -> bool:
    """As category_id does; and a subject that is History, or an animal that is a horse."""
    words = _words(parsed.column.name)
    if words in (["subject"], ["animal"]) and parsed.cells:
        return not any(re.search(r"\d", str(cell)) for cell in parsed.cells)
    return is_named_like_a_kind(parsed.column.name)


def repeated_values(parsed: Parsed, cells: pd.Series) -> int:
    """How many values a column of text or whole numbers has, if some of them repeat; else 0."""
    if parsed.column.kind != "category" and (parsed.column.unit or not are_whole(parsed)):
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
    if are_whole(parsed) and not parsed.column.unit:
        return _numbering(_words(parsed.column.name), present)
    distinct = len(pd.unique(present)) if parsed.column.kind == "category" else 0
    if distinct >= max(8, NEARLY_ALL * len(present)):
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
