"""A workload's reference, interpreted or compiled from the same source."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._workloads.problem import Arrays, Problem
from bench._workloads.sources import source_path


@dataclass(frozen=True)
class Reference:
    workload: str
    module: ModuleType
    interpreted: bool

    @property
    def function(self) -> Callable[..., object]:
        main: Callable[..., object] = getattr(self.module, self.workload)
        return main

    def kernel(self, problem: Problem, slices: Iterable[NDArray[Any]]) -> Callable[[], object]:
        return partial(bind_arrays(self.function, slices, self.interpreted), *problem.scalars)

    def finish(self, problem: Problem, arrays: Arrays) -> Callable[[], object] | None:
        if not hasattr(self.module, "finish"):
            return None
        return bind_arrays(
            self.module.finish, (arrays[a.name] for a in problem.arrays), self.interpreted
        )

    def run(self, problem: Problem, arrays: Arrays) -> None:
        self.kernel(problem, problem.slices(arrays, problem.tiles))()
        if finish := self.finish(problem, arrays):
            finish()


def bind_arrays(
    function: Callable[..., object], arrays: Iterable[NDArray[Any]], interpreted: bool
) -> Callable[[], object]:
    # Interpreted, NumPy's scalars wrap and are slow; a memoryview gives plain integers.
    return partial(function, *(array.data if interpreted else array for array in arrays))


@cache
def interpreted(workload: str) -> Reference:
    return Reference(workload, _load(workload, "interpreted"), interpreted=True)


@cache
def compiled(workload: str) -> Reference:
    import numba  # Slow to import, and not every command needs it.

    module = _load(workload, "compiled")
    declared = getattr(module, "LOCAL_TYPES", {})
    types = {variable: getattr(numba, name) for variable, name in declared.items()}
    for name, function in inspect.getmembers(module, inspect.isfunction):
        setattr(module, name, compile_function(function, locals=types))
    return Reference(workload, module, interpreted=False)


def compile_function(function: Callable[..., Any], **options: object) -> Callable[..., Any]:
    import numba

    result: Callable[..., Any]
    try:
        result = numba.njit(nogil=True, cache=True, **options)(function)
    except RuntimeError:  # No folder for the cache can be written.
        result = numba.njit(nogil=True, **options)(function)
    return result


@cache
def start_numba() -> None:
    """Its first call sets up its compiler, whichever function that is."""
    compile_function(_nothing)(np.zeros(1))


def _nothing(array: NDArray[Any]) -> None:
    pass


def _load(workload: str, semantics: str) -> ModuleType:
    name = f"_bench_{semantics}_{workload}"
    spec = importlib.util.spec_from_file_location(name, source_path("reference", workload))
    assert spec is not None
    assert spec.loader is not None
    # Numba's cache finds a function's module by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
