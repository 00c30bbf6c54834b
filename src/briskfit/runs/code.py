"""A digest of the code that trains, so that a changed model never gets a stale answer."""

import ast
import importlib
import inspect
import json
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# What turns data into weights and scores. The readers are covered by the digest of what they read.
_TRAINS = (
    *("models/*.py", "training/**/*.py", "scoring/*.py", "metrics.py", "scores.py"),
    *("data/augmentation.py", "data/batches.py", "data/module.py", "data/preprocessing.py"),
    *("data/shuffling.py", "data/splits.py", "data/pictures/pixels.py", "data/tables/features.py"),
    *("inference/ensemble.py", "inference/outputs.py"),
    *("data/pictures/features.py", "inference/pretrained.py", "data/stratify.py"),
)
_LIBRARIES = ("torch", "torchvision", "torchmetrics", "lightning", "timm")
_imported: dict[str, tuple[Path, bytes]] = {}  # the user's modules, as this process met them


def digest(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def code_digest(named: Iterable[Any]) -> str:
    """A digest of our code that trains, of the classes and functions that a config names, and of
    every file of the user's that those import. Comments and layout do not count."""
    sources: dict[str, str] = {}
    for thing in named:
        _collect(thing, sources, is_named=True)
    return digest(_own_code(), sources)


def forget_edited_modules() -> None:
    """In a notebook, Python would go on with a module as it was before its file was edited."""
    if any(not path.exists() or path.read_bytes() != was for path, was in _imported.values()):
        for name, (path, _) in _imported.items():
            sys.modules.pop(name, None)
            with suppress(OSError):  # it is trusted for a second, if the size stayed the same
                Path(cache_from_source(str(path))).unlink()
        _imported.clear()
        importlib.invalidate_caches()


@cache
def _own_code() -> str:
    paths = sorted(path for pattern in _TRAINS for path in _PACKAGE.glob(pattern))
    versions = [metadata.version(name) for name in _LIBRARIES]
    return digest([_meaning(ast.parse(path.read_bytes())) for path in paths], versions)


def _meaning(node: Any) -> Any:
    """A syntax tree as plain values, without its docstrings."""
    if isinstance(node, list):
        return [_meaning(one) for one in node if not _is_docstring(one)]
    if isinstance(node, ast.AST):
        return [type(node).__name__, *[_meaning(getattr(node, name)) for name in node._fields]]
    return node


def _is_docstring(node: Any) -> bool:
    return type(node) is ast.Expr and type(node.value) is ast.Constant


def _collect(thing: Any, sources: dict[str, str], is_named: bool = False) -> None:
    """Add the module that defines `thing`, and the user's own modules that it draws on."""
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    module = sys.modules.get(name) if isinstance(name, str) else None
    if module is None or module.__name__.partition(".")[0] in ("briskfit", "builtins", *_LIBRARIES):
        return
    file = getattr(module, "__file__", None)
    if module.__name__ == "__main__" or (is_named and not file):
        _collect_definition(thing, module, sources)
    elif file and is_named and _is_installed(file):
        sources[module.__name__] = sha256(Path(file).read_bytes()).hexdigest()
    else:
        _collect_module(module.__name__, sources)


def _collect_module(name: str, sources: dict[str, str]) -> None:
    if name in sources or name.partition(".")[0] in ("", "briskfit", "__main__"):
        return
    file = _find(name)[0]
    if file and _is_installed(file):
        return
    _collect_module(name.rpartition(".")[0], sources)
    if not file or not file.endswith(".py") or name in sources:
        return
    path = Path(file)
    _imported[name] = path, path.read_bytes()
    try:
        tree = ast.parse(_imported[name][1])
    except SyntaxError:  # so it cannot have been imported
        return
    sources[name] = digest(_meaning(tree))
    for imported in _imports(tree, name if path.stem == "__init__" else name.rpartition(".")[0]):
        _collect_module(imported, sources)
    for value in list(vars(sys.modules[name]).values()) if name in sys.modules else ():
        if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
            _collect(value, sources)


def _find(name: str) -> tuple[str | None, list[str]]:
    """A module's file and the folders of its submodules, without importing it."""
    if module := sys.modules.get(name):
        return getattr(module, "__file__", None), list(getattr(module, "__path__", ()))
    parent, _, last = name.rpartition(".")
    spec = PathFinder.find_spec(last, _find(parent)[1] if parent else None)
    return (spec.origin, list(spec.submodule_search_locations or ())) if spec else (None, [])


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """The names that may be modules, also where a function imports them once it is called."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level) if level <= len(package.split(".")):
                with suppress(ImportError):
                    base = resolve_name("." * level + (module or ""), package).rstrip(".")
                    yield from (base, *(f"{base}.{alias.name}" for alias in names))
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name


def _is_installed(file: str) -> bool:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages())
    return file.startswith(folders) or "site-packages" in Path(file).parts


def _collect_definition(thing: Any, module: ModuleType, sources: dict[str, str]) -> None:
    """A notebook has no file, and a script's holds much else: take the compiled code."""
    key = f"{module.__name__}.{getattr(thing, '__qualname__', '')}"
    if key in sources:
        return
    sources[key] = ""
    members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
    parts: list[Any] = []
    for name, member in members:
        function = getattr(member, "__func__", member)
        if not inspect.isfunction(function):
            parts += [] if name.startswith("__") else [_constant(member)]
            continue
        parts += [_constant(function.__defaults__), _constant(function.__kwdefaults__)]
        for code in _within(function.__code__):
            used = [function.__globals__.get(word) for word in code.co_names]
            parts += [
                code.co_code.hex(),
                code.co_names,
                [*map(_constant, (*code.co_consts, *used))],
            ]
            for value in used:
                _collect(value, sources)
    for base in getattr(thing, "__bases__", ()):
        _collect(base, sources)
    sources[key] = digest(parts)


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _constant(value: Any) -> Any:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [_constant(part) for part in value]
    return repr(value) if isinstance(value, int | float | str) else None
