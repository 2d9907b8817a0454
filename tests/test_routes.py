"""Chunks, sets and narrowed devices, on real drivers."""

import ctypes
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._analysis.run import Run
from bench._backends import host
from bench._backends.base import Elapsed, ordinary
from bench._backends.device import DeviceSet, ZeroCopy
from bench._backends.recording import NativeCall
from bench._errors import CannotRunError
from bench._inputs.rows import generate_row
from bench._measure.device_worker import DeviceWorker
from bench._measure.routes import replay
from bench._measure.routes.route import Engine, Job
from bench._measure.routes.split import Split, divide
from bench._measure.sampling import StopRule
from bench._measure.stopwatch import Method
from bench._measure.timeline import PhaseTimer, StepwiseTimer
from bench._plan.cases import native_case
from bench._run import applying, datasets
from bench._run.remote_worker import RemoteWorker
from bench._units import GIB, KIB, MIB
from bench._workloads.registry import WORKLOADS

import jobs
from made_up import link, memory, results, timed
from support import (
    bench,
    edges_of,
    inventory,
    kernel_devices,
    opencl_cpu,
    read_csv,
    repeated_to,
    task_named,
    with_features,
    worker_for,
)

BRIEFLY = Method(StopRule(0), "cold")
ONE = np.ones(1, np.uint8)


@pytest.mark.parametrize("device", kernel_devices(), ids=lambda device: device.info.id)
@pytest.mark.parametrize("workload", ["gapmap", "revcomp"])
def test_each_chunk_goes_up_then_runs_then_comes_down_and_no_slot_is_reused_early(device, workload):
    with worker_for(device, workload, 25 * MIB + 4099) as (worker, blank):
        case = replace(blank.case, mode="overlap")
        found = worker.call(DeviceWorker.measure, replace(blank, case=case), BRIEFLY)
    lanes = {lane.phase: lane for lane in found.timeline}
    up, kernel, down = (lanes[phase] for phase in ("upload", "kernel", "download"))
    assert (found.chunk_bytes, len(kernel.starts), found.clock_fault) == (4 * MIB, 7, "")
    for earlier, later in (up.ends, kernel.ends), (kernel.ends, down.ends):
        assert all(a <= b for a, b in zip(earlier, later, strict=True))
    assert all(a <= b for a, b in zip(down.ends, up.ends[4:], strict=False))


@pytest.mark.parametrize("device", kernel_devices(), ids=lambda device: device.info.id)
@pytest.mark.parametrize(
    ("workload", "size", "is_one_chunk"),
    [
        ("revcomp", 25 * MIB + 4099, False),
        ("gapmap", 65 * MIB + 4099, False),
        ("spmv iterations=2", 9 * MIB, False),
        ("neuron steps=100", MIB, True),
    ],
)
def test_staged_is_right_on_several_threads_and_has_its_phases_from_runs_of_their_own(
    device, workload, size, is_one_chunk
):
    with worker_for(device, workload, size, "staged") as (worker, blank):
        found = worker.call(DeviceWorker.measure, blank, BRIEFLY)
    samples, lanes = found.samples, {lane.phase: lane for lane in found.timeline}
    assert (found.chunk_bytes >= size, len(samples.total)) == (is_one_chunk, 7)
    assert [*map(len, (samples.staging, samples.upload, samples.kernel, samples.download))] == [
        3
    ] * 4
    firsts = [lanes[phase].starts[0] for phase in ("staging", "upload", "kernel", "download")]
    assert 0 <= min(firsts) <= firsts[1] < firsts[2] < firsts[3]


def test_launches_that_are_paced_for_a_watchdog_are_staged_in_large_chunks():
    watched = with_features(opencl_cpu(), has_watchdog=True)
    with worker_for(watched, "neuron steps=60", 2 * MIB, "staged") as (worker, blank):
        assert worker.call(DeviceWorker.measure, blank, None).chunk_bytes > 2 * MIB


def test_an_error_of_the_driver_ends_a_replay_and_is_raised():
    status = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda code: code)
    address, flags = ctypes.cast(status, ctypes.c_void_p).value, np.zeros(2, np.uint8)
    scripts = [
        [NativeCall(address, (code,)), replay.copy(flags[n:][:1], ONE)]
        for n, code in enumerate((0, 7))
    ]
    with pytest.raises(RuntimeError, match="the driver gave error 7"):
        replay.Replay(scripts)()
    assert flags.tolist() == [1, 0]


