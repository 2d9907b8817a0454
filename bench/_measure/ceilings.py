"""Measuring what a device's memory, link and arithmetic units allow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from time import perf_counter

from bench._backends.base import Backend, Buffer, Mark, Memory
from bench._inputs.rows import generate_row, repeat_into
from bench._measure.probes import FMAS_PER_BYTE, arithmetic_probes, memory_probes, probe_problem
from bench._measure.sampling import take_samples, to_nanosecond
from bench._results.model import Probe
from bench._units import KIB, MIB

# A discrete card's kernel that works on host memory is really a probe of the link.
_LINK_CEILINGS = {"read": "link_up", "write": "link_down", "copy": "link_both"}
_ARITHMETIC_SIZES = (64 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB)
_LONG_ENOUGH_S = 0.01
_QUEUE_AHEAD_BELOW_S = 0.005
_HOLD_BYTES = 8 * MIB


class Prober:
    def __init__(self, backend: Backend, sizes: Sequence[int], budget_s: float) -> None:
        self._backend = backend
        self._device = backend.device
        self._stream = backend.stream()
        self._sizes = sizes
        self._budget_s = budget_s
        self._nbytes = probe_problem(max(sizes)).size
        self._pattern = generate_row(seed=0, size=MIB + 1)

    def measure(self, with_sizeless: bool) -> list[Probe]:
        """Each stage frees its memory before the next one starts."""
        kind = self._device.info.kind
        probes: list[Probe] = []
        if kind != "cpu":
            probes += self._in_device_memory()
        if self._device.zero_copy.starts_in:
            probes += self._in_host_memory()
        if with_sizeless:
            probes += self._launch_and_arithmetic()
        return probes

    def _in_device_memory(self) -> Iterator[Probe]:
        source, target = self._backend.pin(self._nbytes), self._backend.pin(self._nbytes)
        repeat_into(source, self._pattern)
        buffers = {name: self._backend.allocate(self._nbytes) for name in ("source", "target")}
        for buffer in buffers.values():
            self._stream.upload(buffer, source)
        self._stream.wait()
        yield from self._memory_kernels(buffers, over_link=False)
        if self._device.info.kind == "gpu":
            for size in self._sizes:
                yield from self._transfers(buffers, source[:size], target[:size])

    def _in_host_memory(self) -> Iterator[Probe]:
        shared = {name: self._backend.share(self._nbytes) for name in ("source", "target")}
        for side in shared.values():
            repeat_into(side.memory, self._pattern)  # An untouched page reads impossibly fast.
            self._stream.unmap(side)
        buffers = {name: side.buffer for name, side in shared.items()}
        yield from self._memory_kernels(buffers, over_link=self._device.info.kind == "gpu")

    def _memory_kernels(self, buffers: Mapping[str, Buffer], over_link: bool) -> Iterator[Probe]:
        for ceiling, method, spec in memory_probes(self._device):
            kernel = self._backend.compile(spec)
            if over_link:
                ceiling, method = _LINK_CEILINGS[ceiling], f"kernel, {method}"
            for size in self._sizes:
                problem = probe_problem(size)
                launch = partial(kernel.bind(problem, buffers, problem.tiles), self._stream)
                yield self._probe(ceiling, method, size, problem.size, self._by_events(launch))

    def _transfers(self, buffers: Mapping[str, Buffer], up: Memory, down: Memory) -> list[Probe]:
        other = self._backend.stream()

        def both_ways() -> float:
            start = perf_counter()
            marks = [self._stream.upload(buffers["source"], up)]
            self._stream.flush()
            marks.append(other.download(down, buffers["target"]))
            other.wait()
            self._stream.wait()
            return perf_counter() - start

        upload = self._by_events(partial(self._stream.upload, buffers["source"], up))
        download = self._by_events(partial(self._stream.download, down, buffers["target"]))
        runs = {"link_up": upload, "link_down": download, "link_both": both_ways}
        return [self._probe(name, "copy", len(up), len(up), run) for name, run in runs.items()]

    def _launch_and_arithmetic(self) -> Iterator[Probe]:
        nbytes = min(_ARITHMETIC_SIZES[-1], self._device.largest_buffer)
        buffers = {name: self._backend.allocate(nbytes) for name in ("source", "target")}
        nothing = probe_problem(0)
        _, _, spec = memory_probes(self._device)[0]
        empty_launch = self._backend.compile(spec).bind(nothing, buffers, nothing.tiles)

        def launch_and_wait() -> float:
            start = perf_counter()
            empty_launch(self._stream)
            self._stream.wait()
            return perf_counter() - start

        yield self._probe("launch", "empty kernel", 0, 1, launch_and_wait)

        for ceiling, spec in arithmetic_probes(self._device):
            kernel = self._backend.compile(spec)
            # The work grows until it fills the device, but stays short of a display's watchdog.
            for size in (size for size in _ARITHMETIC_SIZES if size <= nbytes):
                problem = probe_problem(size)
                launch = partial(kernel.bind(problem, buffers, problem.tiles), self._stream)
                run = self._by_events(launch)
                if run() >= _LONG_ENOUGH_S:
                    break
            yield self._probe(ceiling, "multiply-add", 0, 2 * FMAS_PER_BYTE * problem.size, run)

    def _by_events(self, command: Callable[[], Mark]) -> Callable[[], float]:
        """Time a command on the device's clock.

        On an idle GPU, events also count the time that Python takes to queue the command, which
        lowers the ceiling and so flatters every kernel. So a short command waits behind a copy,
        as a case's kernel does, and behind itself.
        """

        def run(queued: bool) -> float:
            if queued:
                self._hold_stream()
                command()
            mark = command()
            self._stream.wait()
            return mark.seconds()

        run(queued=False)  # The first launch may compile.
        return partial(run, self._device.info.kind != "cpu" and run(False) < _QUEUE_AHEAD_BELOW_S)

    @cached_property
    def _hold_stream(self) -> Callable[[], object]:
        source, target = self._backend.pin(_HOLD_BYTES), self._backend.allocate(_HOLD_BYTES)
        return partial(self._stream.upload, target, source)

    def _probe(
        self, ceiling: str, method: str, size: int, amount: int, run: Callable[[], float]
    ) -> Probe:
        seconds = take_samples(run, self._budget_s, most=25)
        device = self._device.info.id
        return Probe(ceiling, device, method, size, amount, tuple(map(to_nanosecond, seconds)))
