"""Keep the values over a threshold: an answer of unknown length, in any order."""

from typing import Any

import numpy as np

import bench


def keep(x: np.ndarray, threshold: np.float32) -> np.ndarray:
    return x[x > threshold]


def make(rng: np.random.Generator, n: int) -> tuple[Any, ...]:
    x = rng.random(n, "f4")
    x[::100] = 0.9  # Only a value at the threshold tells > from >=.
    return x, np.float32(0.9)


def launch(device: Any, x: Any, threshold: np.float32) -> Any:
    kept, count = device.empty(x.size, "f4"), device.zeros(1, "u4")
    device.launch("keep", x.size, x, np.int32(x.size), threshold, kept, count)
    return kept[: count.get()[0]]


def in_any_order(expected: np.ndarray, got: np.ndarray) -> bool:
    return np.array_equal(np.sort(expected), np.sort(got))


peers = {"mine": bench.Kernels(launch, cuda="keep.cu", opencl="keep.cl")}

if __name__ == "__main__":
    print(bench.ask(keep, make, peers, same=in_any_order))
