"""Kernels as a textbook writes them, each with a reference, a `make` and a `launch`."""

import numpy as np

import bench
from examples import heat, keep, products, saxpy

GROUP, DEGREE = 256, 3
NODE = np.dtype([("first", "i4"), ("count", "i4")])
ROUND = np.dtype([("level", "i4"), ("nodes", "i4")])


def kernels(launch, stem, **more):
    return {"mine": bench.Kernels(launch, cuda=f"{stem}.cu", opencl=f"{stem}.cl", **more)}


def histogram(data):
    return np.bincount(data, minlength=256)


def launch_histogram(device, data):
    bins = device.zeros(256, "u4")
    grid = min(data.size, 1 << 18)
    device.launch("histogram", grid, data, np.uint32(data.size), bins, group=GROUP)
    return bins


def blur(image, radius):
    side = 2 * radius + 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, radius, "edge"), (side, side))
    return windows.mean(axis=(2, 3))


def launch_blur(device, image, radius):
    out, grid = device.empty(image.shape, "f4"), image.shape[::-1]
    sizes = map(np.int32, grid) if device.language == "cuda" else ()
    device.launch("blur", grid, device.image(image), out, *sizes)
    return out


def launch_sum(device, x):
    is_cuda = device.language == "cuda"
    while x.size > 1:
        sums = device.empty(-(-x.size // GROUP), "f4")
        name, local = (
            ("reduce<float, 256>", ()) if is_cuda else ("reduce", [device.local(4 * GROUP)])
        )
        device.launch(name, x.size, x, np.int32(x.size), sums, *local, group=GROUP)
        x = sums
    return x


def launch_scan(device, x):
    n, out = np.int32(x.size), device.empty(x.size, "i4")
    totals = device.empty(-(-x.size // GROUP), "i4")
    local = [device.local(4 * GROUP)] if device.language == "opencl" else []
    device.launch("scan_blocks", x.size, x, n, out, totals, *local, group=GROUP, shared=4 * GROUP)
    if totals.size > 1:
        device.launch("add_totals", x.size, out, n, launch_scan(device, totals), group=GROUP)
    return out


def search(nodes, edges, levels, marks):
    frontier, level = np.flatnonzero(marks), 0
    while len(frontier):
        levels[frontier] = level
        reached = edges[(nodes["first"][frontier, None] + np.arange(DEGREE)).ravel()]
        frontier, level = np.unique(reached[levels[reached] < 0]), level + 1


def make_graph(rng, n):
    nodes, marks = np.empty(n, NODE), np.zeros(n, "i4")
    nodes["first"], nodes["count"], marks[0] = DEGREE * np.arange(n), DEGREE, 1
    return nodes, rng.integers(0, n, DEGREE * n, "i4"), np.full(n, -1, "i4"), marks


def launch_search(device, nodes, edges, levels, marks):
    for level in range(nodes.size):
        again, this = device.zeros(1, "i4"), np.array((level, nodes.size), ROUND)[()]
        device.launch("visit", nodes.size, nodes, edges, levels, marks, again, this)
        if not again.get()[0]:
            return


QUESTIONS = {
    "saxpy": ((saxpy.saxpy, saxpy.make, saxpy.peers), {}),
    "histogram": (
        (
            histogram,
            lambda rng, n: (rng.integers(0, 256, n, "u1"),),
            kernels(launch_histogram, "histogram"),
        ),
        {},
    ),
    "heat": ((heat.heat, heat.make, heat.peers), {}),
    "blur": (
        (
            blur,
            (np.random.default_rng(1).random((500, 500), "f4"), 2),
            kernels(launch_blur, "blur", options=lambda image, radius: [f"-DRADIUS={radius}"]),
        ),
        {},
    ),
    "sum": ((np.sum, lambda rng, n: (rng.random(n + 5, "f4"),), kernels(launch_sum, "sums")), {}),
    "scan": (
        (
            np.cumsum,
            lambda rng, n: (rng.integers(0, 9, n + 5, "i4"),),
            kernels(launch_scan, "sums"),
        ),
        {},
    ),
    "search": ((search, make_graph, kernels(launch_search, "search")), {"scratch": ["marks"]}),
    "keep": ((keep.keep, keep.make, keep.peers), {"same": keep.in_any_order}),
    "products": ((products.products, products.make, products.peers), {"resident": ["matrix"]}),
}
