"""Finding a file that a function rewrites unseen by Python, as from a C library or a thread.

This shows only on the disk, after a call. So it is looked for while the data is the user's own.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from types import CodeType, FunctionType, ModuleType
from typing import TypeVar

from bench._errors import SavingError
from bench._user_code.modules import is_users
from bench._user_code.writes import is_kept
from bench._workloads.rebinding import helpers_of, names_in

T = TypeVar("T")
_Stamp = tuple[int, int, int]

_MOST_ENTRIES, _MOST_VALUES, _MOST_PARTS, _LONGEST_PATH = 1000, 5000, 200, 1024
_HEAD_BYTES = 4096
# A file's time of change moves in ticks of up to 16 ms.
_TICK_S = 0.02


def refusing_rewrites(call: Callable[[], T], function: Callable[..., object], given: object) -> T:
    """Make the call. If a file changed meanwhile, a rest and a second call tell whose doing it is.

    A log only grows, a cache is written once, and another program also writes during the rest.
    """
    places = _places_named(function, given)
    before, start = _stamps(places), time.perf_counter()
    value = call()
    seconds, after = time.perf_counter() - start, _stamps(places)
    changed = [f for f, stamp in after.items() if stamp != before.get(f) and is_kept(f)]
    if not changed:
        return value
    time.sleep(max(seconds, _TICK_S))
    heads = {file: _head(file) for file in changed if _stamp(file) == after[file]}
    if heads:
        call()
    for file, head in heads.items():
        stamp = _stamp(file)
        if not stamp or stamp == after[file]:
            continue
        if stamp[0] <= after[file][0] or not _head(file).startswith(head):
            raise SavingError(file.name, "That file now holds what a call on your arguments saves")
    return value


def _places_named(function: Callable[..., object], given: object) -> set[Path]:
    """Take each text that the user's code can reach for a path, and add the folder it is in."""
    texts = _texts_in([given, getattr(function, "__self__", function), *helpers_of(function)])
    paths = {Path(os.path.expanduser(text)) for text in (".", *texts)}  # noqa: PTH111
    return {Path.cwd() / place for path in paths for place in (path, path.parent)}


def _texts_in(roots: list[object]) -> Iterator[str]:
    """Go breadth first, so that the limit cuts off what is furthest from the code."""
    values, seen = list(roots), set()
    for value in islice(values, _MOST_VALUES):
        if issubclass(type(value), str | Path):
            if len(str(value)) <= _LONGEST_PATH:
                yield str(value)
        elif id(value) not in seen and len(values) < _MOST_VALUES:
            seen.add(id(value))
            with suppress(Exception):  # A proxy may raise when it is looked into.
                values += islice(_parts_of(value), _MOST_PARTS)


def _parts_of(value: object) -> Iterator[object]:
    if isinstance(value, FunctionType):
        if not is_users(value.__code__.co_filename):
            return
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield from map(value.__globals__.get, names_in(value.__code__))
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The cell is empty.
                yield cell.cell_contents
    elif isinstance(value, CodeType):
        yield from value.co_consts
    elif isinstance(value, partial):
        yield from (value.args, value.keywords)
    elif isinstance(value, dict | list | tuple):
        yield from value.values() if isinstance(value, dict) else value
    elif not isinstance(value, ModuleType) or is_users(vars(value).get("__file__") or "<frozen"):
        yield from getattr(value, "__dict__", {}).values()


def _stamps(places: set[Path]) -> dict[Path, _Stamp]:
    files = set(places)
    for place in places:
        with suppress(OSError, ValueError), os.scandir(place) as entries:
            files |= {Path(entry) for entry in islice(entries, _MOST_ENTRIES)}
    return {file: stamp for file in files if (stamp := _stamp(file))}


def _stamp(file: Path) -> _Stamp | None:
    """Give its size first; none unless it is a regular file."""
    with suppress(OSError, ValueError):
        if S_ISREG((status := file.stat()).st_mode):
            return status.st_size, status.st_mtime_ns, status.st_ino
    return None


def _head(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(_HEAD_BYTES)
    return b""