def test_overlap_on_a_card_is_judged_by_bare_copies_that_take_turns_with_it():
    card = replace(cpu := opencl_cpu(), info=replace(cpu.info, kind="gpu"))
    with worker_for(card, "revcomp", 64 * MIB, "overlap") as (worker, blank):
        samples = worker.call(DeviceWorker.measure, blank, Method(StopRule(0), "warm")).samples
    assert len(samples.link) >= len(samples.total) == 7
    probes = [*memory("cuda:0", 1), *link("cuda:0", 10)]
    (timing,) = Run(results(timed("cuda:0", 25, mode="overlap", link=20), probes=probes)).every(
        "gapmap"
    )
    assert timing.total_efficiency == pytest.approx(0.8)


def test_two_gibibytes_stream_through_a_device_that_holds_one():
    if psutil.virtual_memory().available < 8 * GIB:
        pytest.skip("it needs 8 GiB of free memory")
    selection = "--devices", opencl_cpu().info.id, "--sizes", "2G", "--workloads", "gapmap"
    done = bench("check", *selection, "--variants", "tuned", POCL_MEMORY_LIMIT="1")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "2 ok, 5 skipped")
    passed = [line.split()[3] for line in done.stdout.splitlines() if line.startswith("ok ")]
    assert passed == ["staged", "overlap"]
    assert done.stdout.count("iB; staged and overlap can stream the input through it") == 5


def test_apply_streams_what_the_largest_buffer_cannot_hold():
    row, device = generate_row(2, 9 * MIB + 5), with_features(opencl_cpu(), largest_buffer=8 * MIB)
    expected = repeated_to("revcomp", len(row), row).arrays["out"]
    assert np.array_equal(applying.transform(task_named("revcomp"), row, device)["out"], expected)


@given(size=st.integers(0, 700 * KIB), offsets=st.tuples(st.integers(0, 64), st.integers(0, 64)))
def test_the_staging_copy_moves_its_bytes_and_no_others_at_any_alignment(size, offsets):
    source = np.random.default_rng(size).integers(1, 256, size + 64, np.uint8)[offsets[0] :][:size]
    around = ordinary(size + 256)
    around[:] = 0
    target = around[offsets[1] :][:size]
    replay.Replay([[replay.copy(target, source, past_caches=size % 3 > 0)]])()
    assert np.array_equal(target, source)
    assert np.count_nonzero(around) == size


def test_a_split_between_sub_devices_or_with_threads_is_checked_timed_and_reported(tmp_path):
    cpu = opencl_cpu().info
    if cpu.compute_units < 2:
        pytest.skip("it needs two cores")
    sets = [f"{cpu.id}@1+{cpu.id}@1", f"{cpu.id}+threads"]
    selection = "--devices", ",".join(sets), "--sizes", "3000001", "--variants", "tuned"
    done = bench("run", "--quick", *selection, "--out", tmp_path)
    assert done.returncode == 0, done.stdout
    rows = [row for row in read_csv(tmp_path / "results.csv") if row["mode"] == "split"]
    assert sorted(row["device"] for row in rows) == sorted(2 * sets)
    for row in rows:
        assert (row["status"], row["starts_in"], row["kernel_efficiency"]) == ("ok", "pinned", "")
        assert float(row["total_efficiency"]) > 0
        shares = [float(share) for share in row["shares"].split(";")]
        assert min(shares) > 0
        assert sum(shares) == pytest.approx(1, abs=0.002)
    assert "Several devices together" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_card_in_a_set_takes_its_share_in_chunks_and_starts_first(workload):
    cpu = opencl_cpu()
    card = with_features(
        replace(cpu, info=replace(cpu.info, kind="gpu")), zero_copy=ZeroCopy("pinned")
    )
    members = DeviceSet.of([inventory().devices[2], card])
    size = MIB if workload == "matmul" else 9 * MIB  # Its work grows faster than its size.
    with worker_for(members, workload, size + 4099) as (worker, blank):
        worker.call(DeviceWorker.check_edges, blank.case, edges_of(workload))
        lanes = worker.call(DeviceWorker.measure, blank, BRIEFLY).timeline
    starts = {(lane.member, lane.phase): lane.starts[0] for lane in lanes if lane.phase != "host"}
    assert set(starts) == {(0, "kernel"), (1, "upload"), (1, "kernel"), (1, "download")}
    assert starts[1, "upload"] < starts[0, "kernel"]


