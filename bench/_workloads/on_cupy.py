"""A user's NumPy function as it runs on CuPy's arrays."""

import builtins
import importlib
import sys
from collections.abc import Callable
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

from bench._workloads.rebinding import Rebinder

_TWINS = {"numpy": "cupy", "scipy": "cupyx.scipy"}
NEED_A_METHOD = {"convolve", "correlate"}
"""In more than one dimension, CuPy's functions of these names do not choose their own."""


class OnCupy:
    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        return self._copy(*args, **kwargs)

    @cached_property
    def _copy(self) -> Any:
        return _Binder().rebound(self._function)


class _Binder(Rebinder):
    def other(self, value: Any) -> Any:
        return _twin_of(value)

    def more_names(self) -> dict[str, Any]:
        """An import inside a function is bound too."""
        return {"__builtins__": vars(builtins) | {"__import__": self._import}}

    def _import(self, name: str, *others: Any) -> Any:
        module = builtins.__import__(name, *others)
        return self.rebound(module, frozenset(others[2] or ()) if others[2:] else frozenset())


class _Twin(ModuleType):
    """CuPy's module for one of NumPy's or SciPy's. What it lacks is the original's."""

    def __init__(self, original: ModuleType) -> None:
        super().__init__(original.__name__)
        self.__original = original

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__original, name)
        if isinstance(value, ModuleType):
            found = _twin_of(value)
        else:
            found = value if (twin := _twin_in(self.__name__, name)) is None else twin
        setattr(self, name, found)
        return found


def _twin_of(value: Any) -> Any:
    """A function that was imported by name is looked up in the public modules that it came from."""
    if isinstance(value, ModuleType):
        return _Twin(value) if value.__name__.partition(".")[0] in _TWINS else value
    name, home = getattr(value, "__name__", None), getattr(value, "__module__", None)
    if not (callable(value) and isinstance(name, str)):
        return value
    parts = home.split(".") if isinstance(home, str) else []
    homes = [".".join(parts[:count]) for count in range(len(parts), 0, -1)]
    for each in ["numpy", "scipy.special"] if isinstance(value, np.ufunc) else homes:
        is_there = getattr(sys.modules.get(each), name, None) is value
        if is_there and (twin := _twin_in(each, name)):
            return twin
    return value


def _twin_in(module: str, name: str) -> Any:
    twin = getattr(_module_for(module), name, None)
    needs_method = twin is not None and module.startswith("scipy.signal") and name in NEED_A_METHOD
    return partial(_with_method, twin) if needs_method else twin


def _with_method(twin: Any, in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
    """Choose as SciPy would for these shapes. Integers are summed directly, which is exact."""
    if method == "auto" and in1.ndim > 1:
        blanks = [np.broadcast_to(each.dtype.type(0), each.shape) for each in (in1, in2)]
        choose = importlib.import_module("scipy.signal").choose_conv_method
        method = choose(*blanks, mode) if np.result_type(*blanks).kind in "fc" else "direct"
    return twin(in1, in2, mode, method)


def _module_for(name: str) -> ModuleType | None:
    top, dot, rest = name.partition(".")
    try:
        return importlib.import_module(f"{_TWINS[top]}{dot}{rest}") if top in _TWINS else None
    except ImportError:
        return None
