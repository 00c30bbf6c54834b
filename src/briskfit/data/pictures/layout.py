"""What the names of folders say: which are parts, such as train and test, and which are classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from briskfit.data.labels import folded
from briskfit.data.pictures.folders import Folder

UNLABELLED = "unlabelled"
_PARTS = {
    **dict.fromkeys(("unlabelled", "unlabeled", "predict", "prediction", "inference"), UNLABELLED),
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_FILLERS = r"(data)?sets?|data|images?|imgs?|pictures?|photos?|files?|split|labels?|all|to|v"
_WORD = re.compile(rf"({'|'.join(_PARTS)})(?:{_FILLERS})?")
_ALSO_CLASSES = ("train", "training", "valid", "dev")  # beside bus, or invalid


class Place(NamedTuple):
    part: str | None
    names: Folder  # of the folders on the way that are no parts


def part_named(name: str) -> str | None:
    """train, val or test, also from names such as training_set, seg_test and TestImages."""
    return _read(name)[0]


def _read(name: str) -> tuple[str | None, str]:
    """The part that a name tells of, and what else it says."""
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    parts = [_PARTS[found[1]] for word in words if (found := _WORD.fullmatch(word))]
    rest = [word for word in words if not (_WORD.fullmatch(word) or re.fullmatch(_FILLERS, word))]
    return UNLABELLED if UNLABELLED in parts else next(iter(parts), None), "_".join(rest)


def says_nothing(name: str) -> bool:
    """Whether a folder of this name only holds the pictures, as loaders for classes need one."""
    return name.lower() == "unknown" or bool(re.fullmatch(_FILLERS, name.lower()))


def places(folders: Collection[Folder], only_nested: bool = False) -> dict[Folder, Place]:
    """Where each folder of pictures belongs. With `only_nested`, a part must hold folders."""
    found: dict[Folder, Place] = {}
    holds_classes = False

    def descend(below: Iterable[Folder], depth: int, place: Place) -> None:
        nonlocal holds_classes
        children: dict[str, list[Folder]] = {}
        for folder in below:
            if len(folder) == depth or place.part == UNLABELLED:
                found[folder] = place
            else:
                children.setdefault(folder[depth], []).append(folder)
        nested = {name for name, inner in children.items() if max(map(len, inner)) > depth + 1}
        parts = _parts_among(children, nested)
        parts = {name: one for name, one in parts.items() if name in nested or not only_nested}
        if place.part in ("val", "test") and len(children) == 1:  # a wrapper, whatever its name
            parts = dict.fromkeys(parts, Place(place.part, ()))
        trains = {name for name, one in parts.items() if one.part == "train"}
        holds_classes |= bool(trains & nested)
        for name, inner in children.items():
            own = Place(UNLABELLED if trains else place.part, (unicodedata.normalize("NFC", name),))
            part, names = parts.get(name, own)
            descend(inner, depth + 1, Place(part, place.names + names))

    descend(folders, 0, Place(None, ()))
    if holds_classes:  # then what lies outside every part is something else
        found = {key: Place(one.part or UNLABELLED, one.names) for key, one in found.items()}
    return _unwrapped(found)


def _parts_among(siblings: Collection[str], nested: set[str]) -> dict[str, Place]:
    named = {name: read for name in siblings if (read := _read(name))[0]}
    # A name that says more is a part if the same is said of another part, unlike test_tube.
    kinds = Counter(rest for _, rest in set(named.values()))
    parts = {name for name, (_, rest) in named.items() if not rest or kinds[rest] > 1}
    trains = {rest for name, (part, rest) in named.items() if part == "train" and name in nested}
    if len(trains) == 1 or len(siblings) == 1:
        parts |= nested & named.keys()

    others = len(siblings) - len(parts)
    has_test = any(named[name][0] != "train" for name in parts)
    has_train = any(named[name][0] == "train" for name in parts)
    if others > (has_test and has_train) and not trains:
        parts -= {name for name in parts - nested if name.lower() in _ALSO_CLASSES}
    # In cats_train, cats_test, dogs_train and dogs_test, the rest of the name is the class.
    names_classes = len({named[name][1] for name in parts - nested} - {""}) > 1
    return {name: Place(named[name][0], named[name][1:] * names_classes) for name in parts}


def _unwrapped(found: dict[Folder, Place]) -> dict[Folder, Place]:
    """Unpacking an archive may leave a folder whose only content is the real one."""
    training = [one.names for one in found.values() if one.part in (None, "train") and one.names]
    if len({names[0] for names in training}) != 1 or max(map(len, training)) == 1:
        return found
    wrapper = training[0][:1]
    return _unwrapped(
        {key: Place(part, names[names[:1] == wrapper :]) for key, (part, names) in found.items()}
    )


def name_at(names: Folder, level: int) -> str | None:
    """Levels count from 1 at the top, or from -1 at the bottom. A short branch gives its last."""
    if not names:
        return None
    return names[min(level, len(names)) - 1] if level > 0 else names[max(level, -len(names))]


def level_of(classes: Iterable[object], branches: Collection[Folder], usual: int) -> int:
    """The level at which the most branches name one of `classes`."""
    known = set(map(folded, classes))
    levels = [usual, *range(1, max(map(len, branches), default=0) + 1), -1]
    return max(levels, key=lambda at: sum(folded(name_at(one, at)) in known for one in branches))