class Clockwork(host.Backend):
    """A device on a fake clock, whose kernels run beside the host. Its driver reports late."""

    now = 0.0

    def __init__(self, seconds_per_byte, lag_s):
        super().__init__(inventory().devices[1])
        self.seconds_per_byte, self.lag_s, self.end = seconds_per_byte, lag_s, 0.0

    def bind(self, problem, buffers, tiles):
        def launch(stream):
            self.end = Clockwork.now + self.seconds_per_byte * len(tiles) * 4096
            times = Elapsed(Clockwork.now, self.end)
            return SimpleNamespace(start=times.start, since=times.since, wait=self.wait)

        return launch

    def wait(self):
        Clockwork.now = max(Clockwork.now, self.end + self.lag_s)

    def stream(self):
        stream = super().stream()
        stream.wait = self.wait
        return stream


@pytest.mark.parametrize(
    ("paces", "lags_s", "new_timer", "first_share"),
    [
        ((1, 3), (0, 0), PhaseTimer, 0.75),
        ((1, 3), (0, 0), StepwiseTimer, 0.75),
        ((1, 1), (1e-3, 1e-3), PhaseTimer, 0.5),
        ((1, 1), (0, 4e-4), PhaseTimer, 0.54),
    ],
)
def test_shares_follow_the_measured_rates(monkeypatch, paces, lags_s, new_timer, first_share):
    monkeypatch.setattr("bench._measure.timeline.perf_counter", lambda: Clockwork.now)
    members = [Clockwork(1e-9 * pace, lag_s) for pace, lag_s in zip(paces, lags_s, strict=True)]
    engines = tuple(Engine(member, member) for member in members)
    route = Split(
        Job(task_named("revcomp").describe(4 * MIB), task_named("revcomp").reference(True), engines)
    )
    assert route.shares == (0.5, 0.5)
    route.balance(new_timer)
    assert route.shares == pytest.approx((first_share, 1 - first_share), abs=0.003)


@given(count=st.integers(0, 300_000), rates=st.lists(st.floats(1e-3, 1e3), min_size=2, max_size=5))
def test_a_division_gives_every_tile_to_one_member_and_each_member_some(count, rates):
    parts = divide(count, rates)
    assert [0, *(part.stop for part in parts)] == [*(part.start for part in parts), count]
    assert all(part.start <= part.stop for part in parts)
    assert all(parts) or count < len(rates)


@pytest.mark.parametrize("whole", ["threads", "opencl"])
def test_a_device_narrowed_to_one_core_keeps_only_one_busy(whole):
    device = opencl_cpu() if whole == "opencl" else inventory().devices[2]
    dataset = datasets.shared_dataset(task_named("revcomp"), 32 * MIB, 1).open()
    case = native_case(task_named("revcomp"), 32 * MIB, device.narrowed(1))
    case = replace(case, variant="naive" * device.runs_kernels)
    with closing(RemoteWorker(device, {}, narrowed=[device.narrowed(1)])) as worker:
        assert worker.call(jobs.busy_cores, case, replace(dataset, arrays={})) < 1.3


@pytest.mark.parametrize("mode", ["managed", "pinned"])
def test_more_memory_than_is_free_is_never_asked_for(mode):
    cpu = opencl_cpu()
    card = replace(cpu, info=replace(cpu.info, kind="gpu"))
    with worker_for(card, "revcomp", mode=mode) as (worker, blank):
        worker.call(jobs.set_free_memory, 2 * MIB - 1)
        with pytest.raises(CannotRunError, match="it needs 2 MiB, and the card has") as refusal:
            worker.call(DeviceWorker.measure, blank, BRIEFLY)
        assert refusal.value.status == "skipped"
        worker.call(jobs.set_free_memory, 2 * MIB)
        assert worker.call(DeviceWorker.measure, blank, BRIEFLY).samples.download
