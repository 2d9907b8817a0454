"""Is a route's output the reference's?"""

import numpy as np

from bench._errors import WrongOutputError
from bench._measure.answers import compare_answers, require_unchanged
from bench._measure.comparing import compare, in_pieces, poison
from bench._measure.dataset import Dataset
from bench._measure.routes.route import Route
from bench._results.model import Accuracy
from bench._workloads.problem import Arrays


def load_inputs(route: Route, source: Arrays) -> None:
    route.originals = source
    for array in route.problem.inputs:
        in_pieces(np.copyto, route.arrays[array.name], source[array.name])


def check_run(route: Route, dataset: Dataset, when: str) -> tuple[float, Accuracy | None]:
    """Poison the outputs, run once, and compare all of them. Give the run's total too."""
    route.restore()
    for array in route.outputs:
        poison(dataset.arrays[array.name], route.arrays[array.name])
    route.push()
    total = route.run().total
    route.pull()
    if route.takes_tiles:
        return total, compare_outputs(dataset, route.arrays, when)
    require_unchanged(dataset, route.arrays)
    where = f"{when}, on {dataset.problem.size:,} bytes"
    return total, compare_answers(dataset, route.arrays, route.returned(), where)


def compare_outputs(dataset: Dataset, actual: Arrays, when: str) -> Accuracy | None:
    problem = dataset.problem
    where, outputs = f"{when}, on {problem.size:,} bytes", problem.outputs
    if problem.has_work and not any(array.length for array in outputs):
        raise WrongOutputError(f"there is no output to compare ({where})")
    found = [
        compare(a.name, dataset.arrays[a.name], actual[a.name], where, scale=dataset.scale_of(a))
        for a in outputs
    ]
    return max(filter(None, found), key=lambda accuracy: accuracy.nrmse, default=None)
