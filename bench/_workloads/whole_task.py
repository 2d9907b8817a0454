"""A workload without tiles: arguments, and a function that defines the answer."""

import inspect
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import log
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bench._errors import UsageError
from bench._results.model import Value
from bench._units import format_size, listed
from bench._user_code import pickling
from bench._workloads.arguments import Call, Flattener, rebuild
from bench._workloads.parameters import as_tuple
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.reference import HostFunction, Reference
from bench._workloads.rounding import nudged, tolerance_for
from bench._workloads.task import SEED, Files, Task
from bench._workloads.variants import HostCall, Variant

# The default sizes stop before the reference would take longer than this.
_LONGEST_USUAL_S = 2.0
# The arguments, their copy, the expected answer, a route's arrays and a device's, with some spare.
_COPIES = 8
_FIRST_N, _MOST_REFUSED_N = 16, 4096
# Twice the n takes at most so many times longer, unless the last time was noise.
_MOST_SLOWING = 8


@dataclass(frozen=True)
class _Arguments:
    skeleton: bytes
    arrays: Mapping[str, NDArray[Any]]
    others: tuple[str, ...]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


@dataclass(frozen=True)
class _Answer:
    skeleton: Any
    returned: Arrays
    arguments: Arrays
    """The arguments after the call."""
    updated: frozenset[str]
    seconds: float

    @property
    def arrays(self) -> Arrays:
        return {**self.arguments, **self.returned}


