"""Each contender's answer is checked. Its speed is only reported."""

import numpy as np
import pytest

from bench._backends.base import KernelSpec
from bench._workloads import reference
from bench._workloads.problem import TILE_BYTES
from bench._workloads.registry import USUAL, WORKLOADS

pytestmark = pytest.mark.benchmark(min_rounds=3, max_time=0.5)

COMPLEMENT = np.frombuffer(reference.interpreted("revcomp").module.COMPLEMENT, np.uint8)


@pytest.fixture(params=["numpy", "cupy"])
def library(request, station_of):
    """An array library, and the call that waits for it."""
    if request.param == "numpy":
        return np, lambda: None
    station_of("cuda")
    cupy = pytest.importorskip("cupy")
    return cupy, cupy.cuda.Device().synchronize


def waited(expression, wait):
    def call():
        result = expression()
        wait()
        return result

    return call


@pytest.mark.parametrize("device", ["cuda", "opencl cpu"])
@pytest.mark.parametrize("workload", USUAL)
def test_our_kernel(race, station_of, dataset_of, workload, device):
    backend, dataset = station_of(device).backend, dataset_of(workload)
    problem, stream = dataset.problem, backend.stream()
    geometry = WORKLOADS[workload].variants["tuned"].on(backend.device.info.kind)
    kernel = backend.compile(KernelSpec(workload, f"{workload}_tuned", geometry))
    buffers = {array.name: backend.allocate(array.nbytes) for array in problem.tiled}
    stream.upload(buffers["row"], dataset.arrays["row"])
    launch = kernel.bind(problem, buffers, problem.tiles)
    stream.wait()
    race(f"{workload} {device}", waited(lambda: launch(stream), stream.wait))

    output = problem.tiled[-1]
    found = np.empty(output.nbytes, np.uint8)
    stream.download(found, buffers[output.name])
    stream.wait()
    assert np.array_equal(output.view(found), dataset.arrays[output.name])


def test_gapmap_as_an_array_expression(race, library, dataset_of):
    (xp, wait), arrays = library, dataset_of("gapmap").arrays
    whole = len(arrays["row"]) // TILE_BYTES
    blocks = xp.asarray(arrays["row"][: whole * TILE_BYTES]).reshape(whole, TILE_BYTES)

    def count():
        return ((blocks != ord("-")) & (blocks != ord("."))).sum(axis=1, dtype=xp.uint32)

    counts = race(f"gapmap {xp.__name__}", waited(count, wait))
    assert xp.array_equal(counts, xp.asarray(arrays["counts"][:whole]))


def test_revcomp_as_a_table_look_up(race, library, dataset_of):
    (xp, wait), arrays = library, dataset_of("revcomp").arrays
    row, table = xp.asarray(arrays["row"]), xp.asarray(COMPLEMENT)
    out = race(f"revcomp {xp.__name__}", waited(lambda: table[row[::-1]], wait))
    assert xp.array_equal(out, xp.asarray(arrays["out"]))


def test_revcomp_in_biopython(race, dataset_of):
    arrays = dataset_of("revcomp").arrays
    sequence = pytest.importorskip("Bio.Seq").Seq(arrays["row"].tobytes())
    assert bytes(race("revcomp biopython", sequence.reverse_complement)) == arrays["out"].tobytes()


def test_one_liners_against_the_read_ceiling(race, library, dataset_of):
    (xp, wait), row = library, dataset_of("gapmap").arrays["row"]
    words = row[: len(row) // 8 * 8].view(np.uint64)
    assert race(f"{xp.__name__} max", waited(xp.asarray(words).max, wait)) == words.max()


def test_one_liners_against_the_copy_ceiling(race, library, dataset_of):
    xp, wait = library
    source = xp.array(dataset_of("gapmap").arrays["row"])
    target = xp.zeros_like(source)
    race(f"{xp.__name__} copyto", waited(lambda: xp.copyto(target, source), wait))
    assert xp.array_equal(source, target)


def test_one_liners_against_the_write_ceiling(race, library, size):
    xp, wait = library
    target = xp.zeros(size // 8, xp.uint64)
    race(f"{xp.__name__} fill", waited(lambda: target.fill(7), wait))
    assert (target == 7).all()
