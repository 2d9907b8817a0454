"""For each of many models, the sum of ((model − observed) / sigma)² over shared data.

`models` holds one model after another. `chisq` sums each model in segments, so that a few long
models are as much parallel work as many short ones. `finish` adds up the segments, where a model
has more than one.
"""

from typing import TypeAlias

Reals: TypeAlias = "memoryview[float]"

SEGMENT = 1024

# What a C programmer would allow the compiler, so that it can sum in vectors.
SUMS_IN_ANY_ORDER = True


def sum_of_squares(model: Reals, observed: Reals, sigma: Reals) -> float:
    total = sigma[0] - sigma[0]  # Compiled, a plain 0.0 would make the sum float64.
    for point in range(len(model)):
        residual = (model[point] - observed[point]) / sigma[point]
        total += residual * residual
    return total


def chisq(models: Reals, observed: Reals, sigma: Reals, sums: Reals) -> None:
    points = len(observed)
    done = 0
    for first in range(0, len(models), points):
        for start in range(0, points, SEGMENT):
            stop = min(start + SEGMENT, points)
            sums[done] = sum_of_squares(
                models[first + start : first + stop], observed[start:stop], sigma[start:stop]
            )
            done += 1


def finish(
    models: Reals,
    observed: Reals,
    sigma: Reals,
    sums: Reals,
    totals: Reals,
) -> None:
    segments = (len(observed) + SEGMENT - 1) // SEGMENT
    for model in range(len(totals)):
        total = 0.0
        for part in sums[model * segments : (model + 1) * segments]:
            total += part
        totals[model] = total
