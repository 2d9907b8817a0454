"""The route of a function on the host."""

import pickle
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._backends.base import Memory
from bench._errors import WrongOutputError
from bench._measure.dataset import Dataset
from bench._measure.routes.route import Job, Route
from bench._measure.timeline import PhaseTimer, Sample
from bench._workloads import layouts
from bench._workloads.arguments import Slot, completer, parts_of
from bench._workloads.problem import Array, Problem
from bench._workloads.signatures import accepts

_GLIMPSED = 16


class Call(Route):
    """A peer of tiled work that needs more than the inputs gets the answers' arrays, to fill."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        problem, allocate = self.problem, job.engines[0].allocate
        self._on_host_only = {a.name: allocate(a.nbytes, a.name) for a in problem.arrays}
        self._adopt({})
        assert job.function is not None
        count = len(problem.inputs) + len(problem.scalars)
        self._fills = not (problem.call or accepts(job.function, count))
        self._function, self._arguments = job.function, problem.as_call(self._fills)
        self._skeleton = pickle.loads(self._arguments.returned)
        slots = {slot.name: slot for slot in self._arguments.argument_slots}
        self._shaped = {name: self.arrays[name].reshape(s.shape) for name, s in slots.items()}
        self._laid_out = {
            name: layouts.empty(array.shape, array.dtype, slots[name].steps)
            for name, array in self._shaped.items()
            if slots[name].steps
        }
        """The arguments that the user has in another layout. `arrays` mirror them in C order."""
        self._given = given = self._shaped | self._laid_out
        self._complete = completer(self._skeleton, [given[a.name] for a in problem.inputs])
        self._written = [given[a.name] for a in (*self.outputs, *self.overwritten)]
        self._value: object = None
        self._glimpses: list[tuple[NDArray[Any], bytes]] = []

    @property
    def outputs(self) -> tuple[Array, ...]:
        return self.problem.answers if self._fills else ()

    def can_take(self, dataset: Dataset, other: Dataset) -> bool:
        return True

    def run(self, new_timer: type[PhaseTimer] = PhaseTimer) -> Sample:
        self._value, self._glimpses = None, []  # Freeing the last answer is no part of this call.
        # An object among the arguments, such as a generator of random numbers, may keep state.
        args, kwargs = self._arguments.with_arrays(lambda slot: self._given[slot.name].view())
        self._call = partial(self._function, *args, **kwargs)
        sample = super().run(new_timer)
        parts = self._value if isinstance(self._value, tuple) else (self._value,)
        for array in (a for a in (*parts, *self._written) if isinstance(a, np.ndarray) and a.size):
            self._glimpses.append((array, _glimpse(array)))
        for name, array in self._laid_out.items():
            self._shaped[name][...] = array
        return sample

    def restore(self) -> None:
        super().restore()
        self.push()

    def push(self) -> None:
        for name, array in self._laid_out.items():
            array[...] = self._shaped[name]

    def host_memory(self) -> list[Memory]:
        wholes = (np.asarray(array.base) for array in self._laid_out.values())
        return [*super().host_memory(), *(whole.view(np.uint8) for whole in wholes)]

    def _work(self, timer: PhaseTimer) -> None:
        timer.on_host("kernel", self._keep_value)

    def _keep_value(self) -> None:
        self._value = self._complete(self._call())

    def returned(self, problem: Problem) -> list[tuple[Slot, object]]:
        is_own = problem.call is self.problem.call
        skeleton = self._skeleton if is_own else pickle.loads(problem.as_call().returned)
        return list(parts_of(self._value, skeleton))

    def require_finished(self) -> None:
        if any(_glimpse(array) != seen for array, seen in self._glimpses):
            raise WrongOutputError("it was still writing its answer when it returned")


def _glimpse(array: NDArray[Any]) -> bytes:
    """Copy a few elements, the last among them. This takes no time, unlike the whole check."""
    return array.flat[array.size - 1 :: -(array.size // _GLIMPSED or 1)].tobytes()
