"""A tiled workload's reference, interpreted or compiled from the same source."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from types import FunctionType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bench._errors import UsageError
from bench._results.privacy import Redacted
from bench._workloads.problem import Arrays, Problem
from bench._workloads.rebinding import Rebinder


@dataclass(frozen=True)
class HostFunction:
    """It does a kernel's work on slices of its arrays, or the finishing step's on all of them."""

    call: Callable[..., object]
    takes_views: bool = False
    """Interpreted, NumPy's scalars wrap and are slow; a memoryview gives plain integers."""

    def bind(self, arrays: Iterable[NDArray[Any]], *numbers: int) -> Callable[[], object]:
        return partial(self.call, *(a.data if self.takes_views else a for a in arrays), *numbers)

    def on(self, problem: Problem, slices: Iterable[NDArray[Any]]) -> Callable[[], object]:
        return self.bind(slices, *problem.scalars, *problem.constants)


class Step(Protocol):
    def bind(self, arrays: Iterable[NDArray[Any]]) -> Callable[[], object]: ...


@dataclass(frozen=True)
class Reference:
    kernel: HostFunction
    finishing_step: Step | None = None

    def finish(self, problem: Problem, arrays: Arrays) -> Callable[[], object] | None:
        step = self.finishing_step
        return step.bind(arrays[array.name] for array in problem.arrays) if step else None

    def run(self, problem: Problem, arrays: Arrays) -> None:
        self.kernel.on(problem, problem.slices(arrays, problem.tiles))()
        if finish := self.finish(problem, arrays):
            finish()


def interpreted(function: Callable[..., object]) -> HostFunction:
    """It gets NumPy's arrays, unless it asks for a memoryview first."""
    plain = _plain(function)
    first = next(iter(getattr(plain, "__annotations__", {}).values()), None)
    return HostFunction(plain, first is memoryview or str(first).startswith("memoryview"))


@cache
def compiled(function: Callable[..., object], on_disk: bool) -> HostFunction:
    """Numba's cache on disk misses an edit to a helper in another file, so users' has none."""
    return HostFunction(_Compiler(on_disk).rebound(_plain(function)))


def compile_function(
    function: Callable[..., Any], on_disk: bool = True, **options: object
) -> Callable[..., Any]:
    import numba  # Slow to import, and not every command needs it.

    from bench._workloads.numba_cache import keep_on_disk

    if numba.config.DISABLE_JIT:
        raise UsageError("NUMBA_DISABLE_JIT is set, so no reference can be compiled; unset it")
    result: Callable[..., Any] = numba.njit(nogil=True, **options)(function)
    if on_disk:
        keep_on_disk(result)
    return result


@cache
def start_numba() -> None:
    """Its first call sets up its compiler, whichever function that is."""
    compile_function(_nothing)(np.zeros(1))


def why_numba_failed(error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    text = re.sub(r"type Module\(<module '(.*?)'.*>\)", r"\1", text)
    text = re.sub(r"(?<=Raised from ).*[\\/]", "", text)  # The folder is that of our cache.
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    cause = next((line for line in lines if not line.startswith("Failed in")), type(error).__name__)
    # Its first line then names no more than a function's address.
    if call := re.search(r"^ *>>> (?:npy_|array_)?(.*)", text, re.MULTILINE):
        cause = "it has no " + re.sub(r"Literal\[\w+\]\((.*?)\)", r"\1", call[1])
    place = re.search(r'File "(?:[^"]*[\\/])?([^"]*)", line (\d+)', text)
    at = f"{place[1]}:{place[2]}: " if place else ""
    return Redacted(type(error).__name__, f"{at}{cause}"[:300].rstrip("."))


def _nothing(array: NDArray[Any]) -> None:
    pass


def _plain(function: Callable[..., object]) -> Any:
    return getattr(function, "py_func", function)


class _Compiler(Rebinder):
    """It compiles copies, so that the interpreted function goes on calling interpreted helpers."""

    def __init__(self, on_disk: bool) -> None:
        super().__init__()
        self._on_disk = on_disk

    def wrap(self, copy: FunctionType) -> Any:
        return compile_function(copy, self._on_disk, **_declared_options(copy.__globals__))


def _declared_options(namespace: dict[str, Any]) -> dict[str, Any]:
    """Give what a reference's module declares, as a C programmer would in types and flags."""
    import numba

    declared = namespace.get("LOCAL_TYPES", {})
    return {
        "locals": {variable: getattr(numba, name) for variable, name in declared.items()},
        "fastmath": {"reassoc", "contract"} if namespace.get("SUMS_IN_ANY_ORDER") else False,
        "error_model": "numpy",  # A test for zero before each division would stop vectorising.
    }
