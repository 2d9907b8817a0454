"""Which modules are the user's, and a hash of each."""

import ast
import ctypes
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from bench._shipped import ROOT
from bench._text import decode

_PYTHON = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib")]
_NOT_THE_USERS = {*_PYTHON, Path(sys.base_prefix, "DLLs"), Path(__file__).resolve().parents[1]}
_NOT_THE_USERS.add(ROOT / "reference")


@cache
def is_users(file: str) -> bool:
    """Whether a file belongs neither to Python, nor to an installed library, nor to the suite."""
    if file.startswith("<frozen"):
        return False
    return not any(map(_holds_libraries, Path(file).resolve().parents))


@cache
def _holds_libraries(folder: Path) -> bool:
    is_site = folder.name in ("site-packages", "dist-packages")
    return is_site or folder in _NOT_THE_USERS or any(folder.glob("*.dist-info"))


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
    for value in [value for name in modules for value in vars(sys.modules[name]).values()]:
        file = value._name if isinstance(value, ctypes.CDLL) else None
        if file and Path(file).is_file() and is_users(str(file)):
            yield Path(file)


def _imports_in(text: str, package: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, ImportError):  # Its import will report that.
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{parent}.{alias.name}" for alias in node.names)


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
