"""What counts as the reference's answer, and how far from it a right one may lie."""

import re
import time

import numpy as np
import pytest
import scipy.signal
import scipy.sparse
from pyopencl import cltypes

import bench
from bench._workloads import whole_task
from bench._workloads.loading import task_for

from support import opencl_cpu

RNG = np.random.default_rng(1)
X = RNG.random(1200, "f4")
DOUBLE = """
__kernel void twice(__global float *x) { x[get_global_id(0)] *= 2; }
__kernel void first(__global float *x, float4 v) { x[0] = v.y; }"""


def judged(reference, args, peers, **options):
    """Give for each peer the reason why it failed, or an empty one."""
    found = {}
    try:
        bench.check(reference, args, peers, **{"devices": "python"} | options)
    except bench.WrongAnswer as error:
        found = dict(line.split(" on ", 1) for line in str(error).splitlines())
    assert found.keys() <= peers.keys(), found
    return {name: found.get(name, "") for name in peers}


def on_device(reference, args, **launches):
    peers = {name: bench.Kernels(launch, opencl=DOUBLE) for name, launch in launches.items()}
    return judged(reference, args, peers, devices=opencl_cpu().info.id, modes="pageable")


def twice(x):
    x *= 2
    return x


def test_a_sparse_answer_is_the_same_matrix_however_it_is_stored():
    a = scipy.sparse.random_array((40, 40), density=0.2, format="csr", random_state=RNG)
    peers = {"columns": lambda a: a.tocsc() @ a.tocsc(), "wrong": lambda a: a @ a.T}
    for same in (None, lambda expected, got: abs(expected - got).max() < 1e-9):
        found = judged(lambda a: a @ a, (a,), peers | {"off": lambda a: 2 * a @ a}, same=same)
        assert [name for name, reason in found.items() if not reason] == ["columns"]


def test_an_answer_of_another_shape_is_wrong():
    peers = {"flat": lambda x: 2 * x.ravel(), "other": lambda x: 2 * x.reshape(30, 40)}
    found = judged(lambda x: 2 * x, (X.reshape(40, 30),), peers)
    assert "shape (1200,) for the answer, not (40, 30)" in found["flat"]
    assert "shape (30, 40)" in found["other"]


def test_an_argument_that_is_changed_and_returned_is_checked_at_both_places():
    peers = {
        "copy": lambda x: twice(x).copy(),
        "unchanged": lambda x: 2 * x,
        "rubbish": lambda x: twice(x) + 1,
        "forgets": lambda x: twice(x) is None or None,
    }
    assert [name for name, why in judged(twice, (X,), peers).items() if not why] == ["copy"]


def test_an_array_that_is_returned_twice_is_checked_twice():
    peers = {"right": lambda x: (-x, -x), "first": lambda x: (x, -x), "last": lambda x: (-x, x)}
    found = judged(lambda x: (y := -x, y), (X,), peers)
    assert [name for name, reason in found.items() if not reason] == ["right"]


def test_a_launch_returns_the_argument_that_the_reference_returns():
    def right(device, x):
        device.launch("twice", x.size, x)
        return x

    found = on_device(
        twice, (X,), right=right, other=lambda d, x: (right(d, x), d.zeros(x.size, "f4"))[1]
    )
    assert (found["right"], "returns x itself" in found["other"]) == ("", True)


def test_a_launch_may_pass_a_vector_and_return_a_list_of_numbers_or_a_flat_array():
    def launch(device, x):
        number, flat = device.empty(1, "f4"), device.empty(x.size, "f4")
        device.launch("first", 1, number, cltypes.make_float4(1, 7, 1, 1))
        device.copy(flat, x)
        return [number, number], flat

    found = on_device(lambda x: ([7.0, 7.0], x + 0), (X.reshape(40, 30),), mine=launch)
    assert found == {"mine": ""}


