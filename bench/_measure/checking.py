"""Is a route's answer the reference's, in every call?"""

from collections.abc import Callable
from math import inf
from time import perf_counter

import numpy as np

from bench._errors import WrongOutputError
from bench._measure.answers import compare_answers, require_unchanged
from bench._measure.comparing import compare, in_pieces, poison, spoil_a_few
from bench._measure.dataset import Dataset
from bench._measure.routes.route import Route
from bench._measure.timeline import Sample
from bench._results.model import Accuracy
from bench._workloads.problem import Arrays

_MOST_REPEATS, _LEAST_REPEATS, _LONGEST_REPEATS_S = 64, 10, 10.0
# A check leaves code and threads cold, which shows in a call that is shorter than this.
_SHORT_S = 1e-3
# Shipped code is checked for about this share of the time, so that few samples follow a check.
_SHIPPED_SHARE = 0.1


class Referee:
    """It sets up each call of a route and judges the answer, all outside the clock.

    A checked call gets poisoned outputs, and the other of two sets of data. Any other call only
    finds its outputs zeroed.
    """

    def __init__(self, route: Route, dataset: Dataset, also: Callable[[str], None] | None = None):
        """`also` is a further check of each call, which takes the words for where that was."""
        self._route, self._also = route, also
        other = dataset.other
        self._turns = [dataset, other] if other and route.can_take(dataset, other) else [dataset]
        self._is_suspect = dataset.task.origin is not None or also is not None
        self._can_afford = bool(other or (self._is_suspect and not route.takes_tiles))
        self._calls, self._checks, self._now = 0, 0, dataset
        self._last_s, self._due, self.is_checking = inf, 0.0, False
        load_inputs(route, dataset.arrays)

    @property
    def alternates(self) -> bool:
        return len(self._turns) > 1

    def check(self, when: str, nearly_right: bool = False) -> tuple[float, Accuracy | None]:
        """Make one call on poisoned outputs and judge it. Give its total too."""
        self._poison(nearly_right)
        total = self._route.run().total
        return total, self.judge(when)

    def repeat(self, when: str, seconds: float) -> None:
        """Check many calls, to meet what goes wrong only now and then."""
        start = perf_counter()
        for done in range(_MOST_REPEATS):
            limit_s = seconds if done >= _LEAST_REPEATS else min(_LONGEST_REPEATS_S, 10 * seconds)
            if perf_counter() - start > limit_s:
                break
            self.check(when)

    def timed(self, call: Callable[[], Sample]) -> Sample:
        """Make a call that is timed. A user's code is checked in every one."""
        route, start = self._route, perf_counter()
        self.is_checking = self._can_afford and (self._is_suspect or start >= self._due)
        if not self.is_checking:
            route.restore()
            route.wipe()
            self._calls += 1
            return call()
        if self._last_s < _SHORT_S:
            route.restore()
            route.run()
            self._calls += 1
        self._poison()
        sample = call()
        self.judge("while it was timed")
        self._last_s, end = sample.total, perf_counter()
        self._due = end + (end - start - sample.total) / _SHIPPED_SHARE
        return sample

    def judge(self, when: str) -> Accuracy | None:
        """Judge the last call."""
        now = self._now
        where = f"{when}, on {now.problem.size:,} bytes{f' of {now.origin}' if now.origin else ''}"
        self._route.pull()
        if self._also:
            self._also(where)
        if self._is_suspect:
            require_unchanged(now, self._route.inputs_now())
        try:
            accuracy = self._compare(now, where)
        except WrongOutputError as error:
            self._route.require_finished()
            raise WrongOutputError(self._explained(error, where)) from None
        self._route.require_finished()
        return accuracy

    def _poison(self, nearly_right: bool = False) -> None:
        route, turn = self._route, self._turns[self._checks % len(self._turns)]
        if turn is self._now:
            route.restore()
        else:
            load_inputs(route, turn.arrays)
        self._calls, self._checks, self._now = self._calls + 1, self._checks + 1, turn
        for array in route.outputs:
            (spoil_a_few if nearly_right else poison)(
                turn.arrays[array.name], route.arrays[array.name]
            )
        route.push()

    def _compare(self, dataset: Dataset, where: str) -> Accuracy | None:
        route = self._route
        if route.takes_tiles:
            return compare_outputs(dataset, route.arrays, where)
        return compare_answers(dataset, route.arrays, route.returned(dataset.problem), where)

    def _explained(self, error: WrongOutputError, where: str) -> str:
        now, text = self._now, str(error)
        if now.origin and where not in text:
            text += f" ({where})"
        if cause := self._cause():
            return f"{cause}: {text}"
        cures = [error.cure]
        if now.origin.startswith("your arguments"):
            cures.append("if it relies on a property of the data, give a make that keeps it")
        return "; ".join([text, *filter(None, cures)]) if now.task.origin else text

    def _cause(self) -> str:
        for earlier in (turn for turn in self._turns if turn is not self._now and self._checks > 1):
            try:
                self._compare(earlier, "")
                return "it gave the answer to the data of an earlier call, so it remembers"
            except WrongOutputError:
                pass
        if self._checks > len(self._turns):
            return f"it was right until call {self._calls}, so it has a race or keeps some state"
        return ""


def load_inputs(route: Route, source: Arrays) -> None:
    route.originals = source
    for array in route.problem.inputs:
        in_pieces(np.copyto, route.arrays[array.name], source[array.name])


def compare_outputs(dataset: Dataset, actual: Arrays, where: str) -> Accuracy | None:
    problem = dataset.problem
    if problem.has_work and not any(array.length for array in problem.outputs):
        raise WrongOutputError(f"there is no output to compare ({where})")
    found = [
        compare(a.name, dataset.arrays[a.name], actual[a.name], where, dataset.allowed(a))
        for a in problem.outputs
    ]
    return max(filter(None, found), key=lambda each: each.share_of_tolerance, default=None)
