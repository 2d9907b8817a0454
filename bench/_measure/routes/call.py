"""The route of a function on the host."""

import pickle
from functools import partial

from bench._backends.base import ordinary
from bench._measure.routes.route import Job, Route
from bench._measure.timeline import PhaseTimer
from bench._workloads.arguments import Slot, parts_of
from bench._workloads.problem import Array
from bench._workloads.signatures import accepts


class Call(Route):
    """A peer of tiled work that needs more than the inputs gets the answers' arrays, to fill."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        problem = self.problem
        self._adopt({array.name: ordinary(array.nbytes) for array in problem.kernel_arrays})
        assert job.function is not None
        count = len(problem.inputs) + len(problem.scalars)
        self._fills = not (problem.call or accepts(job.function, count))
        call = problem.as_call(self._fills)
        args, kwargs = call.with_arrays(lambda slot: self.arrays[slot.name].reshape(slot.shape))
        self._call = partial(job.function, *args, **kwargs)
        self._skeleton = pickle.loads(call.returned)
        self._value: object = None

    @property
    def outputs(self) -> tuple[Array, ...]:
        return self.problem.answers if self._fills else ()

    def restore(self) -> None:
        super().restore()
        self._value = None  # Freeing the last answer is no part of the next call.

    def _work(self, timer: PhaseTimer) -> None:
        timer.on_host("kernel", self._keep_value)

    def _keep_value(self) -> None:
        self._value = self._call()

    def returned(self) -> list[tuple[Slot, object]]:
        return list(parts_of(self._value, self._skeleton))
