"""From the labels as they were written to classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from briskfit.data.dataset import MAX_CLASSES, MIN_ROWS
from briskfit.data.schema import Label
from briskfit.errors import UserError, listing

_WHOLE = re.compile(r"(-?\d+)[.,](?!000$)0+")  # 1.0 is 1, but 1,000 may not be
_TRUTH = {"false": "0", "true": "1"}
BOOLEANS = {
    **dict.fromkeys(("false", "no", "n", "f"), False),
    **dict.fromkeys(("true", "yes", "y", "t"), True),
}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def as_text(value: Any) -> str:
    """A cell as a person would type it: 3.0 is 3."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def folded(value: Any) -> str:
    """The same text for two spellings of one category: Yes, yes and YES, or 1 and 1.0.

    Codes of one or two letters and words of mixed case keep their case, which may be all that
    tells them apart (the genotypes AA, Aa and aa).
    """
    text = " ".join(unicodedata.normalize("NFKC", as_text(value)).split())
    if text.endswith("."):
        text = re.sub(r"(?<=\w[^\W\d])\.$", "", text)  # a full stop after a word
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    lower = text.lower()
    is_word = len(text) > 2 or lower == "no"
    return lower if is_word and text in (text.upper(), text.title(), text.capitalize()) else text


def _class_key(label: Any) -> str:
    """As `folded`; and True is 1."""
    key = folded(label)
    return _TRUTH.get(key, key)


def _meaning(label: Any) -> float | str:
    """What is left of a label that went through another program: 01 and yes are 1, and M is m."""
    text, number = folded(label).lower(), as_number(label)
    return BOOLEANS.get(text, text if number is None else number)


def as_number(label: Any) -> float | None:
    text = as_text(label).strip()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def in_order(labels: Sequence[Any]) -> list[Any]:
    """Numbers by value, then text by the alphabet."""

    def key(label: Any) -> tuple[bool, float, str, str]:
        number = as_number(label)
        return number is None, number or 0.0, str(label).casefold(), str(label)

    return sorted(labels, key=key)


def make_classes(
    codes: np.ndarray, spellings: Sequence[Label], merge: bool
) -> tuple[list[Label], np.ndarray, list[str]]:
    """Classes in order, each row's class, and notes. `codes` are positions in `spellings`.

    With `merge`, spellings of one word become one class, under the most common of them.
    """
    counts = np.bincount(codes, minlength=len(spellings))
    families: dict[Any, Counter[Label]] = {}
    for spelling, count in zip(spellings, counts, strict=True):
        if count:
            key = _class_key(spelling) if merge else spelling
            families.setdefault(key, Counter())[spelling] += count
    name_of = {one: family.most_common(1)[0][0] for family in families.values() for one in family}
    classes = in_order(list(set(name_of.values())))
    position = {name: at for at, name in enumerate(classes)}
    labels = np.array([position[name_of[s]] if s in name_of else -1 for s in spellings], np.int64)
    merged = [f"{one!r} as {name!r}" for one, name in name_of.items() if one != name]
    return classes, labels[codes], [f"Read the label {listing(merged)}."] if merged else []


def check_task(what: str, rows: int, classes: Sequence[Label], advice: str = "") -> None:
    """Refuse labels from which no classifier can be trained and scored."""
    found = f"{what} has {rows:,} labelled rows and {len(classes):,} classes"
    numbers = [as_number(name) for name in classes[:5000]]
    if sum(number is not None for number in numbers) > 0.9 * len(numbers):
        fractional = any(number and not number.is_integer() for number in numbers)
        if len(classes) > (10 if fractional else max(20, min(rows / 3, MAX_CLASSES))):
            raise UserError(
                f"{what} is continuous: {len(classes):,} different numbers in {rows:,} rows. "
                f"That is regression, and briskfit predicts classes. {advice}"
            )
    if rows < MIN_ROWS:
        raise UserError(f"{found}: too few rows to split. At least {MIN_ROWS} are needed.")
    if len(classes) < 2:
        raise UserError(f"{what} has only one class, {classes[0]!r}; two are needed. {advice}")
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{found}. The limit is {MAX_CLASSES:,} classes. {advice}")
    if len(classes) > 0.75 * rows:
        raise UserError(f"{found}: nearly every row is a class of its own. {advice}")


def match_classes(spellings: Sequence[Any], classes: list[Label]) -> np.ndarray:
    """The class of each spelling. One that the model does not have is appended to `classes`."""
    exact = {as_text(name): at for at, name in enumerate(classes)}
    loose = {_class_key(name): at for at, name in enumerate(classes)}
    found = {
        spelling: exact.get(as_text(spelling), loose.get(_class_key(spelling)))
        for spelling in dict.fromkeys(spellings)
    }
    # A class that these labels never spell may be there under another name.
    taken = set(found.values())
    absent = {at: _meaning(name) for at, name in enumerate(classes) if at not in taken}
    for spelling in [spelling for spelling, at in found.items() if at is None]:
        key, meaning = _class_key(spelling), _meaning(spelling)
        if key not in loose:
            alike = [at for at, one in absent.items() if one == meaning]
            if len(alike) == 1:
                loose[key] = alike[0]
                del absent[alike[0]]
            else:
                loose[key] = len(classes)
                classes.append(spelling)
        found[spelling] = loose[key]
    return np.array([found[spelling] for spelling in spellings], np.int64)


def check_shared(training: np.ndarray, test: np.ndarray, classes: Sequence[Label]) -> None:
    """Refuse a test part that no model of these training labels could get right."""
    if len(test) and not np.isin(test, training).any():
        tested, trained = ([classes[at] for at in np.unique(part)] for part in (test, training))
        raise UserError(
            f"The test rows share no class with the training rows: they have {listing(tested)}, "
            f"and the training rows have {listing(trained)}. Spell the labels alike in both."
        )
