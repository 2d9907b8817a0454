"""Stopping a function that saves files, since it would be called on data of our making."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from bench._errors import SavingError


@dataclass
class _Watch:
    temporary: list[Path] = field(default_factory=list)
    refusal: SavingError | None = None


_WATCH: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def refusing_writes() -> Iterator[None]:
    """Raise before a file is replaced, and again afterwards in case the function caught that.

    Logs that are appended to, caches and temporary files pass. What C libraries open is not seen.
    """
    _listen()
    token = _WATCH.set(watch := _Watch())
    try:
        yield
    finally:
        _WATCH.reset(token)
        if watch.refusal:
            raise watch.refusal


@cache
def _listen() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.rename":  # Careful code saves by moving a temporary file into place.
            event, arguments = "open", (arguments[1], "w", os.O_WRONLY)
        if event not in ("open", "tempfile.mkstemp", "tempfile.mkdtemp"):
            return
        if not (watch := _WATCH.get()) or isinstance(arguments[0], int):
            return
        path = Path(os.fsdecode(arguments[0])).absolute()
        if event != "open":
            watch.temporary.append(path)
        elif _replaces(arguments[2]) and is_kept(path, watch.temporary):
            watch.refusal = SavingError(path.name, "Nothing was written to that file")
            raise watch.refusal

    sys.addaudithook(note)


def _replaces(flags: int) -> bool:
    return bool(flags & (os.O_WRONLY | os.O_RDWR)) and not flags & os.O_APPEND


def is_kept(path: Path, temporary: Sequence[Path] = ()) -> bool:
    """Libraries keep their caches in hidden folders, or where the system or a variable says."""
    if path.name == os.devnull or path.is_relative_to("/dev") or path.is_dir():
        return False
    # The user may be working in a hidden folder.
    folders = (each.name for each in path.parents if not Path.cwd().is_relative_to(each))
    if any(re.fullmatch(r"__pycache__|\.\w.*", name) for name in folders):
        return False
    named = (Path(text) for name, text in os.environ.items() if "CACHE" in name and text)
    return not any(map(path.is_relative_to, (*temporary, *named, platformdirs.user_cache_path())))
