"""Take paths and column names as they were typed, whatever Hydra's grammar makes of them."""

import re
from typing import NamedTuple

from briskfit.errors import UserError, did_you_mean
from briskfit.settings.data import AS_TYPED, LISTS

_AS_TYPED = {"out", "runs_dir", "model.weights", *(f"data.{key}" for key in AS_TYPED)}
_LISTS = {f"data.{key}" for key in LISTS}
_KINDS, _HEX = "data.kinds.", "__hex_"
_QUOTED = r"'[^']*'|\"[^\"]*\""


class Override(NamedTuple):
    prefix: str  # +, ++ or ~
    key: str
    value: str | None


def split(override: str) -> Override:
    key, equals, value = override.partition("=")
    bare = key.lstrip("+~")
    return Override(key.removesuffix(bare), bare, value if equals else None)


def quoted(text: str) -> str:
    """`text` as a Hydra value that nothing is interpolated into."""
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return "'" + re.sub(r"(\\*)('|\Z)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), text) + "'"


def unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(_QUOTED, value) else value


def protect(override: str, sweep: bool = False) -> str:
    """Quote what the user typed. Only in a sweep does a comma split it."""
    prefix, key, value = split(override)
    if value is None and prefix != "~":
        examples = (
            "data=mnist",
            "data=iris",
            "experiment=iris_bp",
            "experiment=mnist_mlp",
            "epochs=5",
        )
        raise UserError(
            f"{override}: a setting is written key=value. "
            + (did_you_mean(override, examples) or "For a file, use data=table data.path=FILE.")
        )
    if key.endswith("._target_") and not prefix:
        return f"++{override}"
    if key.startswith(_KINDS) and prefix != "~":
        column = key.removeprefix(_KINDS)
        if not (column.isascii() and column.isidentifier()):  # Hydra's keys take few characters
            column = _HEX + column.encode().hex()
        return f"++{_KINDS}{column}={value}"
    if key not in _AS_TYPED | _LISTS or value is None or prefix == "~":
        return override
    parts = [value]
    if sweep:
        brackets = r"|\[[^\]]*\]" if key in _LISTS else ""
        parts = re.findall(rf"(?:^|,)((?:{_QUOTED}{brackets})(?=,|$)|[^,]*)", value)
    words = ("null", "[]", *(("true", "false") if key == "model.weights" else ()))
    values = (part if part in words else quoted(unquoted(part)) for part in parts)
    return f"{prefix}{key}={','.join(values)}"


def column_name(key: str) -> str:
    """The column that a key of `data.kinds` stands for, once `protect` has spelled it."""
    return bytes.fromhex(key.removeprefix(_HEX)).decode() if key.startswith(_HEX) else key
