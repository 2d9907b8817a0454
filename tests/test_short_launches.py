"""No launch is long enough for a display's watchdog, and cutting one changes no answer."""

from contextlib import closing
from dataclasses import replace

import pytest

from bench._backends import host, short_launches
from bench._backends.base import Elapsed
from bench._backends.opencl_traits import Properties, has_watchdog
from bench._backends.short_launches import LONGEST_S, ShortLaunches
from bench._measure.checking import Referee
from bench._measure.device_worker import DeviceWorker
from bench._measure.modes import MODES
from bench._measure.probes import Target
from bench._measure.sampling import StopRule
from bench._run.remote_worker import RemoteWorker
from bench._units import GIB, KIB, MIB
from bench._workloads.registry import WORKLOADS

from support import edges_of, opencl_cpu, task_named, with_features


class Card:
    """A kernel, its stream and a clock. A launch takes a set time for each tile."""

    def __init__(self, tile_s):
        self.tile_s, self.now, self.launched, self.waits, self.flushes = tile_s, 0.0, [], 0, 0

    def bind(self, problem, buffers, tiles):
        def launch(stream):
            start, self.now = self.now, self.now + 1e-4 + len(tiles) * self.tile_s
            self.launched.append(tiles)
            return Elapsed(start, self.now)

        return launch

    def wait(self):
        self.waits += 1

    def flush(self):
        self.flushes += 1

    def runs(self, name, size, variant, has_watchdog=True):
        """The first two: the ranges that each launched, and how often it waited."""
        task, serial = task_named(name), host.list_devices()[1]
        info = replace(serial.info, compute_units=8)
        device = with_features(replace(serial, info=info), has_watchdog=has_watchdog)
        problem = task.describe(size)
        kernel = ShortLaunches(self, task.kernels[variant].gpu, device, lambda: self.now)
        launch = kernel.bind(problem, {}, problem.tiles)
        for _ in range(2):
            self.launched, self.waits, self.flushes, start = [], 0, 0, self.now
            assert launch(self) == Elapsed(start, self.now)
            assert [tile for tiles in self.launched for tile in tiles] == list(problem.tiles)
            yield self.launched, self.waits


def test_a_slow_device_never_gets_a_long_launch_and_is_waited_for_only_the_first_time():
    card = Card(tile_s=0.03)
    (first, waits), (later, no_waits) = card.runs("matmul n=4096 dtype=float32", 128 * MIB, "naive")
    assert [len(tiles) for tiles in first] == [1, 6, 6, 6, 6, 6, 1]
    assert [len(tiles) for tiles in later] == [5, 5, 6, 5, 5, 6]
    assert 6 * card.tile_s < LONGEST_S < 7 * card.tile_s
    assert (waits, no_waits, card.flushes) == (8, 0, 6)


def test_a_fast_device_is_timed_on_a_single_launch():
    (first, _), (later, waits) = Card(tile_s=1e-8).runs("revcomp", GIB, "tuned")
    assert [len(tiles) for tiles in first[:2]] == [4096, 32768]
    assert (len(later), waits) == (1, 0)


def test_slow_groups_still_fill_the_device():
    _, (later, _) = Card(tile_s=1).runs("neuron steps=100000 dtype=float32", 64 * KIB, "tuned")
    assert {len(tiles) for tiles in later} == {8 * 128 // 64}


def test_without_a_watchdog_only_more_items_than_32_bits_can_count_are_cut():
    for size, variant, launches in (GIB, "naive", 1), (5 * GIB, "tuned", 1), (5 * GIB, "naive", 3):
        for launched, waits in Card(tile_s=1).runs("revcomp", size, variant, has_watchdog=False):
            assert (len(launched), waits) == (launches, 0)


@pytest.mark.parametrize(
    ("is_cpu", "says", "watched"),
    [(True, None, False), (False, None, True), (False, True, True), (False, False, False)],
)
def test_a_gpu_has_a_watchdog_unless_its_driver_denies_it(is_cpu, says, watched):
    assert has_watchdog(Properties("", "", "", is_cpu, False, says)) == watched


def cut_finely(worker):
    """Every launch is too long, and all that reach the driver are kept."""
    import pyopencl as cl

    short_launches.LONGEST_S, short_launches.FIRST_OPERATIONS = 0, 1
    enqueue, worker.events = cl.enqueue_nd_range_kernel, []

    def keep(*arguments):
        worker.events.append(enqueue(*arguments))
        return worker.events[-1]

    cl.enqueue_nd_range_kernel = keep


def launches_of_second_run(worker, case, dataset):
    """Their number, their time from first to last, and the time of the kernel's phase."""
    route = worker.route(case, dataset.task, dataset.problem)
    Referee(route, dataset).check("while it finds its pace")
    Referee(route, dataset).check("at that pace")
    worker.events.clear()
    kernel_s, events = route.run().phase("kernel"), worker.events
    return len(events), (events[-1].profile.end - events[0].profile.start) / 1e9, kernel_s


def launch_count(worker):
    return len(worker.events)


@pytest.fixture(scope="module")
def watched():
    device = opencl_cpu()
    info = replace(device.info, kind="apu", compute_units=1)
    with closing(
        RemoteWorker(with_features(replace(device, info=info), has_watchdog=True), {})
    ) as worker:
        worker.call(cut_finely)
        yield worker


@pytest.mark.parametrize("name", WORKLOADS)
def test_cut_launches_are_right_in_every_mode_and_timed_as_one(watched, name):
    dataset = max(edges_of(name), key=lambda each: len(each.problem.tiles))
    for mode in MODES:
        if MODES[mode].suits(watched.device):
            case = dataset.task.case(1, watched.device.info.id, mode, "tuned")
            count, first_to_last_s, kernel_s = watched.call(launches_of_second_run, case, dataset)
            assert count > 1
            if not MODES[mode].streams:
                assert kernel_s == pytest.approx(first_to_last_s, abs=1e-8)


def forget_launches(worker):
    worker.events.clear()


def test_the_probes_are_cut_too(watched):
    watched.call(forget_launches)
    probes = watched.call(DeviceWorker.probe, [Target(MIB, "warm")], StopRule(0, most=5), False)
    assert watched.call(launch_count) > 64 * sum(len(probe.seconds) for probe in probes) > 0
