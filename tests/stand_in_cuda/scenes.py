"""What the tests do with the backend, in a process that has the stand-in as its driver."""

import ctypes
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_float, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from bench._backends import cuda
from bench._measure.checking import Referee
from bench._measure.device_context import kernel_spec
from bench._measure.device_worker import DeviceWorker
from bench._measure.timeline import PhaseTimer
from bench._run import datasets
from bench._units import MIB
from bench._workloads.loading import shipped_task

SIZE = 5 * 4096


@cache
def backend(card=0):
    return cuda.Backend(cuda.list_devices(None)[card])


def log():
    return Path(os.environ["STAND_IN_LOG"]).read_text().splitlines()


def logged_by(call):
    before = len(log())
    return call(), log()[before:]


def example(name):
    task = shipped_task(name)
    return task, datasets.interpreted_dataset(task, task.example(SIZE, seed=1))


def checked_route(name, mode):
    task, dataset = example(name)
    device = backend().device
    case = task.case(SIZE, device.info.id, mode, "tuned")
    route = DeviceWorker(device, {}).route(case, task, dataset.problem)
    Referee(route, dataset).check("before timing")
    return route


def sample(name, mode):
    """Give the phases of a warm sample, and the driver's log of it."""
    route = checked_route(name, mode)
    route.run()
    found, lines = logged_by(route.run)
    return {lane.phase for lane in found.lanes}, lines


def prefetches_before_finishing():
    """Give what has come back to the host when the clock of a managed `gapmap` stops."""
    route, found = checked_route("gapmap", "managed"), []
    before = len(log())

    class Timer(PhaseTimer):
        def stop(self):
            found.extend(log()[before:])
            return super().stop()

    route.run(Timer)
    return [line.removeprefix("prefetch ") for line in found if line.startswith("prefetch host")]


def managed_without_concurrent_access():
    os.environ["STAND_IN_CONCURRENT_MANAGED_ACCESS"] = "0"
    try:
        return sample("revcomp", "managed")
    finally:
        del os.environ["STAND_IN_CONCURRENT_MANAGED_ACCESS"]


def joined_span_before_and_after_more_commands():
    backend().activate()
    stream, buffer = backend().stream(), backend().allocate(MIB)
    joined = stream.zero(buffer, MIB).through(stream.zero(buffer, MIB))
    stream.wait()
    before = joined.since(joined)
    later = [stream.zero(buffer, 1) for _ in range(100)]
    later[-1].wait()
    return before, joined.since(joined)


def replay_on_threads(count):
    """Run revcomp by the raw handles alone. Give each thread's statuses, and if it was right."""
    task, dataset = example("revcomp")
    card, driver, problem = backend(), ctypes.CDLL("libcuda.so.1"), dataset.problem
    card.activate()
    kernel = card.compile(kernel_spec(task.kernels["tuned"], "gpu"))

    def prepared():
        buffers = {name: card.allocate(SIZE) for name in ("row", "out")}
        bound, row, out = kernel.bind(problem, buffers, problem.tiles), *map(card.pin, [SIZE] * 2)
        row[:] = dataset.arrays["row"]
        return card.stream(), buffers, row, out, bound.raw(), bound

    def replay(lane):
        stream, buffers, row, out, raw, _ = lane
        on, size, start, end = c_void_p(stream.handle), c_size_t(SIZE), c_void_p(), c_void_p()
        there, back = (c_void_p(int(buffer)) for buffer in buffers.values())
        shape = c_void_p(raw.function), *raw.grid, *raw.block, 0
        statuses = {
            driver.cuCtxSetCurrent(c_void_p(card.context_handle)),
            driver.cuEventCreate(byref(start), 0),
            driver.cuEventCreate(byref(end), 0),
            driver.cuEventRecord(start, on),
            driver.cuMemcpyHtoDAsync_v2(there, c_void_p(row.ctypes.data), size, on),
            driver.cuLaunchKernel(*shape, on, c_void_p(raw.parameters), None),
            driver.cuMemcpyDtoHAsync_v2(c_void_p(out.ctypes.data), back, size, on),
            driver.cuEventRecord(end, on),
            driver.cuEventSynchronize(end),
            driver.cuEventElapsedTime(byref(c_float()), start, end),
            driver.cuStreamSynchronize(on),
        }
        return statuses, np.array_equal(out, dataset.arrays["out"])

    lanes = [prepared() for _ in range(count)]
    gc.collect()
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(replay, lanes))


def round_trip_through_registered_memory():
    """Do it twice, since the second array is likely to lie where the first one did."""
    card, rng, were_right = backend(), np.random.default_rng(1), []
    card.activate()
    stream, buffer = card.stream(), card.allocate(4 * MIB + 1)
    for _ in range(2):
        there, back = card.pin(4 * MIB + 1), card.share(4 * MIB + 1).memory[: 4 * MIB + 1]
        there[:] = rng.integers(0, 256, len(there), np.uint8)
        stream.upload(buffer, there)
        stream.download(back, buffer).wait()
        were_right.append(np.array_equal(there, back))
        del there, back
    return were_right


def round_trip_of_one_byte():
    class Convertible(np.ndarray):
        """Older NumPy lets any array of one element pass for a number."""

        def __int__(self):
            return self.item()

    source, target = (np.array([value], "u1").view(Convertible) for value in (165, 0))
    buffer, stream = backend().allocate(1), backend().stream()
    stream.upload(buffer, source)
    stream.download(target, buffer)
    stream.wait()
    return target.item()


def free_memory_around_a_buffer():
    """Only a part holds the buffer, and it goes while another card is current."""
    other, card = backend(1), backend()
    card.activate()
    gc.collect()
    before, part = card.free_memory(), card.part(card.allocate(MIB), 16, 16)
    during = card.free_memory()
    other.activate()
    del part
    other.stream().zero(other.allocate(1), 1).wait()
    card.activate()
    return before - during, before - card.free_memory()


def mistakes():
    """Give the driver's log of some calls that a card would refuse too."""
    card, driver = backend(), ctypes.CDLL("libcuda.so.1")
    card.activate()
    stream, buffer, freed = card.stream(), card.allocate(16), int(card.allocate(16))

    def fails(call, *arguments):
        try:
            call(*arguments)
        except Exception:
            return True
        return False

    def make_them():
        unfinished, handle = stream.zero(buffer, 16), c_void_p(stream.handle)
        with ThreadPoolExecutor(1) as pool:
            return [
                fails(unfinished.since, unfinished),
                fails(stream.upload, buffer, np.zeros(17, np.uint8)),
                fails(stream.zero, freed, 1),
                fails(card.allocate, 1 << 40),
                bool(driver.cuStreamSynchronize(c_void_p(8))),
                bool(pool.submit(driver.cuStreamSynchronize, handle).result()),
            ]

    return logged_by(make_them)
