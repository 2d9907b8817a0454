"""A copy of a user's function and of its helpers, in which global names mean something else.

The user's own functions and modules are never changed.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from bench._user_code.modules import is_users

_LIBRARIES = {"numpy", "scipy", "numba", "cupy", "cupyx"}
_STANDARD = sys.stdlib_module_names - {"__main__"}


def _is_library(namespace: dict[str, Any]) -> bool:
    """Tell whether it is code that a compiler or a card knows by name, and that is not followed.

    A user's file may have such a name too, as code.py and signal.py do.
    """
    name, file = namespace.get("__name__") or "", namespace.get("__file__")
    top = name.partition(".")[0]
    return top in _LIBRARIES or (top in _STANDARD and not (file and is_users(file)))


def names_in(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that some code mentions, its inner functions' too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


class Rebinder:
    """Subclasses say what becomes of a function's copy, and of every other value."""

    def __init__(self) -> None:
        self.functions: dict[FunctionType, Any] = {}
        """What each function that was met has become. The first is the user's own."""

    def wrap(self, copy: FunctionType) -> Any:
        return copy

    def other(self, value: Any) -> Any:
        return value

    def more_names(self) -> dict[str, Any]:
        """Give further globals for every copy."""
        return {}

    def rebound(self, value: Any, mentioned: frozenset[str] = frozenset()) -> Any:
        if isinstance(value, MethodType) and inspect.isfunction(value.__func__):
            return MethodType(self.rebound(value.__func__), value.__self__)
        if isinstance(value, partial):
            return partial(self.rebound(value.func), *value.args, **value.keywords)
        # A decorator's wrapper takes the module's name from the function inside.
        if inspect.isfunction(value) and not _is_library(value.__globals__):
            return self.functions.get(value) or self._copy(value)
        if isinstance(value, ModuleType) and not _is_library(vars(value)):
            return self._module(value, mentioned)
        return self.other(value)

    def _copy(self, function: FunctionType) -> Any:
        """The copy is known before its names are filled in, so that helpers may call each other."""
        names, originals = function.__globals__ | self.more_names(), function.__closure__ or ()
        cells = tuple(CellType() for _ in originals)
        copy = FunctionType(function.__code__, names, function.__name__, None, cells)
        copy.__qualname__ = function.__qualname__
        copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        self.functions[function] = self.wrap(copy)
        mentioned = frozenset(names_in(function.__code__))
        for name in sorted(mentioned & function.__globals__.keys()):
            names[name] = self.rebound(names[name], mentioned)
        for cell, original in zip(cells, originals, strict=True):
            with suppress(ValueError):  # The cell is empty.
                cell.cell_contents = self.rebound(original.cell_contents, mentioned)
        return self.functions[function]

    def _module(self, module: ModuleType, mentioned: frozenset[str]) -> ModuleType:
        copy = ModuleType(module.__name__)
        vars(copy).update(vars(module))
        for name in sorted(mentioned):
            with suppress(Exception):  # Packages may import their parts only when asked.
                setattr(copy, name, self.rebound(getattr(module, name), mentioned - {name}))
        return copy


def helpers_of(function: Callable[..., object]) -> list[FunctionType]:
    """List the function and all that it may call, short of the libraries."""
    (rebinder := Rebinder()).rebound(function)
    return list(rebinder.functions)
