"""Routes that keep a whole copy of each array on the device."""

from collections.abc import Callable

from bench._backends.base import Buffer, Memory, ordinary
from bench._measure.routes.route import Job, Route, zero
from bench._measure.timeline import PhaseTimer, Sample


class Pageable(Route):
    """Copy in, run, copy back."""

    def __init__(self, job: Job, allocate_host: Callable[[int], Memory] = ordinary) -> None:
        super().__init__(job)
        arrays, allocate = self.problem.kernel_arrays, job.engines[0].allocate
        memories = {array.name: allocate_host(array.nbytes) for array in arrays}
        self._buffers = {a.name: allocate(a.nbytes + a.spare_bytes, a.name) for a in arrays}
        self._adopt(memories)
        self._stream = self._backend.stream()
        self._launch = self._kernel.bind(self.problem, self._buffers, self.problem.tiles)
        # An empty copy is an error.
        moved = [(a, (self._buffers[a.name], memories[a.name])) for a in arrays if a.length]
        self._inputs = [pair for array, pair in moved if array.role == "input"]
        self._changing = [pair for array, pair in moved if array.role == "input" and not array.kept]
        self._outputs = [pair for array, pair in moved if array.comes_back]
        self._overwritten = [pair for array, pair in moved if array in self.overwritten]

    def _work(self, timer: PhaseTimer) -> None:
        self._round(timer, self._inputs)

    def _work_again(self, timer: PhaseTimer) -> None:
        self._round(timer, self._changing)

    def _round(self, timer: PhaseTimer, inputs: list[tuple[Buffer, Memory]]) -> None:
        stream = self._stream
        for buffer, memory in inputs:
            timer.add("upload", stream.upload(buffer, memory))
        timer.add("kernel", self._launch(stream))
        for buffer, memory in self._outputs:
            timer.add("download", stream.download(memory, buffer))
        stream.wait()

    def push(self) -> None:
        for buffer, memory in self._outputs:
            self._stream.upload(buffer, memory)
        self._stream.wait()

    def wipe(self) -> None:
        for array in (array for array in self.outputs if array.name in self._buffers):
            zero(self._backend, self._stream, self._buffers[array.name], array.nbytes)

    def host_memory(self) -> list[Memory]:
        return super().host_memory() + self._behind_buffers()

    def _behind_buffers(self) -> list[Memory]:
        behind = map(self._backend.host_memory_of, self._buffers.values())
        return [memory for memory in behind if memory is not None]


class Pinned(Pageable):
    def __init__(self, job: Job) -> None:
        super().__init__(job, job.engines[0].backend.pin)


class Resident(Pageable):
    """The kernel alone. The copies and the finishing step serve only to check it."""

    def run(self, new_timer: type[PhaseTimer] = PhaseTimer) -> Sample:
        timer = new_timer()
        timer.add("kernel", self._launch(self._stream))
        for _ in self._later_rounds:
            timer.add("kernel", self._launch(self._stream))
        self._stream.wait()
        return timer.stop()

    def restore(self) -> None:
        super().restore()
        for buffer, memory in self._overwritten:
            self._stream.upload(buffer, memory)
        self._stream.wait()

    def push(self) -> None:
        for buffer, memory in self._inputs:
            self._stream.upload(buffer, memory)
        super().push()

    def pull(self) -> None:
        # Nothing sends the inputs again, so the check of a user's kernels must see them too.
        for buffer, memory in self._outputs + ([] if self.takes_tiles else self._inputs):
            self._stream.download(memory, buffer)
        self._stream.wait()
        if self._finish:
            self._finish()

    def host_memory(self) -> list[Memory]:
        return self._behind_buffers() + self._pooled()
