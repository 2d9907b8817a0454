"""Checks of a variant that do not depend on the mode, and so are made before any is timed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, islice
from math import inf
from statistics import median
from typing import Any

from numpy.typing import NDArray

from bench._errors import WrongOutputError
from bench._measure.checking import Referee, load_inputs
from bench._measure.dataset import Dataset
from bench._measure.device_context import Program
from bench._measure.guards import Guards
from bench._measure.routes.call import Call
from bench._measure.routes.copied import Pageable
from bench._measure.routes.route import Route
from bench._units import format_ratio

# A cache shows as a second call on the same data that is this much faster, so many times running.
# A branch predictor that learns a small input gains up to about three times.
_CACHE_GAIN, _CACHE_TRIALS = 5.0, 6


class _Inspected(Pageable):
    """Its inputs come back too, so that a change to one shows."""

    def inputs_now(self) -> Mapping[str, NDArray[Any]]:
        for buffer, memory in self._inputs:
            self._stream.download(memory, buffer).wait()
        resident = self._job.fitted.resident_now() if self._job.fitted else {}
        return {**self.arrays, **resident}


def inspect(
    program: Program, dataset: Dataset, when: str, repeat_s: float = 0.0, most_s: float = inf
) -> float:
    """Run it between guard zones; with `repeat_s`, often, and on nearly right outputs too.

    Give the time of one call. If that is over `most_s`, no more are made.
    """
    guards = Guards(program.engine.backend, program.textures)
    job = program.job(dataset.problem, dataset.arrays, guards.allocate)
    if job.fitted:
        guards.require_intact(f"{when}, on {dataset.problem.size:,} bytes")
        guards.keep_only(job.fitted.resident.values())
    route = (Call if job.function else _Inspected)(job)
    referee = Referee(route, dataset, guards.require_intact)
    seconds, _ = referee.check(when)
    if seconds > most_s and job.function:  # It may have compiled, as a `launch` has already.
        seconds, _ = referee.check(when)
    if not repeat_s or seconds > most_s:
        return seconds
    if dataset.other and not referee.alternates:
        inspect(program, dataset.other, when)
    if route.outputs:
        try:
            Referee(route, replace(dataset, other=None), guards.require_intact).check(when, True)
        except WrongOutputError as error:
            cause = "it skips work if its output holds an earlier answer, or else has a race"
            raise WrongOutputError(f"{cause}: {error}") from None
        load_inputs(route, dataset.arrays)
    referee.repeat(when, repeat_s)
    return seconds


def require_no_cache(route: Route, dataset: Dataset) -> None:
    """A function that keeps its answers by their data is right every time, and only looks fast."""
    other_inputs = partial(dataset.task.other_inputs, dataset.problem, dataset.arrays)
    fresh = (inputs for seed in count(1000) for _, inputs in islice(other_inputs(seed), 1))
    gains = []
    with suppress(Exception):  # No reference has seen this data, which may not be valid.
        if next(other_inputs(0), None) is None:
            return
        for inputs in islice(fresh, _CACHE_TRIALS):
            totals = []
            for _ in range(2):
                load_inputs(route, inputs)
                route.restore()
                totals.append(route.run().total)
            if totals[0] < _CACHE_GAIN * totals[1]:
                return
            gains.append(totals[0] / totals[1])
    if len(gains) == _CACHE_TRIALS:
        gain = format_ratio(median(gains))
        raise WrongOutputError(f"it is {gain} as fast on data that it has seen, so it remembers")
