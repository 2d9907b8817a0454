"""The route of someone else's code on the CPU."""

from functools import partial

import numpy as np

from bench._backends.base import ordinary
from bench._errors import WrongOutputError
from bench._measure.routes.route import Job, Route
from bench._measure.timeline import Log
from bench._workloads.problem import Array
from bench._workloads.signatures import accepts


class Call(Route):
    """The function takes the inputs and the scalars, and returns the answers.

    If it needs more arguments than that, it gets the answers' arrays after the inputs, to fill.
    """

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        problem = self.problem
        self._adopt({array.name: ordinary(array.nbytes) for array in problem.kernel_arrays})
        self._finish = None
        assert job.peer is not None
        self._returns = accepts(job.peer, len(problem.inputs) + len(problem.scalars))
        passed = problem.inputs + (() if self._returns else problem.answers)
        self._call = partial(job.peer, *(self.arrays[a.name] for a in passed), *problem.scalars)
        self._returned: object = None

    @property
    def outputs(self) -> tuple[Array, ...]:
        return self.problem.answers

    def _work(self, log: Log) -> None:
        log.on_host("kernel", self._keep_result)

    def _keep_result(self) -> None:
        self._returned = self._call()

    def pull(self) -> None:
        """The copy serves only the check, so it is not timed."""
        if not self._returns:
            return
        returned, count = self._returned, len(self.outputs)
        values = returned if count > 1 and isinstance(returned, tuple | list) else (returned,)
        if len(values) != count:
            raise WrongOutputError(f"it must return {count} arrays, as a tuple")
        for array, value in zip(self.outputs, values, strict=True):
            self.arrays[array.name][:] = _as_output(array, value)


def _as_output(array: Array, value: object) -> np.ndarray:
    is_text = isinstance(value, bytes | bytearray)
    found = np.ravel(np.frombuffer(value, np.uint8) if is_text else np.asarray(value))  # type: ignore[call-overload]
    if found.dtype.kind not in "biuf":
        raise WrongOutputError(f"it returned {type(value).__name__}, not numbers for {array.name}")
    if len(found) != array.length:
        raise WrongOutputError(
            f"it returned {len(found):,} elements for {array.name}, not {array.length:,}"
        )
    with np.errstate(all="ignore"):
        converted = found.astype(array.dtype)
    if not (array.is_real or np.array_equal(converted, found)):
        raise WrongOutputError(
            f"it returned values that {array.name}, as {array.dtype}, cannot hold"
        )
    return converted
