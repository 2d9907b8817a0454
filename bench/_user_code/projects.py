"""A user's folder of modules, imported under their own names and kept apart from any other's."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from bench._user_code import modules
from bench._user_code.blame import blaming

_NEVER_HIDDEN = {"bench", "__main__", *sys.builtin_module_names}


class Project:
    """While it is active, `sys.path` and `sys.modules` are as in a script of that folder."""

    def __init__(self, folder: Path) -> None:
        self._path = [str(folder), *sys.path]
        self._names = {path.stem for path in folder.glob("*.py")}
        self._names |= {path.parent.name for path in folder.glob("*/__init__.py")}
        self._folder = folder
        self._modules: dict[str, ModuleType] = {}
        self._is_active = False

    @contextmanager
    def active(self) -> Iterator[None]:
        if self._is_active:
            yield
            return
        others, path = self._take_modules(), sys.path[:]
        sys.modules.update(self._modules)
        sys.path[:], self._is_active = self._path, True
        try:
            yield
        finally:
            self._modules, self._path = self._take_modules(), sys.path[:]
            sys.modules.update(others)
            sys.path[:], self._is_active = path, False

    def load(self, file: Path, text: str) -> ModuleType:
        """Import a file with this text, as a part of its package if it has one."""
        root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        parts = file.relative_to(root).with_suffix("").parts
        is_plain = parts[0] not in _NEVER_HIDDEN and not any("." in part for part in parts)
        name = ".".join(parts) if is_plain else "_workload"
        with self.active(), blaming():
            importlib.invalidate_caches()
            sys.path += [str(each) for each in (file.parent, root) if str(each) not in sys.path]
            if package := name.rpartition(".")[0]:
                importlib.import_module(package)
            if modules.loaded().get(name) != file:
                spec = spec_from_file_location(name, file)
                assert spec is not None
                module = sys.modules[name] = module_from_spec(spec)
                exec(compile(text, file, "exec"), vars(module))
            return sys.modules[name]

    def _take_modules(self) -> dict[str, ModuleType]:
        """Take out every module whose name could mean another file in another folder."""
        users = modules.loaded()
        # Compiled code may refuse a second import, so such a package from elsewhere is shared.
        shared = {
            _top(name)
            for name, file in users.items()
            if file.name.endswith(tuple(EXTENSION_SUFFIXES))
            and not file.is_relative_to(self._folder)
        }
        tops = (self._names | (set(map(_top, users)) - shared)) - _NEVER_HIDDEN
        return {name: sys.modules.pop(name) for name in list(sys.modules) if _top(name) in tops}


def _top(name: str) -> str:
    return name.partition(".")[0]
