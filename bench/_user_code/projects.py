"""A user's folder of modules, imported under their own names and kept apart from any other's."""

import importlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from bench._user_code import modules
from bench._user_code.blame import blaming

_NEVER_HIDDEN = {"bench", "__main__", *sys.builtin_module_names}


class Project:
    """A context in which the process is as in a script of a file's folder, with no arguments.

    What the code does to the modules, the environment or the current folder stays with it.
    """

    def __init__(self, file: Path) -> None:
        folder = file.parent
        self._arguments, self._current = [str(file)], Path.cwd()
        self._variables: dict[str, str | None] = {}
        self._libraries: set[str] = set()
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
            with self._own_surroundings(), modules.noting_libraries(self._libraries):
                yield
        finally:
            self._modules, self._path = self._take_modules(), sys.path[:]
            sys.modules.update(others)
            sys.path[:], self._is_active = path, False

    @contextmanager
    def _own_surroundings(self) -> Iterator[None]:
        outside, arguments, current = dict(os.environ), sys.argv, Path.cwd()
        os.chdir(self._current)
        _set_variables(self._variables)
        sys.argv = self._arguments
        try:
            yield
        finally:
            changed = {name for name, _ in outside.items() ^ os.environ.items()}
            self._variables = {name: os.environ.get(name) for name in changed}
            _set_variables({name: outside.get(name) for name in changed})
            self._current, sys.argv = Path.cwd(), arguments
            os.chdir(current)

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


def _set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _top(name: str) -> str:
    return name.partition(".")[0]