class WholeTask(Task):
    """Only a call of the reference tells a problem's shapes, so each is made once and kept."""

    is_tiled = False

    def __init__(self, files: Files, args: Any) -> None:
        super().__init__(files)
        self._args, self._has_run = args, False
        self._problems: dict[int | None, Problem] = {}
        self._seconds: dict[int, float] = {}
        self._others: dict[str, None] = {}

    def configured(self, values: Mapping[str, Value], file: Any = None) -> Self:
        return self  # It has no parameters, and reads no file.

    def _reference_variant(self) -> Variant:
        return HostCall(self.functions[0])

    @property
    def notes(self) -> list[str]:
        if not self._others:
            return []
        return [f"Arrays inside {listed(self._others)} were neither counted nor sent to a device."]

    def reference(self, interpreted: bool) -> Reference:
        return Reference(HostFunction(self.functions[0]))

    def describe(self, size: int) -> Problem:
        return min(self._problems.values(), key=lambda p: abs(log(p.size / max(1, size))))

    def reference_s(self, size: int) -> float:
        return self._seconds[self.describe(size).size]

    def own_sizes(self, named: Sequence[int], usual: Sequence[int], free_memory: int) -> list[int]:
        """Real kernels have rules about sizes, so only what `make` returned is ever run."""
        with self.running():
            if callable(self._args) and self.description.n is None:
                most = free_memory // _COPIES
                problems = list(self._problems_near(named or usual, bool(named), most))
            elif named:
                raise UsageError("sizes need a function as args, and cannot be given with n")
            else:
                wanted = [None] if self.description.n is None else as_tuple(self.description.n)
                problems = [self._problem(n) for n in wanted]
        for problem in problems:
            if (first := self.describe(problem.size)).n != problem.n:
                raise UsageError(
                    f"n={first.n} and n={problem.n} both give {format_size(problem.size)}, "
                    "and cases are told apart by their size; ask about each in a call of its own"
                )
        if not any(array.length for problem in problems for array in problem.answers):
            raise self._nothing_to_check()
        return [problem.size for problem in problems]

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        """Write the inputs, and the reference's answer too."""
        arguments = self._arguments(problem.n or None)
        answer = self._answer(arguments)
        after = {a.expected_name: answer.arguments[a.name] for a in problem.inputs if a.updated}
        for name, value in {**arguments.arrays, **answer.returned, **after}.items():
            if name not in arrays or arrays[name].size != value.size:
                raise UsageError(
                    f"{name} had another shape when {self.workload} was called again; "
                    "take all random numbers from rng, and keep no state between calls"
                )
            arrays[name].reshape(value.shape)[...] = value

    def _problems_near(
        self, targets: Sequence[int], are_named: bool, most: int
    ) -> Iterator[Problem]:
        """Double n until each target is nearest. The input may grow as n, or as a power of it.

        The reference's time may grow faster still, so it is timed at every step.
        """
        left, before, before_s, n = sorted(targets), 0, 0.0, _FIRST_N
        while left:
            nbytes, seconds = self._cost_at(n, is_timed=not are_named)
            growth = max(1, nbytes / before if before else 2)
            if growth == 1 and n > _MOST_REFUSED_N:
                raise UsageError("the arguments do not grow with n; give the values of n to try")
            reach, is_large = nbytes * growth**0.5, nbytes * growth > most
            if are_named and is_large and reach < left[-1]:
                limit = f"{format_size(left[-1])} of input needs more memory than is free"
                raise UsageError(f"{limit}; choose smaller sizes")
            slowing = max(growth, min(seconds / before_s, _MOST_SLOWING) if before_s else 0)
            is_last = not are_named and (is_large or seconds * slowing > _LONGEST_USUAL_S)
            if reach >= left[0] or is_last:
                yield self._problem(n)
                left = [target for target in left if target > reach and not is_last]
            before, before_s, n = nbytes, seconds, 2 * n

    def _cost_at(self, n: int, is_timed: bool) -> tuple[int, float]:
        """Give bytes and seconds; none where `make` refuses a small n, as it may for a window."""
        try:
            arguments = self._arguments(n)
            if arguments.nbytes and not is_timed:
                return arguments.nbytes, 0.0
            answer = self._answer(arguments)
            if not self._has_run:  # A first call may compile, or import.
                self._has_run, answer = True, self._answer(arguments)
        except Exception:
            if n > _MOST_REFUSED_N or self._has_run or self._problems:
                raise
            return 0, 0.0
        return arguments.nbytes or sum(a.nbytes for a in answer.returned.values()), answer.seconds

    def _arguments(self, n: int | None) -> _Arguments:
        given = self._args if n is None else self._args(np.random.default_rng([SEED, n]), n)
        given = (given,) if isinstance(given, np.ndarray) else given
        if not isinstance(given, tuple | list | dict):
            raise UsageError(f"make must return a tuple or a dict, not {type(given).__name__}")
        positional, keywords = ((), given) if isinstance(given, dict) else (given, {})
        flattener, names = Flattener(), _parameter_names(self.functions[0], len(positional))
        skeleton = (
            tuple(map(flattener.flatten, positional, names)),
            {key: flattener.flatten(value, key) for key, value in keywords.items()},
        )
        try:
            return _Arguments(pickling.dumps(skeleton), flattener.arrays, (*flattener.others,))
        except Exception as error:
            raise UsageError(f"an argument cannot go to a worker process: {error}") from error

    def _answer(self, arguments: _Arguments) -> _Answer:
        copies = {name: np.array(array, order="C") for name, array in arguments.arrays.items()}
        positional, keywords = rebuild(pickle.loads(arguments.skeleton), lambda s: copies[s.name])
        start = perf_counter()
        value = self.functions[0](*positional, **keywords)
        seconds = perf_counter() - start
        updated = {name: a for name, a in copies.items() if _differ(a, arguments.arrays[name])}
        # An argument that is changed and returned is one answer, and crosses a link once.
        scratch = self.description.scratch
        flattener = Flattener({n: a for n, a in updated.items() if _argument_of(n) not in scratch})
        skeleton = flattener.flatten(value, "the answer", with_numbers=True)
        for name in flattener.others:
            raise UsageError(f"{name} is neither an array nor a number, so it cannot be checked")
        return _Answer(skeleton, flattener.arrays, copies, frozenset(updated), seconds)

    def _problem(self, n: int | None) -> Problem:
        if n not in self._problems:
            self._problems[n] = self._described(n, self._arguments(n))
        return self._problems[n]

    def _described(self, n: int | None, arguments: _Arguments) -> Problem:
        answer, given = self._answer(arguments), self.description
        inputs = [
            self._input(name, a, name in answer.updated) for name, a in arguments.arrays.items()
        ]
        outputs = [_whole(name, "output", array) for name, array in answer.returned.items()]
        self._refuse_unknown_names(inputs)
        if not (size := arguments.nbytes or sum(array.nbytes for array in outputs)):
            raise self._nothing_to_check()
        moved = {} if given.tolerance else self._moved_by_rounding(arguments, answer.arrays)

        def with_tolerance(array: Array) -> Array:
            if not array.comes_back:
                return array
            found = given.tolerance or tolerance_for(
                answer.arrays[array.name], moved.get(array.name), [*arguments.arrays.values()]
            )
            return replace(array, tolerance=(found[0], found[1]))

        self._seconds[size] = answer.seconds
        self._others |= dict.fromkeys(arguments.others)
        flops = given.flops() if callable(given.flops) else given.flops
        return Problem(
            size,
            tuple(map(with_tolerance, (*inputs, *outputs))),
            flops=max(0, round(flops)) * (inputs or outputs)[0].length,
            call=Call(arguments.skeleton, pickling.dumps(answer.skeleton)),
            n=n or 0,
        )

    def _nothing_to_check(self) -> UsageError:
        return UsageError(
            f"{self.workload} returns no element or number and changes no argument, "
            "so there is nothing to check"
        )

    def _input(self, name: str, array: NDArray[Any], is_changed: bool) -> Array:
        argument, given = _argument_of(name), self.description
        scratch, resident = argument in given.scratch, argument in given.resident
        if resident and (is_changed or scratch):
            raise UsageError(f"{argument} is changed by a call, so it cannot be resident")
        updated = is_changed and not scratch
        return replace(
            _whole(name, "input", array), updated=updated, scratch=scratch, resident=resident
        )

    def _refuse_unknown_names(self, inputs: Sequence[Array]) -> None:
        known = dict.fromkeys(_argument_of(array.name) for array in inputs)
        for field in ("resident", "scratch"):
            for name in set(getattr(self.description, field)) - {*known}:
                raise UsageError(
                    f"{field} names {name!r}; the arrays are {listed(known) or 'none'}"
                )

    def _moved_by_rounding(self, arguments: _Arguments, answer: Arrays) -> Arrays:
        """Give the answer again with other rounding errors, if the reference allows that.

        Narrow arguments are widened. Doubles are nudged up and then down: the mean of those two
        answers has lost the nudge, and kept their rounding.
        """

        def answer_to(change: Callable[[NDArray[Any]], NDArray[Any]]) -> Arrays | None:
            changed = {name: change(array) for name, array in arguments.arrays.items()}
            if all(changed[name] is array for name, array in arguments.arrays.items()):
                return None
            return self._answer(replace(arguments, arrays=changed)).arrays

        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            if precise := answer_to(_widened):
                return precise
            if (up := answer_to(nudged)) and (down := answer_to(partial(nudged, sign=-1))):
                reals = (name for name, array in answer.items() if array.dtype.kind in "fc")
                return {name: (up[name] + down[name]) / 2 for name in reals}
        return {}


def _whole(name: str, role: Any, array: NDArray[Any]) -> Array:
    return Array(name, role, array.dtype, array.size, shared=True)


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    is_real = array.dtype.kind in "fc"
    return array.astype(np.promote_types(array.dtype, "f8"), copy=False) if is_real else array


def _differ(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Compare the bytes, since NaN equals nothing."""
    return not np.array_equal(np.ravel(first).view(np.uint8), np.ravel(second).view(np.uint8))


def _argument_of(name: str) -> str:
    return name.partition("[")[0].partition(".")[0]


def _parameter_names(function: Callable[..., object], count: int) -> list[str]:
    names = []
    with suppress(ValueError, TypeError):
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return [*names, *(f"argument {number}" for number in range(len(names) + 1, count + 1))]
