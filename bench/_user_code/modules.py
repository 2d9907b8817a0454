"""Which modules are the user's, and a hash of each."""

import ast
import ctypes
import hashlib
import inspect
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from bench._shipped import ROOT
from bench._text import decode

_PYTHON = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib")]
_SUITE = Path(__file__).resolve().parents[1]
_NOT_THE_USERS = {*_PYTHON, Path(sys.base_prefix, "DLLs"), _SUITE, ROOT / "reference"}
_OPENED: list[set[str]] = []


@cache
def is_users(file: str) -> bool:
    """Tell whether a file belongs to none of Python, the installed libraries and the suite."""
    if file.startswith("<frozen"):
        return False
    path = Path(file).resolve()
    steps = zip(path.parents, (path, *path.parents), strict=False)
    return not any(_holds_only_libraries(at) or to.name in _installed_in(at) for at, to in steps)


def _holds_only_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or folder in _NOT_THE_USERS


@cache
def _installed_in(folder: Path) -> set[str]:
    """Name what `pip install --target` put in a folder, perhaps beside the user's own files."""
    if not any(folder.glob("*.dist-info")):
        return set()
    records = (one.read_text("RECORD") or "" for one in metadata.distributions(path=[str(folder)]))
    return {re.split("[/,]", line)[0] for record in records for line in record.splitlines()}


@contextmanager
def noting_libraries(libraries: set[str]) -> Iterator[None]:
    """Collect the files that the user's code opens with ctypes, whatever it keeps of them."""
    _watch_ctypes()
    _OPENED.append(libraries)
    try:
        yield
    finally:
        _OPENED.pop()


@cache
def _watch_ctypes() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "ctypes.dlopen" and _OPENED and arguments[0]:
            here = inspect.currentframe()
            above = here and here.f_back
            files = (each.f_code.co_filename for each, _ in traceback.walk_stack(above))
            # The suite loads drivers in the same way, so the nearest caller of either decides.
            caller = next((f for f in files if is_users(f) or _SUITE in Path(f).parents), "")
            if caller and is_users(caller):
                _OPENED[-1].add(str(Path(os.fsdecode(arguments[0])).absolute()))

    sys.addaudithook(note)


def loaded() -> dict[str, Path]:
    """Give the file of each of the user's modules in this process; a folder if it has none."""
    found = {}
    for name, module in list(sys.modules.items()):
        names = vars(module) if type(module) is ModuleType else {}
        place = names.get("__file__") or next(iter(names.get("__path__") or ()), "")
        if name != "__main__" and place and is_users(place) and Path(place).is_absolute():
            found[name] = Path(place)
    return found


def digests(known: dict[str, str]) -> dict[str, str]:
    """Add the modules that are loaded, those that they may import later, and their C libraries.

    Each is named as it is imported, never by its folder. One that is known is not read again.
    """
    modules = loaded()
    for library in _libraries_in(modules):
        if library.name not in known:
            known[library.name] = _digest(library.read_bytes())
    pending = list(modules.items())
    while pending:
        name, file = pending.pop()
        is_package = file.stem == "__init__"
        key = name.replace(".", "/") + (f"/{file.name}" if is_package else file.suffix)
        if key in known or not file.is_file():
            continue
        content = file.read_bytes()
        if file.suffix == ".py":
            text = decode(content)
            content = text.encode(errors="replace")
            for imported in _imports_in(text, name if is_package else name.rpartition(".")[0]):
                pending += _find(imported)
        known[key] = _digest(content)
    return known


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _libraries_in(modules: Iterable[str]) -> Iterator[Path]:
    """Yield the user's C libraries, even those that modules loaded before the suite's import."""
    values = [value for name in modules for value in vars(sys.modules[name]).values()]
    kept = [value._name for value in values if isinstance(value, ctypes.CDLL)]
    if _OPENED:
        kept += _OPENED[-1]
    for file in kept:
        if file and Path(file).is_file() and is_users(str(file)):
            yield Path(file)


@lru_cache(256)
def _imports_in(text: str, package: str) -> list[str]:
    names: list[str] = []
    with suppress(SyntaxError, ValueError, ImportError):  # Its import will report that.
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                names += (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                names += (f"{parent}.{alias.name}" for alias in node.names)
    return names


def _find(name: str) -> Iterator[tuple[str, Path]]:
    """Find a module and its packages without running any of them."""
    parts, folders = name.split("."), sys.path
    for count, part in enumerate(parts, 1):
        spec = PathFinder.find_spec(part, folders)
        if spec is None or (spec.origin and not is_users(spec.origin)):
            return
        if spec.origin:
            yield ".".join(parts[:count]), Path(spec.origin)
        folders = list(spec.submodule_search_locations or ())
