"""A function with independent rows streams and splits, with no line written for that."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

import bench
from bench._errors import CannotRunError
from bench._workloads.loading import task_for
from bench._workloads.row_tiles import first_tiles, in_tiles

from support import inventory

KERNELS = """
kernel void layer(global const float* x, global const float* w, global float* y, global float* out,
                  int rows) {
    int i = get_global_id(0);
    if (i >= rows) return;
    out[i] = x[3 * i] * w[0] + x[3 * i + 1] * w[1] + x[3 * i + 2] * w[2];
    y[i] += 1;
}
"""
CUDA = KERNELS.replace("kernel ", "__global__ ").replace("global ", "")
CUDA = CUDA.replace("get_global_id(0)", "blockIdx.x * blockDim.x + threadIdx.x")
ROWS = 500_001  # Its halves start at no alignment, and it takes more than one chunk.
DEVICES = [device.info.id for device in inventory().devices if device.runs_kernels]


def layer(x, w, y):
    y += 1
    return (x @ w).astype("f8")


def make(rng, n):
    return rng.random((n, 3), "f4"), rng.random(3, "f4"), rng.random(n, "f4")


def launch(device, x, w, y, rows=None):
    out = device.empty(len(x), "f4")
    device.launch("layer", len(x), x, w, y, out, np.int32(rows or len(x)))
    return out


def for_one_size(device, x, w, y):
    return launch(device, x, w, y, len(x) if len(x) == ROWS else len(x) - 1 or 1)


@pytest.mark.parametrize("device", DEVICES)
def test_kernels_stream_and_split_and_one_that_cannot_is_not_blamed(device):
    peers = {
        name: bench.Kernels(function, opencl=KERNELS, cuda=CUDA)
        for name, function in {"mine": launch, "fixed": for_one_size}.items()
    }
    options = {"devices": [device, f"threads+{device}"], "modes": "pageable,overlap,split"}
    options |= {"variants": "mine,fixed", "effort": "quick"}
    frame = bench.ask(layer, make, peers, n=ROWS, resident=["w"], **options).frame
    rows = frame.set_index(["variant", "mode"]).sort_index()
    for mode in ("overlap", "split"):
        assert rows.status["mine", mode] == "ok", rows.reason["mine", mode]
        assert rows.status["fixed", mode] == "unsupported"
        assert rows.reason["fixed", mode].startswith("on a part of the rows, ")
    assert rows.status["fixed", "pageable"] == "ok"


@pytest.mark.parametrize("device", DEVICES[:1])
def test_rows_stream_through_a_device_that_is_too_small_for_them(device, small_devices):
    peers = {"mine": bench.Kernels(launch, opencl=KERNELS, cuda=CUDA)}
    options = {"devices": device, "variants": "mine", "modes": "staged,pageable"}
    frame = bench.ask(layer, make, peers, n=1 << 16, effort="quick", **options).frame
    rows = frame.query("variant == 'mine'").set_index("mode")
    assert (rows.status["pageable"], rows.status["staged"]) == ("skipped", "ok")
    assert rows.reason["pageable"].startswith("the device's memory is only 1 MiB; staged")


@pytest.mark.skipif(not ("cuda:0" in DEVICES and find_spec("cupy")), reason="it needs CuPy's card")
def test_the_function_itself_streams_and_splits_on_a_small_card(small_devices):
    options = {"devices": "cuda:0", "variants": "cupy", "modes": "staged,overlap,split"}
    frame = bench.ask(layer, make, n=ROWS, effort="quick", **options).frame
    rows = frame.query("variant == 'cupy'")
    assert dict(zip(rows["mode"], rows.reason, strict=True)) == dict.fromkeys(
        ("staged", "overlap", "split"), ""
    )


@pytest.fixture
def small_devices(monkeypatch):
    def shrunk(device):
        info = replace(device.info, memory_bytes=1 << 20)
        return replace(device, info=info) if device.runs_kernels else device

    small = replace(inventory(), devices=tuple(map(shrunk, inventory().devices)))
    monkeypatch.setattr("bench._run.lifecycle.discover", lambda *_: small)


def problem_of(function, args):
    task = task_for(bench.Workload(name="f", reference=function, args=args))
    return task.describe(*task.own_sizes((), (), 1 << 33))


@pytest.mark.parametrize(("rows", "in_a_tile"), [(1 << 16, 2048), (3 << 8, 128), (1001, 1), (8, 2)])
def test_a_tile_has_a_power_of_two_of_rows_that_divides_them_all(rows, in_a_tile):
    tiled = in_tiles(problem_of(layer, make(np.random.default_rng(1), rows)), ["x", "y"])
    call = first_tiles(tiled, 3).as_call()
    assert len(tiled.tiles) * in_a_tile == rows
    shapes = [slot.shape for slot in (*call.argument_slots, *call.returned_slots)]
    assert shapes == [(3 * in_a_tile, 3), (3,), (3 * in_a_tile,), (3 * in_a_tile,)]


def test_an_answer_with_other_rows_has_no_tiles():
    with pytest.raises(CannotRunError, match="no rows in common"):
        in_tiles(problem_of(lambda x: x[1:] + 1, (np.ones(9),)), ["x"])
