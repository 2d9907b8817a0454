"""The devices `python`, `serial` and `threads`: the reference on the host's own arrays."""

import platform
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from time import perf_counter

from bench import _machine
from bench._backends import base
from bench._backends.base import Buffer, Elapsed, HostKernel, Launch, Mark, Memory, Shared
from bench._backends.device import Device, ZeroCopy
from bench._results.model import HOST, DeviceInfo
from bench._workloads.problem import Problem

# Waking a thread costs as much as a tenth of this many tiles.
_LEAST_TILES_PER_THREAD = 128
# Several pieces each, so that one slow core does not hold up the rest.
_PIECES_PER_THREAD = 4


def list_devices() -> list[Device]:
    numba = f"Numba {version('numba')}"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return [
        _device("python", python, 1),
        _device("serial", numba, 1),
        _device("threads", numba, _machine.usable_cores()),
    ]


def _device(device_id: str, driver: str, threads: int) -> Device:
    memory, name, cache = _machine.total_memory(), _machine.cpu_name(), _machine.cache_bytes()
    info = DeviceInfo(device_id, "cpu", name, driver, memory, threads, cache, HOST)
    return Device(info, __name__, memory, ZeroCopy("ordinary"), has_buffers=False)


class Backend(base.Backend):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.interpreted = device.info.id == "python"
        self._pool = ThreadPoolExecutor(device.info.compute_units)

    def compile(self, spec: base.KernelSpec) -> base.Kernel:
        assert spec.on_host is not None
        return _Kernel(spec.on_host, self._pool, self.device.info.compute_units)

    def allocate(self, nbytes: int) -> Buffer:
        return base.ordinary(nbytes)

    def pin(self, nbytes: int) -> Memory:
        return base.ordinary(nbytes)

    def share(self, nbytes: int) -> Shared:
        memory = base.ordinary(nbytes)
        return Shared(memory, memory)

    def stream(self) -> base.Stream:
        return _Stream()


@dataclass(frozen=True)
class _Kernel:
    function: HostKernel
    pool: ThreadPoolExecutor
    threads: int

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        arrays = {array.name: array.view(buffers[array.name]) for array in problem.tiled}
        threads = min(self.threads, len(tiles) // _LEAST_TILES_PER_THREAD)
        if threads < 2:
            call = self.function(*problem.slices(arrays, tiles))
            return lambda stream: _timed(call)

        pieces = min(threads * _PIECES_PER_THREAD, len(tiles) // _LEAST_TILES_PER_THREAD)
        bounds = [tiles.start + len(tiles) * piece // pieces for piece in range(pieces + 1)]
        calls = [self.function(*problem.slices(arrays, range(*ends))) for ends in pairwise(bounds)]

        def run_on_threads() -> None:
            queue = deque(calls)
            helpers = [self.pool.submit(_drain, queue) for _ in range(threads - 1)]
            _drain(queue)
            for helper in helpers:
                helper.result()

        return lambda stream: _timed(run_on_threads)


class _Stream(base.Stream):
    def upload(self, target: Buffer, source: Memory) -> Mark:
        return _timed(lambda: target.__setitem__(slice(len(source)), source))

    def download(self, target: Memory, source: Buffer) -> Mark:
        return self.upload(target, source[: len(target)])

    def wait(self) -> None:
        """Every command has run by the time that it returns."""


def _drain(queue: deque[Callable[[], object]]) -> None:
    while True:
        try:
            call = queue.popleft()
        except IndexError:
            return
        call()


def _timed(call: Callable[[], object]) -> Mark:
    start = perf_counter()
    call()
    return Elapsed(perf_counter() - start)
