"""Measuring what a device's memory, link and arithmetic units allow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from time import perf_counter

from bench._backends.base import Buffer, EventSpan, Memory, ordinary
from bench._measure import host_cache
from bench._measure.device_context import DeviceContext
from bench._measure.openmp_threads import THREADS
from bench._measure.probes import (
    FMAS_PER_BYTE,
    Target,
    arithmetic_probes,
    filled,
    memory_probes,
    probe_problem,
)
from bench._measure.sampling import StopRule, take_samples, to_nanosecond
from bench._results.model import Probe
from bench._units import KIB, MIB

# A discrete card's kernel that works on host memory is really a probe of the link.
_LINK_CEILINGS = {"read": "link_up", "write": "link_down", "copy": "link_both"}
_ARITHMETIC_SIZES = (64 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB)
_LONG_ENOUGH_S = 0.01
_QUEUE_AHEAD_BELOW_S = 0.005
_HOLD_BYTES, _WAKE_BYTES = 8 * MIB, 4 * KIB
_PINNED_BYTES = 64 * MIB
_SIZELESS = Target(0, "warm")


class Prober:
    def __init__(self, context: DeviceContext, targets: Sequence[Target], rule: StopRule) -> None:
        self._context = context
        self._backend = context.backend
        self._device = context.device
        self._stream = self._backend.stream()
        self._targets = targets
        self._rule = rule
        # A size that the device cannot hold is bounded by the largest that it can.
        room = min(self._device.features.largest_buffer, self._device.info.memory_bytes // 4)
        self._room = max(1, room // MIB) * MIB
        self._nbytes = min(self._room, probe_problem(max(target.size for target in targets)).size)

    def measure(self, with_sizeless: bool) -> list[Probe]:
        """Each stage frees its memory before the next one starts."""
        probes: list[Probe] = []
        if self._device.info.kind != "cpu":
            probes += self._in_device_memory()
        if self._device.features.zero_copy.starts_in and not self._context.false_zero_copy:
            probes += self._in_host_memory()
        if with_sizeless:
            probes += self._launch_and_arithmetic()
        if with_sizeless and self._device.info.kind == "gpu":
            nbytes = min(_PINNED_BYTES, self._room)
            pin = partial(self._pinning_s, nbytes)
            probes.append(self._probe("pin", "an existing array", _SIZELESS, nbytes, pin))
        return probes

    def _pinning_s(self, nbytes: int) -> float:
        memory = ordinary(nbytes)
        memory.fill(1)
        start, _pinned = perf_counter(), self._backend.pin_existing(memory)
        return perf_counter() - start

    def _in_device_memory(self) -> Iterator[Probe]:
        source, target = filled(self._backend.pin(self._nbytes)), self._backend.pin(self._nbytes)
        buffers = {name: self._backend.allocate(self._nbytes) for name in ("source", "target")}
        for buffer in buffers.values():
            self._stream.upload(buffer, source)
        self._stream.wait()
        yield from self._memory_kernels(buffers, (), over_link=False)
        if self._device.info.kind == "gpu":
            for each in self._targets:
                if not each.kernels_only:
                    yield from self._transfers(
                        each, buffers, source[: each.size], target[: each.size]
                    )

    def _in_host_memory(self) -> Iterator[Probe]:
        shared = {name: self._backend.share(self._nbytes) for name in ("source", "target")}
        # Only memory that is ours stays where it is while the device has it.
        stays = self._device.features.zero_copy.starts_in == "ordinary"
        memories = [filled(side.memory) for side in shared.values()]
        for side in shared.values():
            self._stream.unmap(side)
        buffers = {name: side.buffer for name, side in shared.items()}
        over_link = self._device.info.kind == "gpu"
        yield from self._memory_kernels(buffers, memories if stays else (), over_link)

    def _memory_kernels(
        self, buffers: Mapping[str, Buffer], memories: Sequence[Memory], over_link: bool
    ) -> Iterator[Probe]:
        targets = [each for each in self._targets if not (over_link and each.kernels_only)]
        for ceiling, method, spec in memory_probes(self._device):
            kernel = self._context.kernel(spec)
            touched = {"read": memories[:1], "write": memories[1:], "copy": memories}[ceiling]
            if over_link:
                ceiling, method = _LINK_CEILINGS[ceiling], f"kernel, {method}"
            for each in targets:
                problem = probe_problem(min(each.size, self._nbytes))
                launch = partial(kernel.bind(problem, buffers, problem.tiles), self._stream)
                run = self._by_events(launch, each, [memory[: problem.size] for memory in touched])
                yield self._probe(ceiling, method, each, problem.size, run)

    def _transfers(
        self, target: Target, buffers: Mapping[str, Buffer], up: Memory, down: Memory
    ) -> list[Probe]:
        other = self._backend.stream()

        def both_ways() -> float:
            self._cool(target, [up, down])
            start = perf_counter()
            events = [self._stream.upload(buffers["source"], up)]
            self._stream.flush()
            events.append(other.download(down, buffers["target"]))
            other.wait()
            self._stream.wait()
            return perf_counter() - start

        upload = partial(self._stream.upload, buffers["source"], up)
        download = partial(self._stream.download, down, buffers["target"])
        runs = {
            "link_up": self._by_events(upload, target, [up]),
            "link_down": self._by_events(download, target, [down]),
            "link_both": both_ways,
        }
        return [self._probe(name, "copy", target, len(up), run) for name, run in runs.items()]

    def _launch_and_arithmetic(self) -> Iterator[Probe]:
        nbytes = min(_ARITHMETIC_SIZES[-1], self._room)
        buffers = {name: self._backend.allocate(nbytes) for name in ("source", "target")}
        nothing = probe_problem(0)
        _, _, spec = memory_probes(self._device)[0]
        empty_launch = self._backend.compile(spec).bind(nothing, buffers, nothing.tiles)
        launch_and_wait = partial(self._by_wall_clock, partial(empty_launch, self._stream))
        yield self._probe("launch", "empty kernel", _SIZELESS, 1, launch_and_wait)

        for ceiling, spec in arithmetic_probes(self._device):
            kernel = self._backend.compile(spec)
            # The work grows until it fills the device, but stays short of a display's watchdog.
            for size in (size for size in _ARITHMETIC_SIZES if size <= nbytes):
                problem = probe_problem(size)
                launch = partial(kernel.bind(problem, buffers, problem.tiles), self._stream)
                run = self._by_events(launch, _SIZELESS, ())
                if run() >= _LONG_ENOUGH_S:
                    break
            operations = 2 * FMAS_PER_BYTE * problem.size
            yield self._probe(ceiling, "multiply-add", _SIZELESS, operations, run)

    def _by_wall_clock(self, command: Callable[[], EventSpan]) -> float:
        start = perf_counter()
        command()
        self._stream.wait()
        return perf_counter() - start

    def _by_events(
        self, command: Callable[[], EventSpan], target: Target, memories: Sequence[Memory]
    ) -> Callable[[], float]:
        """Time a command on the device's clock, as far as that can be believed.

        On an idle device, events also count the time that Python takes to queue the command, or
        that a CPU's threads take to wake. That lowers the ceiling and so flatters every kernel. So
        a short command waits behind a copy, as a case's kernel waits behind other commands, and if
        its caches are to be warm, behind itself.
        """

        def run(queued: bool) -> float:
            self._cool(target, memories)
            if self._context.clock_fault:
                return self._by_wall_clock(command)
            began = perf_counter()
            # OpenCL waits for a copy whose event is dropped, so the events are kept.
            ahead = [self._hold_stream()] if queued else []
            if queued and target.cache == "warm":
                ahead.append(command())
            event = command()
            self._stream.wait()
            wall_s = perf_counter() - began
            start, end = event.since(event)
            return end - start if 0 < end - start <= wall_s else self._by_wall_clock(command)

        self._by_wall_clock(command)  # The first launch may compile.
        is_queued = self._device.runs_kernels
        return partial(run, is_queued and self._by_wall_clock(command) < _QUEUE_AHEAD_BELOW_S)

    def _cool(self, target: Target, memories: Sequence[Memory]) -> None:
        if target.cache == "cold":
            host_cache.evict(memories)
            self._context.sweep()
        if self._device.backend == "c":
            THREADS.spread(self._device.info.compute_units, awake=True)

    @cached_property
    def _hold_stream(self) -> Callable[[], object]:
        # A CPU's threads would fall asleep again during a long copy.
        nbytes = _WAKE_BYTES if self._device.info.kind == "cpu" else min(_HOLD_BYTES, self._room)
        source, target = self._backend.pin(nbytes), self._backend.allocate(nbytes)
        return partial(self._stream.upload, target, filled(source))

    def _probe(
        self, ceiling: str, method: str, target: Target, amount: int, run: Callable[[], float]
    ) -> Probe:
        seconds = tuple(map(to_nanosecond, take_samples(run, self._rule, lambda time: (time,))))
        return Probe(
            ceiling, self._device.info.id, method, target.size, amount, seconds, target.cache
        )
