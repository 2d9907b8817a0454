"""A workload's reference, interpreted or compiled from the same source."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._shipped import ROOT
from bench._workloads.problem import Arrays, Problem
from bench._workloads.sources import shipped


@dataclass(frozen=True)
class HostFunction:
    """Does a kernel's work on slices of its arrays, or the finishing step's on all of them."""

    call: Callable[..., object]
    takes_views: bool = False
    """Interpreted, NumPy's scalars wrap and are slow; a memoryview gives plain integers."""

    def bind(self, arrays: Iterable[NDArray[Any]], *numbers: int) -> Callable[[], object]:
        return partial(self.call, *(a.data if self.takes_views else a for a in arrays), *numbers)

    def on(self, problem: Problem, slices: Iterable[NDArray[Any]]) -> Callable[[], object]:
        return self.bind(slices, *problem.scalars, *problem.constants)


@dataclass(frozen=True)
class Reference:
    kernel: HostFunction
    finishing_step: HostFunction | None = None

    def finish(self, problem: Problem, arrays: Arrays) -> Callable[[], object] | None:
        step = self.finishing_step
        return step.bind(arrays[array.name] for array in problem.arrays) if step else None

    def run(self, problem: Problem, arrays: Arrays) -> None:
        self.kernel.on(problem, problem.slices(arrays, problem.tiles))()
        if finish := self.finish(problem, arrays):
            finish()


def interpreted(workload: str) -> Reference:
    return _reference_in(interpreted_module(workload), workload, takes_views=True)


def compiled(workload: str) -> Reference:
    return _reference_in(compiled_module(workload), workload, takes_views=False)


def _reference_in(module: ModuleType, workload: str, takes_views: bool) -> Reference:
    names = (name for name in (workload, "finish") if hasattr(module, name))
    return Reference(*(HostFunction(getattr(module, name), takes_views) for name in names))


@cache
def interpreted_module(workload: str) -> ModuleType:
    return _load(workload, "interpreted")


@cache
def compiled_module(workload: str) -> ModuleType:
    module = _load(workload, "compiled")
    options = numba_options(vars(module))
    for name, function in inspect.getmembers(module, inspect.isfunction):
        setattr(module, name, compile_function(function, **options))
    return module


def numba_options(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """What a reference's module declares, as a C programmer would in types and flags."""
    import numba  # Slow to import, and not every command needs it.

    declared = namespace.get("LOCAL_TYPES", {})
    return {
        "locals": {variable: getattr(numba, name) for variable, name in declared.items()},
        "fastmath": {"reassoc", "contract"} if namespace.get("SUMS_IN_ANY_ORDER") else False,
        "error_model": "numpy",  # A test for zero before each division would stop vectorising.
    }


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
    spec = importlib.util.spec_from_file_location(name, ROOT / shipped(workload)["reference"].path)
    assert spec is not None
    assert spec.loader is not None
    # Numba's cache finds a function's module by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
