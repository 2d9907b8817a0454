"""Where a user's code comes from, in a form that can cross to a worker."""

import pickle
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bench._errors import UsageError
from bench._workloads.own.description import Workload

_NOT_THE_USERS = (Path(__file__).parents[2], *map(Path, sysconfig.get_paths().values()))


@dataclass(frozen=True)
class PythonFile:
    """As it was when it was read."""

    path: Path
    text: str


Origin = PythonFile | bytes
"""A description's file, or the description pickled."""


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    # A byte of another encoding can only be in a comment or a string.
    text = data.decode(
        "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
    )
    return text.replace("\r\n", "\n").replace("\r", "\n")


@cache
def description_in(origin: Origin) -> Workload:
    if isinstance(origin, bytes):
        workload: Workload = pickle.loads(origin)
        return workload
    found = {id(each): each for each in names_in(origin).values() if isinstance(each, Workload)}
    if len(found) != 1:
        raise UsageError(f"{origin.path} must hold one bench.Workload, and has {len(found)}")
    (workload,) = found.values()
    return workload


@cache
def names_in(file: PythonFile) -> dict[str, Any]:
    """Neighbours that it imports are then forgotten: another workload's may have their names."""
    folder, before = file.path.parent, set(sys.modules)
    module = sys.modules["_bench_own"] = type(sys)("_bench_own")  # Dataclasses look it up.
    module.__file__ = str(file.path)
    sys.path.insert(0, str(folder))
    try:
        with blaming():
            exec(compile(file.text, file.path, "exec"), vars(module))
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == folder:
                del sys.modules[name]
    return vars(module)


@contextmanager
def blaming(*passing: type[Exception]) -> Iterator[None]:
    """Turns an error in a user's code into one line, with its place."""
    known: tuple[type[Exception], ...] = (UsageError, MemoryError, *passing)
    try:
        yield
    except known:
        raise
    except SyntaxError as error:
        raise UsageError(f"{error.filename}:{error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _NOT_THE_USERS))]
        place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
        raise UsageError(f"{place}{type(error).__name__}: {error}") from error
