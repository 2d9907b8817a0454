"""Every kernel, on every device here, against the interpreted reference."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from hypothesis import given, settings
from hypothesis import strategies as st

from bench._inputs.rows import mostly
from bench._measure.device_worker import DeviceWorker
from bench._measure.feasibility import blank_measurement
from bench._measure.modes import MODES, native_mode
from bench._run import datasets
from bench._run.remote_worker import RemoteWorker
from bench._units import KIB, MIB

import jobs
from support import (
    FLOAT_TASKS,
    assert_only_own_tiles_written,
    edges_of,
    interpreted_on,
    inventory,
    opencl_cpu,
    repeated_to,
    task_named,
)

ALPHABETS = [bytes(range(256)), b"ACGTacgt---..~", b"-", b"~", b"UuRYKMBVDHSWN@[`{"]
ALPHABETS += [b",-./}~\x7f\xad\xae\xfe\xff\x0d"]
ALPHABETS += [b"ACGTacgt" * 9 + b"N", b"ACGTacgt" * 60 + b"BEFUSW@\x01\x21\xc1\xe3\x14"]
TASKS = ["gapmap", "revcomp", "kmers k=2", "kmers k=25", "kmers k=32"]
REAL = {device.info.id: device for device in inventory().devices if device.info.id != "python"}
GPU_SHAPE, PORTABLE = "GPU shape on the CPU", "CPU shape without AVX2"


@st.composite
def rows(draw):
    width = draw(st.sampled_from([1, 16, 64, 4 * KIB, 8 * KIB, 32 * KIB, 64 * KIB]))
    size = max(0, width * draw(st.integers(0, 3)) + draw(st.integers(-17, 17)))
    alphabet = np.frombuffer(draw(st.sampled_from(ALPHABETS)), np.uint8)
    return np.random.default_rng(draw(st.integers(0, 2**32))).choice(alphabet, size)


@pytest.fixture(scope="module", params=[*REAL, GPU_SHAPE, PORTABLE])
def worker(request):
    device = REAL.get(request.param) or opencl_cpu()
    if request.param == GPU_SHAPE:
        device = replace(device, info=replace(device.info, kind="apu"))
    with closing(RemoteWorker(device, {})) as worker:
        worker.modes = MODES
        if request.param == PORTABLE:
            worker.call(jobs.hide_avx2)
            # Only its kernels differ from the real device's, so whole rows and chunks will do.
            worker.modes = {name: MODES[name] for name in ("pageable", "overlap")}
        yield worker


def cases(worker, workload):
    device = worker.device
    for variant in task_named(workload).kernels if device.runs_kernels else [""]:
        for name, mode in worker.modes.items():
            case = task_named(workload).case(1, device.info.id, name, variant)
            if (
                mode.suits(device)
                and blank_measurement(case, task_named(workload), device).status == "ok"
            ):
                yield case


@pytest.mark.parametrize("workload", TASKS)
@settings(max_examples=25)
@given(row=rows(), seed=st.integers(0, 99))
def test_any_row_gives_the_references_output_in_every_mode(worker, workload, row, seed):
    dataset = interpreted_on(workload, row, seed)
    for case in cases(worker, workload):
        if case.mode != "zero-copy" or not worker.call(jobs.false_zero_copy):
            worker.call(DeviceWorker.check_edges, case, [dataset])


@pytest.mark.parametrize("workload", FLOAT_TASKS)
def test_floating_point_kernels_are_right_in_every_mode_and_on_a_range_of_tiles(worker, workload):
    for case in cases(worker, workload):
        edges = edges_of(workload)
        if case.mode in ("host", "pageable"):
            assert_only_own_tiles_written(worker, case, edges)
        else:
            edges = datasets.at_chunk_edges(edges)[-2:]
        if case.mode != "zero-copy" or not worker.call(jobs.false_zero_copy):
            worker.call(DeviceWorker.check_edges, case, edges)


@pytest.mark.parametrize("workload", TASKS)
@pytest.mark.parametrize("size", [8 * MIB, 8 * MIB + 4099])
def test_sizes_that_stream_their_stores_are_right(worker, workload, size):
    pattern = np.random.default_rng(1).integers(0, 256, 100_003, np.uint8)
    if letters := b"ACGTacgt" * workload.startswith("kmers"):
        pattern, size = mostly(letters, pattern, seed=1), size - 7 * MIB
    dataset = repeated_to(workload, size, pattern)
    device = worker.device
    case = task_named(workload).case(
        size, device.info.id, native_mode(device), "tuned" * device.runs_kernels
    )
    worker.call(DeviceWorker.check_edges, case, [dataset])


@pytest.mark.parametrize("workload", TASKS)
@settings(max_examples=15)
@given(row=rows().filter(len), data=st.data())
def test_a_range_of_tiles_writes_its_own_elements_and_no_others(worker, workload, row, data):
    dataset = interpreted_on(workload, row)
    first = data.draw(st.integers(0, len(dataset.problem.tiles) - 1))
    tiles = range(first, data.draw(st.integers(first + 1, len(dataset.problem.tiles))))
    for variant in task_named(workload).kernels:
        case = task_named(workload).case(1, worker.device.info.id, "pageable", variant)
        assert_only_own_tiles_written(worker, case, [dataset], tiles)


@pytest.mark.parametrize("flagged_byte", [None, 0, 70_001, 260 * KIB - 1])
def test_probes_really_move_every_byte_and_do_every_operation(worker, flagged_byte):
    for ceiling, config, source, target in worker.call(jobs.run_probes, 260 * KIB, flagged_byte):
        if ceiling == "read":
            assert target.any() == (flagged_byte is not None)
        elif ceiling == "write":
            assert target.all()
        elif ceiling == "copy":
            order = -1 if "-DMIRRORED=1" in config.flags else 1
            assert np.array_equal(source.reshape(-1, 64)[::order].ravel(), target)
        else:
            assert (target[:: config.per_item] == 1).all()


def test_probes_work_when_they_come_from_the_drivers_cache(tmp_path, monkeypatch):
    """PoCL 3 on AMD's Zen 4 could store a build that it cannot read back."""
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    for _ in ("built", "read back"):
        with closing(RemoteWorker(opencl_cpu(), {})) as worker:
            assert worker.call(jobs.first_probe_finds_a_flag)


def test_the_reference_complements_every_byte_as_biopython_does():
    row = np.arange(128, dtype=np.uint8)
    out = interpreted_on("revcomp", row).arrays["out"]
    assert out.tobytes().decode() == reverse_complement(row.tobytes().decode())


@settings(max_examples=30)
@given(row=rows(), data=st.data())
def test_the_reference_maps_positions_as_a_plain_scan_does(row, data):
    gapmap = SimpleNamespace(**task_named("gapmap").names_beside_reference)
    index = interpreted_on("gapmap", row).arrays["index"]
    columns = [n for n, byte in enumerate(row.tobytes(), 1) if byte not in b"-.~"]
    assert gapmap.column_of(row.data, index.data, len(columns) + 1) == 0
    for position in data.draw(st.lists(st.integers(1, len(columns)))) if columns else ():
        assert gapmap.column_of(row.data, index.data, position) == columns[position - 1]
        assert gapmap.position_of(row.data, index.data, columns[position - 1]) == position
