"""The shipped workloads use nothing that a user's description cannot."""

import pytest

import bench
from bench._workloads.registry import WORKLOADS
from bench._workloads.vetting import mistakes_in

from support import CHECKOUT, opencl_cpu
from support import bench as command

COPY = """
from dataclasses import replace
from bench._workloads.shipped import {0} as shipped

def _moved(ours):
    paths = {{key: {1!r} + "/" + getattr(ours, key) for key in ("reference", "cuda", "opencl")}}
    return replace(ours, name="mine", function=ours.name, **paths)

workload = _moved(shipped.workload)
"""


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_shipped_description_passes_the_vetting_of_a_users(name):
    assert isinstance(WORKLOADS[name], bench.Workload)
    assert list(mistakes_in(WORKLOADS[name])) == [f"name {name!r} is taken; choose another"]


@pytest.mark.parametrize(
    "name", ["spmv", *(pytest.param(n, marks=pytest.mark.slow) for n in WORKLOADS if n != "spmv")]
)
def test_a_shipped_workload_runs_as_a_users_own(name, tmp_path):
    (tmp_path / "workload.py").write_text(COPY.format(name, str(CHECKOUT)))
    devices = f"threads,{opencl_cpu().info.id}"
    words = "--devices", devices, "--sizes", "100003", "--modes", "host,staged", "--variants", "all"
    done = command("check", "--workloads", tmp_path, *words)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"mine", "threads", *WORKLOADS[name].kernels} <= set(done.stdout.split())


def row_sums(starts, values, sums):
    for row in range(len(sums)):
        sums[row] = values[starts[row] - starts[0] : starts[row + 1] - starts[0]].sum()


def ragged(size, dtype, **changes):
    rows = max(1, size // 40)
    starts = [row * (row + 1) // 2 % 7 + 7 * row for row in range(rows + 1)]

    def generate(rng, bounds, values):
        bounds[:], values[:] = starts, rng.integers(0, 99, len(values))

    arrays = [
        bench.Array("starts", "input", "int64", length=rows + 1, per_tile=1, overlap=1),
        bench.Array("values", "input", dtype, length=starts[-1], **{"starts": starts} | changes),
        bench.Array("sums", "output", "int64", length=rows, per_tile=1),
    ]
    return bench.Tiling(arrays, generate, size=40 * rows)


def described(**changes):
    parameters = {"dtype": bench.Parameter(["int32"], ["int16", "int32"])}
    fields = {"name": "ragged", "reference": row_sums, "arrays": ragged, "parameters": parameters}
    return bench.Workload(**fields | changes)


def test_rows_of_uneven_length_are_tiles_too():
    library = bench.Library("Some Library", row_sums)
    options = {"devices": "python,threads", "sizes": 4000, "parameters": {"dtype": "int16"}}
    frame = bench.run(described(peers={"theirs": library}), effort="quick", **options)
    assert list(frame.status) == ["ok"] * 3
    assert (set(frame.parameters), set(frame.peer)) == ({"dtype=int16"}, {"", "Some Library"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arrays": lambda size: None}, r"arrays must be a function that takes \(size, dtype\)"),
        ({"arrays": lambda size, dtype: []}, "must give a bench.Tiling, not list"),
        ({"arrays": lambda size, dtype: ragged(size, dtype, starts=[0])}, "each tile's start"),
        ({"arrays": lambda size, dtype: 1 / 0}, r"test_descriptions.py:\d+: ZeroDivisionError"),
        ({"flops": 2}, "flops belongs in the bench.Tiling"),
        ({"parameters": {"dtype": bench.Parameter(["a b"], ["a b"])}}, "parameter 'dtype'"),
        ({"kernels": {"other": bench.Kernels(opencl="a.cl")}}, "no launch or file, or a peer"),
        ({"peers": {"a": bench.Library(row_sums, "A")}}, "the library's name, and then a function"),
    ],
)
def test_a_mistake_in_the_long_form_is_named(changes, message):
    with pytest.raises(bench.UsageError, match=message):
        bench.run(described(**changes), devices="python")
