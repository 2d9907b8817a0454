"""The device `c`: a workload's C, built for this CPU, with its own OpenMP threads."""

import ctypes
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from bench._backends import base, c_compiler, host
from bench._backends.base import Buffer, Launch
from bench._backends.device import Device, Driver
from bench._errors import CannotRunError, CompileError
from bench._workloads.problem import Problem
from bench._workloads.sources import Source, line_directive

# Python passes one pointer in half the time of four, and the compiler checks the call.
_ENTRY = """
#ifdef _OPENMP
#include <omp.h>
#endif
#include <stddef.h>
void bench_entry(const size_t *words) {{
#ifdef _OPENMP
    omp_set_num_threads(*(const int *)words[0]);
#endif
{place}    {name}({arguments});
}}
"""
_FINISH = re.compile(r"\bvoid\s+finish\s*\(")


def list_device() -> Device:
    lack = c_compiler.why_not()
    device = host.cpu_device(
        "c", "none" if lack else f"{c_compiler.name()} with OpenMP", _threads()
    )
    features = replace(device.features, why_not_at_all=lack and f"{lack}; {c_compiler.cure()}")
    return replace(device, driver=Driver(__name__), features=features)


def most_threads(device: Device) -> int:
    """A card's finishing step may use the whole CPU."""
    return device.info.compute_units if device.info.kind == "cpu" else _threads()


def _threads() -> int:
    return host.thread_count("OMP_NUM_THREADS")


class Team(ctypes.Structure):
    """The most threads that some functions may use. They read it at each call."""

    _fields_ = (("size", ctypes.c_int),)


@dataclass(frozen=True)
class Function:
    """It takes a pointer and a length for each array, and then numbers."""

    source: Source
    name: str
    options: Sequence[str]
    team: Team
    _built: dict[tuple[int, int], Callable[..., object]] = field(default_factory=dict)

    def bind(self, arrays: Iterable[NDArray[Any]], *numbers: int) -> Callable[[], object]:
        held = list(arrays)
        values = [*(word for a in held for word in (a.ctypes.data, a.size)), *numbers]
        words: Any = (ctypes.c_size_t * (1 + len(values)))(ctypes.addressof(self.team), *values)
        words.held = held, self.team
        return partial(self.build(len(held), len(numbers)), words)

    def build(self, arrays: int, numbers: int) -> Callable[..., object]:
        """A route may bind it again inside the clock, should a driver move its memory."""
        if (arrays, numbers) not in self._built:
            self._built[arrays, numbers] = self._load(arrays, numbers)
        return self._built[arrays, numbers]

    def _load(self, arrays: int, numbers: int) -> Callable[..., object]:
        casts = ["(void *)", ""] * arrays + [""] * numbers
        entry = _ENTRY.format(
            place=line_directive(1, "a call with a pointer and a length for each array"),
            name=self.name,
            arguments=", ".join(f"{cast}words[{n}]" for n, cast in enumerate(casts, 1)),
        )
        function = c_compiler.load(self.source.numbered + entry, self.options).bench_entry
        function.restype = None
        return function


def finishing_step(
    source: Source, options: Sequence[str], arrays: int, team: Team
) -> Function | None:
    """Give the file's own `finish`, if it has one that builds. The device `c` shows why not."""
    function = Function(source, "finish", options, team)
    with suppress(CannotRunError, CompileError):
        if _FINISH.search(source.text):
            function.build(arrays, 0)
            return function
    return None


class Backend(host.Backend):
    def compile(self, spec: base.KernelSpec) -> base.Kernel:
        if spec.on_host:
            return super().compile(spec)
        team = Team(self.device.info.compute_units)
        return Kernel(Function(spec.sources["c"], spec.function, spec.config.flags, team))


@dataclass(frozen=True)
class Kernel:
    function: Function

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        arrays = {array.name: array.view(buffers[array.name]) for array in problem.kernel_arrays}
        return host.HostLaunch(self.function.bind(problem.slices(arrays, tiles), *problem.scalars))
