"""Fifty steps of a 2-D stencil: many launches that swap two arrays, and constant weights."""

from typing import Any

import numpy as np

import bench

STEPS = 50


def heat(grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the grid after all steps. Its edge stays as it is."""
    centre, side = weights
    for _ in range(STEPS):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid, before = grid.copy(), grid
        grid[1:-1, 1:-1] = centre * before[1:-1, 1:-1] + side * around
    return grid


def make(rng: np.random.Generator, n: int) -> tuple[Any, ...]:
    return rng.random((n, n + 3), "f4"), np.array([0.6, 0.1], "f4")


def launch(device: Any, grid: Any, weights: Any) -> Any:
    height, width = grid.shape
    weights = device.constant("weights", weights)
    # CUDA's kernel reads the symbol, and OpenCL's takes it as its last argument.
    rest = np.int32(width), np.int32(height), *([weights] if device.language == "opencl" else [])
    target, spare = device.empty(grid.shape, "f4"), device.empty(grid.shape, "f4")
    for _ in range(STEPS):
        device.launch("step_heat", (width, height), grid, target, *rest, group=(32, 8))
        grid, target, spare = target, spare, target
    return grid


peers = {"mine": bench.Kernels(launch, cuda="heat.cu", opencl="heat.cl")}

if __name__ == "__main__":
    print(bench.ask(heat, make, peers))
