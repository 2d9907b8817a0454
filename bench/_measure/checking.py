"""Is a device's output the reference's?"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench._machine import usable_cores
from bench._measure.routes.route import Route
from bench._units import MIB
from bench._workloads.problem import Arrays, Problem

T = TypeVar("T")

_PIECE = 4 * MIB
_MOST_THREADS = 8


class WrongOutputError(Exception):
    """The message names the first wrong element, both values and the count."""


@dataclass(frozen=True)
class Dataset:
    """A problem's inputs, with the outputs that the reference gives for them."""

    problem: Problem
    arrays: Arrays


def load_inputs(route: Route, source: Arrays) -> None:
    for array in route.problem.arrays:
        if array.role == "input":
            _in_pieces(np.copyto, route.arrays[array.name], source[array.name])


def check_run(route: Route, dataset: Dataset, when: str) -> float:
    """Poison the outputs, run once, and compare all of them. Gives the run's total."""
    # Any constant could be a right answer somewhere; the inverse of the right answer cannot.
    for array in dataset.problem.outputs:
        expected, actual = dataset.arrays[array.name], route.arrays[array.name]
        _in_pieces(np.invert, expected.view(np.uint8), actual.view(np.uint8))
    route.push()
    total = route.run().total
    route.pull()
    compare_outputs(dataset, route.arrays, when)
    return total


def compare_outputs(dataset: Dataset, actual: Arrays, when: str) -> None:
    problem = dataset.problem
    where = f"{when}, on {problem.size:,} bytes"
    if problem.size and not any(array.length for array in problem.outputs):
        raise WrongOutputError(f"there is no output to compare ({where})")
    for array in problem.outputs:
        compare(array.name, dataset.arrays[array.name], actual[array.name], where)


def compare(
    name: str, expected: NDArray[Any], actual: NDArray[Any], where: str, offset: int = 0
) -> None:
    if expected.shape != actual.shape:
        raise WrongOutputError(f"{name} has {len(actual)} elements, not {len(expected)} ({where})")
    counts = _in_pieces(
        lambda right, found: int(np.count_nonzero(right != found)), expected, actual
    )
    if wrong := sum(counts):
        start = _PIECE * next(piece for piece, count in enumerate(counts) if count)
        first = start + int((expected[start:][:_PIECE] != actual[start:][:_PIECE]).argmax())
        unwritten = np.array_equal(
            ~expected[first : first + 1].view(np.uint8), actual[first : first + 1].view(np.uint8)
        )
        raise WrongOutputError(
            f"{name}[{offset + first}] is {actual[first]}"
            f"{' (never written)' if unwritten else ''}, expected {expected[first]}; "
            f"{wrong:,} of {len(expected):,} elements wrong ({where})"
        )


def _in_pieces(function: Callable[..., T], *arrays: NDArray[Any]) -> list[T]:
    """On several threads, or a gibibyte would take longer to check than to time."""
    starts = range(0, len(arrays[0]), _PIECE)
    pieces = ([array[start : start + _PIECE] for start in starts] for array in arrays)
    if len(starts) <= 1:
        return list(map(function, *pieces))
    with ThreadPoolExecutor(min(_MOST_THREADS, usable_cores())) as pool:
        return list(pool.map(function, *pieces))
