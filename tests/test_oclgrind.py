"""No OpenCL kernel reaches outside its buffers, or races. A real device may hide both."""

from functools import cache

import numpy as np
import pytest

from bench._measure.device_worker import DeviceWorker
from bench._run import datasets
from bench._units import KIB
from bench._workloads.loading import load_task
from bench._workloads.registry import WORKLOADS
from bench._workloads.scaffold import write_workload
from bench._workloads.sources import Source

import jobs
from oclgrind import simulator
from support import assert_only_own_tiles_written, edit, task_named

# With the most operations of an edge that is simulated, for tuned kernels and for naive ones.
TASKS = {
    "gapmap": (140_000, 4200),
    "revcomp": (66_000, 300),
    "kmers k=1": (70, 20),
    "kmers k=32": (16_400, 70),
    "chisq points=64 dtype=float32": (300_000, 80_000),
    "chisq points=4096 dtype=float64": (80_000, 20_000),
    "neuron dtype=float32": (80_000, 20_000),
    "neuron dtype=float64": (15_000, 5000),
    "spmv dtype=float32": (45_000, 15_000),
    "spmv dtype=float64": (15_000, 5000),
    "matmul dtype=float32": (290_000, 1000),
    "matmul dtype=float64": (10_000, 20),
}


@pytest.fixture(scope="module", params=["cpu", "apu"], ids=["CPU shapes", "GPU shapes"])
def worker(request):
    # Optimised or inlined, the CPU shapes have instructions that Oclgrind cannot simulate.
    plain = {"build_options": "-cl-opt-disable -Dalways_inline="}
    settings = plain if request.param == "cpu" else {"local_mem_size": 64 * KIB}
    with simulator(request.param, **settings) as worker:
        yield worker


@cache
def edges_up_to(name, operations):
    task = task_named(name)
    examples = (each for each in task.edges(seed=1) if each[0].operations <= operations)
    return [datasets.interpreted_dataset(task, example) for example in examples]


def case_of(task, variant="tuned"):
    return task.case(1, "opencl", "pageable", variant)


def test_no_workload_is_left_out():
    assert {task_named(name).workload for name in TASKS} == set(WORKLOADS)


@pytest.mark.parametrize("name", TASKS)
def test_every_variant_is_right_and_clean_at_the_edges(worker, name):
    task = task_named(name)
    for variant in task.kernels:
        edges = edges_up_to(name, TASKS[name][variant == "naive"])
        worker.call(DeviceWorker.check_edges, case_of(task, variant), edges)
        assert worker.findings() == ""


@pytest.mark.parametrize("name", [name for name in TASKS if name[-2:] not in ("64", "=1")])
def test_a_range_of_tiles_is_right_and_clean(worker, name):
    edges = edges_up_to(name, TASKS[name][0])
    edges = [each for each in edges if len(each.problem.tiles) > 2][:1]
    assert_only_own_tiles_written(worker, case_of(task_named(name)), edges)
    assert worker.findings() == ""


def test_the_probes_are_right_and_clean(worker):
    size = 68 * KIB if worker.device.info.kind == "cpu" else 20 * KIB
    for ceiling, config, source, target in worker.call(jobs.run_probes, size, size - 1):
        order = -1 if "-DMIRRORED=1" in config.flags else 1
        copied = np.array_equal(source.reshape(-1, 64)[::order].ravel(), target)
        assert {"read": target[0] == 1, "write": target.all(), "copy": copied}[ceiling]
    assert worker.call(count_steps) == {"fp32": {1}, "fp64": {1}}
    assert worker.findings() == ""


def count_steps(worker):
    """What the arithmetic probes write, with so few steps that they can be simulated."""
    from bench._measure import probes

    probes.FMAS_PER_BYTE, backend, found = 3, worker.backend, {}
    problem = probes.probe_problem(4 * KIB)
    for ceiling, spec in probes.arithmetic_probes(backend.device):
        arrays = {name: np.zeros(problem.size, np.uint8) for name in ("source", "target")}
        arrays = jobs._launch(backend, backend.compile(spec), problem, arrays, problem.tiles)
        found[ceiling] = set(arrays["target"][:: spec.config.per_item].tolist())
    return found


def template_edges(folder):
    task = load_task(folder)
    examples = (each for each in task.edges(seed=1) if each[0].size < 5000)
    return task, [datasets.interpreted_dataset(task, example) for example in examples]


def test_the_template_is_right_and_clean(worker, tmp_path):
    write_workload(tmp_path / "gc")
    task, edges = template_edges(tmp_path / "gc")
    worker.call(DeviceWorker.check_edges, case_of(task), edges)
    assert worker.findings() == ""


def test_a_read_of_one_byte_too_many_is_caught_though_the_answer_is_right(worker, tmp_path):
    write_workload(tmp_path / "overrun")
    reads_on = "counts[tile] = count; (void)*(volatile __global const uchar *)(row + length);"
    edit(tmp_path / "overrun/kernel.cl", "counts[tile] = count;", reads_on)
    task, edges = template_edges(tmp_path / "overrun")
    worker.call(DeviceWorker.check_edges, case_of(task), edges[:1])
    assert "Invalid read of size 1 at global memory" in worker.findings()


def drop_last_barrier(worker):
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    Source.numbered = property(lambda source: "".join(source.text.rsplit(barrier, 1)))


def test_a_missing_barrier_is_caught():
    name = "spmv dtype=float32"
    with simulator("apu") as worker:
        worker.call(drop_last_barrier)
        dataset = edges_up_to(name, TASKS[name][1])[8]
        worker.call(jobs.run_tiles, case_of(dataset.task), dataset, dataset.problem.tiles)
        assert "data race at local memory" in worker.findings()
