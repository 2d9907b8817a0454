"""How often `bench.ask` tells two rivals apart, when they are the same and when they are not.

python -m benchmarks.run_offs [--runs 20] [--busy] [--gaps 1.0 1.3]
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bench

_PASSES = 10
# It takes a core and the memory bus for a random while, and then rests for another.
_NEIGHBOUR = """
import random, time, numpy as np
data = np.ones(1 << 24)
while True:
    stop = time.monotonic() + random.uniform(0.05, 2)
    while time.monotonic() < stop:
        data.sum()
    time.sleep(random.uniform(0, 1))
"""


def _rival(passes: int) -> Callable[[NDArray[Any]], NDArray[Any]]:
    def sines(x: NDArray[Any]) -> NDArray[Any]:
        out = np.empty_like(x)
        for _ in range(passes):
            np.sin(x, out=out)
        return out

    return sines


@contextmanager
def _neighbours(count: int) -> Iterator[None]:
    started = [subprocess.Popen([sys.executable, "-c", _NEIGHBOUR]) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()


def _outcome(gap: float, seed: int) -> str:
    x = np.random.default_rng(seed).random(20_000)
    peers = {"peer": _rival(_PASSES)}
    answer = bench.ask(_rival(round(gap * _PASSES)), (x,), peers, devices="python", auto=False)
    found = re.search(r"With peer it takes .*(faster|slower|too close to call)", str(answer))
    assert found, answer
    return found[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--busy", action="store_true", help="with two other programs at work")
    parser.add_argument("--gaps", type=float, nargs="+", default=[1.0, 1.3])
    options = parser.parse_args()
    with _neighbours(2 * options.busy):
        for gap in options.gaps:
            winners = Counter(_outcome(gap, seed) for seed in range(options.runs))
            print(f"the peer is {gap}× as fast: {dict(winners)}", flush=True)


if __name__ == "__main__":
    main()