def test_an_answer_that_is_empty_at_one_size_is_checked_there_too():
    peers = {"right": lambda x: x[x > 50], "wrong": lambda x: x[max(51, len(x) - 99) % len(x) :]}
    found = judged(lambda x: x[x > 50], lambda rng, n: (np.arange(n),), peers, n=[10, 100])
    assert (found["right"], "n=10): it returned 9 elements" in found["wrong"]) == ("", True)


def _blocked_scan(x):
    rows = np.cumsum(x.reshape(-1, 1024), 1)
    return (rows + np.append(0, np.cumsum(rows[:, -1])[:-1])[:, None]).ravel()


@pytest.mark.parametrize(
    ("reference", "args", "right"),
    [
        (np.cumsum, [RNG.random(1 << 20)], _blocked_scan),
        (np.cumsum, [RNG.random(1 << 20, "f4")], _blocked_scan),
        (scipy.signal.fftconvolve, [RNG.random(20_000, "f4"), RNG.random(2000, "f4")], np.convolve),
        (lambda x: (x * x).mean(1) - x.mean(1) ** 2, [RNG.random((99, 64), "f4") + 5], None),
    ],
)
def test_a_peer_may_differ_by_the_references_own_rounding(reference, args, right):
    right = right or (lambda x: x.astype("f8").var(1))
    share = 1.1 if args[0].dtype == "f4" else 1 + 1e-8
    peers = {"right": right, "wrong": lambda *a: share * right(*a)}
    assert [name for name, why in judged(reference, (*args,), peers).items() if why] == ["wrong"]


def test_a_half_precision_argument_excuses_no_error_in_a_single_precision_answer():
    def total(x, halves):
        return x.sum() + halves.sum(dtype="f4")

    args = RNG.random(1 << 18, "f4"), X.astype("f2")
    (reason,) = judged(total, args, {"off": lambda *a: 1.001 * total(*a)}).values()
    assert re.search(r"elements wrong .*; if that is only rounding, give tolerance=", reason)


def test_the_default_sizes_stop_in_time_for_a_reference_that_slows_down_steeply(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(whole_task, "perf_counter", lambda: clock[0])

    def pairs(x):
        time.sleep(1e-8 * len(x) ** 2)  # A pickled copy of this function would not see `clock`.
        return -x

    monkeypatch.setattr(time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))
    make = lambda rng, n: (np.ones(n, "i4"),)  # noqa: E731
    task = task_for(bench.Workload(name="pairs", reference=pairs, args=make))
    assert task.own_sizes((), [4096, 1 << 20, 1 << 26], 1 << 33) == [4096, 4 * 4096]


def test_an_image_of_one_dimension_can_be_made_of_any_array():
    source = """__kernel void halve(__read_only image1d_buffer_t x, __global float *y) {
        y[get_global_id(0)] = read_imagef(x, (int)get_global_id(0)).x / 2;
    }"""

    def launch(device, x):
        y = device.empty(x.size, "f4")
        device.launch("halve", x.size, device.image(x), y)
        return y

    peers = {"mine": bench.Kernels(launch, opencl=source)}
    options = {"devices": opencl_cpu().info.id, "modes": "pageable"}
    assert judged(lambda x: x / 2, (X,), peers, **options) == {"mine": ""}


def test_a_launch_may_keep_a_workspace_from_call_to_call():
    def launch(device, x, kept={}):  # noqa: B006
        if x.size not in kept:
            kept[x.size] = device.empty(x.size, "f4")
        device.copy(kept[x.size], x)
        device.launch("twice", x.size, kept[x.size])
        return kept[x.size]

    assert on_device(lambda x: 2 * x, (RNG.random(1 << 20, "f4"),), mine=launch) == {"mine": ""}


def test_the_odd_values_of_n_are_small_whatever_size_is_asked_for():
    task = task_for(
        bench.Workload(name="twice", reference=twice, args=lambda rng, n: rng.random(n))
    )
    task.own_sizes([1 << 22], (), 1 << 33)
    assert [problem.n for problem, _ in task.edges(seed=1)] == [509, 517]
