"""The smallest question: a float argument, and an update in place."""

from typing import Any

import numpy as np

import bench


def saxpy(a: np.float32, x: np.ndarray, y: np.ndarray) -> None:
    y += a * x


def make(rng: np.random.Generator, n: int) -> tuple[Any, ...]:
    return np.float32(2), rng.random(n, "f4"), rng.random(n, "f4")


def launch(device: Any, a: np.float32, x: Any, y: Any) -> None:
    device.launch("saxpy", x.size, np.int32(x.size), a, x, y)


peers = {"mine": bench.Kernels(launch, cuda="saxpy.cu", opencl="saxpy.cl")}

if __name__ == "__main__":
    print(bench.ask(saxpy, make, peers))
