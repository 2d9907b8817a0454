"""A user's reference, interpreted or compiled with the functions that it calls."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba

from bench._results.privacy import Redacted
from bench._workloads.reference import HostFunction, numba_options


def interpreted(function: Callable[..., object]) -> HostFunction:
    """It gets NumPy's arrays, unless it asks for a memoryview first."""
    plain = _plain(function)
    first = next(iter(getattr(plain, "__annotations__", {}).values()), None)
    return HostFunction(plain, takes_views=first in (memoryview, "memoryview"))


@cache
def compiled(function: Callable[..., object]) -> HostFunction:
    return HostFunction(_jitted(_plain(function), {}))


def why_numba_failed(error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    cause = next((line for line in lines if not line.startswith("Failed in")), type(error).__name__)
    place = re.search(r'File "(?:[^"]*[\\/])?([^"]*)", line (\d+)', text)
    at = f"{place[1]}:{place[2]}: " if place else ""
    return Redacted(type(error).__name__, f"{at}{cause}"[:300].rstrip("."))


def _plain(function: Callable[..., object]) -> Any:
    return getattr(function, "py_func", function)


def _jitted(function: FunctionType, done: dict[FunctionType, Any]) -> Any:
    """A copy, so that the interpreted one goes on calling interpreted helpers."""
    if function not in done:
        names = dict(function.__globals__)
        copy = FunctionType(
            function.__code__, names, None, function.__defaults__, function.__closure__
        )
        done[function] = numba.njit(nogil=True, **numba_options(names))(copy)
        for name in function.__code__.co_names:
            helper = names.get(name)
            if inspect.isfunction(helper) and not _is_known_to_numba(helper):
                names[name] = _jitted(helper, done)
    return done[function]


def _is_known_to_numba(function: FunctionType) -> bool:
    return (function.__module__ or "").partition(".")[0] in ("numpy", "numba", "random")
