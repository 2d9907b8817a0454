"""Is a device's output the reference's?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._measure.modes import Route
from bench._units import MIB
from bench._workloads.problem import Arrays, Problem

# Comparing in pieces keeps the temporary arrays small, and in cache.
_PIECE = MIB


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
            route.arrays[array.name][:] = source[array.name]


def check_run(route: Route, dataset: Dataset, when: str) -> None:
    """Poison the outputs, run once, and compare all of them."""
    # Any constant could be a right answer somewhere; the inverse of the right answer cannot.
    for array in dataset.problem.outputs:
        expected, actual = dataset.arrays[array.name], route.arrays[array.name]
        np.invert(expected.view(np.uint8), out=actual.view(np.uint8))
    route.push_outputs()
    route.run()
    compare_outputs(dataset, route.arrays, when)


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
    first, wrong = 0, 0
    for start in range(0, len(expected), _PIECE):
        differs = expected[start : start + _PIECE] != actual[start : start + _PIECE]
        count = np.count_nonzero(differs)
        if count and not wrong:
            first = start + int(differs.argmax())
        wrong += int(count)
    if wrong:
        unwritten = np.array_equal(
            ~expected[first : first + 1].view(np.uint8), actual[first : first + 1].view(np.uint8)
        )
        raise WrongOutputError(
            f"{name}[{offset + first}] is {actual[first]}"
            f"{' (never written)' if unwritten else ''}, expected {expected[first]}; "
            f"{wrong:,} of {len(expected):,} elements wrong ({where})"
        )
