"""The CUDA kernels' logic, against the interpreted reference, with no card."""

import shutil
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from bench._measure.device_worker import DeviceWorker
from bench._processes.worker import WorkerError
from bench._results.model import Tuning
from bench._run import datasets
from bench._run.remote_worker import RemoteWorker
from bench._units import KIB
from bench._workloads.loading import load_task
from bench._workloads.scaffold import write_workload

import jobs
from emulated_cuda import DEVICE
from support import FLOAT_TASKS, assert_only_own_tiles_written, edges_of, edit, task_named

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("g++"), reason="the emulator needs Linux and g++"
)

TASKS = ["gapmap", "revcomp", "kmers k=1", "kmers k=21", "kmers k=32", *FLOAT_TASKS]


@pytest.fixture(scope="module")
def worker():
    with closing(RemoteWorker(DEVICE, {})) as worker:
        yield worker


def case_of(task, variant="tuned"):
    return task.case(1, "cuda:0", "pageable", variant)


@pytest.mark.parametrize("name", TASKS)
def test_every_variant_is_right_at_the_edges_and_on_a_range_of_tiles(worker, name):
    task = task_named(name)
    for variant in task.kernels:
        worker.call(DeviceWorker.check_edges, case_of(task, variant), edges_of(name))
        assert_only_own_tiles_written(worker, case_of(task, variant), edges_of(name))


@pytest.mark.parametrize("name", ["gapmap", "revcomp", "kmers", *FLOAT_TASKS[::2]])
def test_the_farthest_settings_that_tune_may_try_are_right(name):
    task = task_named(name)
    shape = task.kernels["tuned"].gpu
    groups = shape.group_size, *shape.other_group_sizes
    per_items = shape.per_item, *shape.other_per_items
    with closing(RemoteWorker(DEVICE, {})) as worker:
        for pick in (min, max):
            worker.call(DeviceWorker.retune, task.name, Tuning(pick(groups), pick(per_items)))
            edges = datasets.at_chunk_edges(edges_of(name)) + edges_of(name)[-2:]
            worker.call(DeviceWorker.check_edges, case_of(task), edges)


def test_a_thousand_steps_stay_within_the_tolerance_with_a_biased_division(worker):
    task = task_named("neuron steps=1000")
    dataset = datasets.shared_dataset(task, 64 * KIB, seed=1).open()
    assert worker.call(jobs.accuracy, case_of(task), dataset).share_of_tolerance < 0.5


def test_the_template_is_right_and_the_emulator_notices_a_read_past_the_end(worker, tmp_path):
    write_workload(tmp_path / "gc")
    task = load_task(tmp_path / "gc")
    edges = datasets.edge_datasets(task, seed=1)
    worker.call(DeviceWorker.check_edges, case_of(task), edges)

    edit(tmp_path / "gc/kernel.cu", "row[i] & 0xdf", "(row[i] | row[i + 16] >> 7) & 0xdf")
    broken = [replace(each, task=load_task(tmp_path / "gc")) for each in edges[:1]]
    with closing(RemoteWorker(DEVICE, {})) as fresh, pytest.raises(WorkerError, match="Segm"):
        fresh.call(DeviceWorker.check_edges, case_of(task), broken)
