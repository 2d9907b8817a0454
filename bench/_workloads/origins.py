"""Where a workload's code comes from, in a form that can cross to a worker."""

import pickle
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from bench import _limits
from bench._errors import UsageError
from bench._text import decode
from bench._user_code import modules
from bench._user_code.projects import Project
from bench._workloads.description import Workload
from bench._workloads.registry import WORKLOADS


@dataclass(frozen=True)
class PythonFile:
    """The text is the file's when it was read."""

    path: Path
    text: str


@dataclass(frozen=True)
class Origin:
    """Each loading has its own, so that a second run in one process sees edited modules."""

    description: PythonFile | bytes | str
    """A file, a pickle, or the name of a shipped workload."""
    asked: tuple[str, str, bool] | None = None
    """For a file of any code: the workload's name, the function's, and whether it needs `make`."""
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def is_shipped(self) -> bool:
        return isinstance(self.description, str)


def read_text(path: Path) -> str:
    try:
        return decode(_limits.read_at_most(path, _limits.SOURCE_BYTES))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


@cache
def description_in(origin: Origin) -> Workload:
    if isinstance(file := origin.description, str):
        return WORKLOADS[file]
    if isinstance(file, bytes):
        workload: Workload = pickle.loads(file)
        return workload
    names = names_in(origin, file)
    if origin.asked:
        return _about_function(file, names, *origin.asked)
    found = {id(each): each for each in names.values() if isinstance(each, Workload)}
    if len(found) != 1:
        raise UsageError(f"{file.path} must hold one bench.Workload, and has {len(found)}")
    (workload,) = found.values()
    return workload


def _about_function(
    file: PythonFile, names: dict[str, Any], name: str, function: str, needs_make: bool
) -> Workload:
    first, *attributes = function.split(".")
    found: Any = reduce(lambda owner, key: getattr(owner, key, None), attributes, names.get(first))
    if not callable(found):
        raise UsageError(f"{file.path} has no function named {function}")
    if needs_make and not callable(names.get("make")):
        raise UsageError(
            f"give {function}'s arguments as .npy files and numbers, "
            f"or write make(rng, n) in {file.path.name}"
        )
    args = names["make"] if needs_make else ()
    return Workload(name=name, reference=found, args=args, peers=names.get("peers", {}), auto=True)


@cache
def names_in(origin: Origin, file: PythonFile) -> dict[str, Any]:
    if origin.is_shipped:
        # Numba's cache finds a function's module by name.
        module = ModuleType(f"_bench_reference_{file.path.stem}")
        sys.modules[module.__name__] = module
        exec(compile(file.text, file.path, "exec"), vars(module))
        return vars(module)
    project = _project(origin) or Project(file.path)
    return vars(project.load(file.path, file.text))


def with_modules(origin: Origin) -> AbstractContextManager[object]:
    project = _project(origin)
    return project.active() if project else nullcontext()


def module_hashes(origin: Origin) -> dict[str, str]:
    with with_modules(origin):
        return modules.digests(_hashed(origin))


@cache
def _project(origin: Origin) -> Project | None:
    file = origin.description
    return Project(file.path) if isinstance(file, PythonFile) else None


@cache
def _hashed(origin: Origin) -> dict[str, str]:
    return {}
