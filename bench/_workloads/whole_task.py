"""A workload without tiles: arguments, and a function that defines the answer."""

import inspect
import io
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from math import log, log2
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bench._errors import UsageError
from bench._results.model import Value
from bench._units import format_size, listed
from bench._user_code import pickling
from bench._user_code.writes import refusing_writes
from bench._workloads import layouts
from bench._workloads.arguments import Call, Flattener, differ, rebuild, refuse_overlaps, slots_in
from bench._workloads.made_variants import made_variants
from bench._workloads.parameters import as_tuple
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.reference import HostFunction, Reference
from bench._workloads.rewrites import refusing_rewrites
from bench._workloads.row_tiles import in_tiles
from bench._workloads.rows import Arguments, InBlocks, Key, find_cut, keyed
from bench._workloads.size_search import SizeSearch
from bench._workloads.task import NEW_DATA, SEED, Example, Files, Task
from bench._workloads.variants import HostCall, Variant
from bench._workloads.varying import variations

# Two sets of arguments, each with its answer and its allowed errors; the copies on which those
# are found; and a route's arrays and a device's.
_COPIES = 16
_RESEEDINGS = 2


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
        self._small_n = 0
        """An n whose input is about 4 KiB, where the suite chooses n."""
        self._problems: dict[int | None, Problem] = {}
        self._seconds: dict[int, float] = {}
        self._others: dict[str, None] = {}
        self._cut: dict[Key, str] = {}
        """The arguments whose rows are independent, with their names."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_cut": self._cut, "_has_run": self._has_run}

    def configured(self, values: Mapping[str, Value], file: Any = None) -> Self:
        return self  # It has no parameters, and reads no file.

    def _reference_variant(self) -> Variant:
        return HostCall(self.functions[0])

    @cached_property
    def peers(self) -> Mapping[str, Variant]:
        """The suite's own come last, and give way to a peer of the same name."""
        own = {name: self._peer(name, peer) for name, peer in self.description.peers.items()}
        if not self.description.auto:
            return own
        made = made_variants(self.functions[0], [*self._cut], [*self._cut.values()])
        return own | {name: variant for name, variant in made.items() if name not in own}

    def examples_with_rows(self, problem: Problem) -> list[Arrays]:
        """Give two sets of arguments; none unless the answer's arrays have an argument's rows."""
        call = problem.as_call()
        rows = {slot.shape[0] for slot in call.argument_slots if slot.shape}
        if not all(s.shape and s.shape[0] in rows for s in call.returned_slots):
            return []
        with self.running():
            inputs = self.inputs_of(problem)
            others = islice(self.other_inputs(problem, inputs, SEED + 1), 1)
            return [_shaped(problem, each) for each in (inputs, *(other for _, other in others))]

    def independent_rows(self, call: Call, examples: Sequence[Arrays]) -> dict[Key, str]:
        def arguments(arrays: Arrays) -> Arguments:
            return keyed(*call.with_arrays(lambda slot: arrays[slot.name]))

        with self.running():
            function, given = self.functions[0], list(map(arguments, examples))
            names = _parameter_names(function, len(given[0]))
            cut = find_cut(function, given)
        return {key: names[key] if isinstance(key, int) else key for key in cut}

    def cut_by_rows(self, cut: dict[Key, str]) -> None:
        self._cut = cut
        for name in ("peers", "variants"):  # They were made without knowing this.
            vars(self).pop(name, None)

    @property
    def in_blocks(self) -> InBlocks | None:
        """An argument that stays on a device cannot stream through it."""
        can_stream = self._cut and not {*self._cut.values()} & {*self.description.resident}
        return InBlocks(self.functions[0], (*self._cut,)) if can_stream else None

    def in_row_tiles(self, problem: Problem) -> Problem:
        return in_tiles(problem, self._cut.values())

    @property
    def notes(self) -> list[str]:
        if not self._others:
            return []
        return [
            f"Arrays inside {listed(self._others)} were not counted, checked or sent to a device."
        ]

    def reference(self, interpreted: bool) -> Reference:
        return Reference(HostFunction(self.functions[0]))

    def describe(self, size: int) -> Problem:
        return min(self._problems.values(), key=lambda p: abs(log(p.size / max(1, size))))

    def size_near(self, size: int) -> int:
        """Keep to powers of two for n, as the sweep does, since real kernels have their rules."""
        known = sorted((problem.size, problem.n) for problem in self._problems.values())
        for (low, low_n), (high, high_n) in pairwise(known):
            if low < size < high:
                n = low_n << round(log2(high_n / low_n) * log(size / low, high / low))
                with suppress(UsageError), self.running():
                    return self._problem(n).size
        return self.describe(size).size

    def reference_s(self, size: int) -> float:
        return self._seconds[self.describe(size).size]

    def own_sizes(self, named: Sequence[int], usual: Sequence[int], free_memory: int) -> list[int]:
        """Real kernels have rules about sizes, so only what `make` returned is ever run."""
        with self.running():
            if callable(self._args) and self.description.n is None:
                search = SizeSearch(self._cost_at)
                found = search.near(named or usual, bool(named), free_memory // _COPIES)
                problems, self._small_n = list(map(self._problem, found)), search.small_n
            elif named:
                raise UsageError("sizes need a make(rng, n), and neither given arguments nor n")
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
        for name, array in self.inputs_of(problem).items():
            arrays[name][:] = array

    def inputs_of(self, problem: Problem) -> Arrays:
        inputs = _flat(self._arguments(problem.n or None).arrays)
        if [*map(len, inputs.values())] != [array.length for array in problem.inputs]:
            raise UsageError(
                "make gave other shapes for the same n; take all random numbers from rng"
            )
        return inputs

    def solve(self, problem: Problem, inputs: Arrays) -> tuple[Problem, Arrays]:
        """Call the reference. Give the problem with this answer's shapes, and the answer."""
        arguments = _Arguments(problem.as_call().arguments, _shaped(problem, inputs), ())
        solved = self._described(problem.n, arguments, answer := self._answer(arguments))
        return solved, _flat({array.name: answer.arrays[array.name] for array in solved.answers})

    def edges(self, seed: int) -> Iterator[Example]:
        """Where any n will do, try some that fill no whole group. Others may have their rules."""
        if not self._small_n:
            return
        for n in (self._small_n - 3, self._small_n + 5):
            try:
                arguments = self._arguments(n)
                problem = self._described(n, arguments, self._answer(arguments))
            except Exception:  # It has rules about n after all.
                continue
            yield problem, _flat(arguments.arrays)

    def other_inputs(
        self, problem: Problem, inputs: Arrays, seed: int
    ) -> Iterator[tuple[str, Arrays]]:
        """Resident arguments stay, and so do the indices of a sparse matrix."""
        resident = {array.name: inputs[array.name] for array in problem.inputs if array.resident}
        for attempt in range(_RESEEDINGS if problem.n else 0):
            arguments = self._arguments(problem.n, seed + attempt)
            other = {**_flat(arguments.arrays), **resident}
            if arguments.skeleton == problem.as_call().arguments and any(
                differ(array, inputs[name]) for name, array in other.items()
            ):
                yield NEW_DATA, other
        fields = (a.name for a in problem.inputs if "." in a.name and not a.name.endswith(".data"))
        for origin, varied in variations(_shaped(problem, inputs), {*resident, *fields}, seed):
            yield origin, _flat(varied)

    def _cost_at(self, n: int, is_timed: bool) -> tuple[int, float]:
        arguments = self._arguments(n)
        if arguments.nbytes and not is_timed:
            return arguments.nbytes, 0.0
        if not self._has_run:  # A first call may compile, or import.
            self._answer(arguments)
        answer = self._answer(arguments)
        return arguments.nbytes or sum(a.nbytes for a in answer.returned.values()), answer.seconds

    def _arguments(self, n: int | None, seed: int = SEED) -> _Arguments:
        make: Any = self.description.args
        given = self._args if n is None else make(np.random.default_rng([seed, n]), n)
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
        if self._has_run:
            return self._call(arguments)
        given = pickle.loads(arguments.skeleton)
        answer = refusing_rewrites(lambda: self._call(arguments), self.functions[0], given)
        self._has_run = True
        return answer

    def _call(self, arguments: _Arguments) -> _Answer:
        given = pickle.loads(arguments.skeleton)
        steps = {slot.name: slot.steps for slot in slots_in(given)}
        copies = {name: layouts.copy(a, steps[name]) for name, a in arguments.arrays.items()}
        positional, keywords = rebuild(given, lambda slot: copies[slot.name])
        # The reference is called many times, and what it prints would bury the verdict.
        with redirect_stdout(io.StringIO()), refusing_writes():
            start = perf_counter()
            value = self.functions[0](*positional, **keywords)
            seconds = perf_counter() - start
        updated = {name: a for name, a in copies.items() if differ(a, arguments.arrays[name])}
        # An argument that is changed and returned is one answer, and crosses a link once.
        scratch = self.description.scratch
        flattener = Flattener(
            {name: array for name, array in updated.items() if _argument_of(name) not in scratch},
            [array for name, array in copies.items() if name not in updated],
        )
        skeleton = flattener.flatten(value, "the answer", with_numbers=True)
        for name in flattener.others:
            raise UsageError(
                f"{name} is neither a plain array nor a number, so it cannot be checked; "
                "return its arrays in a tuple or a dict"
            )
        return _Answer(skeleton, flattener.arrays, copies, frozenset(updated), seconds)

    def _problem(self, n: int | None) -> Problem:
        if n not in self._problems:
            arguments = self._arguments(n)
            problem = self._described(n or 0, arguments, answer := self._answer(arguments))
            self._refuse_unknown_names(problem.inputs)
            refuse_overlaps(arguments.arrays, answer.updated)
            self._others |= dict.fromkeys(arguments.others)
            if not problem.size:
                raise self._nothing_to_check()
            self._problems[n], self._seconds[problem.size] = problem, answer.seconds
        return self._problems[n]

    def _described(self, n: int, arguments: _Arguments, answer: _Answer) -> Problem:
        inputs = [self._input(k, a, k in answer.updated) for k, a in arguments.arrays.items()]
        outputs = [_whole(name, "output", array) for name, array in answer.returned.items()]
        arrays = (replace(a, tolerance=self.tolerance) for a in (*inputs, *outputs))
        given, slots = self.description, slots_in(answer.skeleton)
        flops = max(0, round(given.flops() if callable(given.flops) else given.flops))
        return Problem(
            arguments.nbytes or sum(array.nbytes for array in outputs),
            tuple(arrays),
            flops=flops * sum(array.length for array in (inputs or outputs)[:1]),
            call=Call(arguments.skeleton, pickling.dumps(answer.skeleton)),
            n=n,
            is_view=not answer.updated and all(slot.layout == "view" for slot in slots),
        )

    def _nothing_to_check(self) -> UsageError:
        return UsageError(
            f"{self.workload} returns no element or number and changes no argument, "
            "so there is nothing to check"
            + (f"; a change inside {listed(self._others)} is not seen" if self._others else "")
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


def _whole(name: str, role: Any, array: NDArray[Any]) -> Array:
    return Array(name, role, array.dtype, array.size, shared=True)


def _flat(arrays: Arrays) -> Arrays:
    return {name: np.ravel(array) for name, array in arrays.items()}


def _shaped(problem: Problem, inputs: Arrays) -> Arrays:
    slots = problem.as_call().argument_slots
    return {slot.name: inputs[slot.name].reshape(slot.shape or ()) for slot in slots}


def _argument_of(name: str) -> str:
    return name.partition("[")[0].partition(".")[0]


def _parameter_names(function: Callable[..., object], count: int) -> list[str]:
    names = []
    with suppress(ValueError, TypeError):
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return [*names, *(f"argument {number}" for number in range(len(names) + 1, count + 1))]
